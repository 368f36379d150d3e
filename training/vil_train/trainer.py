"""Runs the stages of a recipe in order, and resumes an interrupted run."""

from contextlib import closing
from pathlib import Path

from vil_train import distributed
from vil_train.checkpoints.checkpoint import DEFAULT_CHECKPOINT, FINAL_CHECKPOINT_NAME, Checkpoint
from vil_train.checkpoints.initialization import load_initial_checkpoint
from vil_train.checkpoints.training_state import (
    check_same_history,
    get_resume_path,
    get_stage_path,
    recover_initial_checkpoint,
)
from vil_train.loop import optimise
from vil_train.recipe import Recipe
from vil_train.stages.factory import create_stage
from vil_train.stages.stage import Metrics


def run_recipe(
    recipe: Recipe, run_directory: Path, save_every_s: float = 60.0
) -> dict[str, Metrics]:
    """Returns the final smoothed metrics of each stage that this call trained."""
    checkpoint, metrics = load_initial_checkpoint(recipe), {}
    if recipe.start_from == DEFAULT_CHECKPOINT:
        checkpoint = recover_initial_checkpoint(checkpoint, run_directory, recipe.stages[0])
    for settings in recipe.stages:
        history = [
            *checkpoint.history,
            settings.model_dump(mode="json") | recipe.build_data_record(),
        ]
        path = get_stage_path(run_directory, settings)
        if path.exists():
            checkpoint = Checkpoint.from_file(path)
            check_same_history(path, checkpoint.history, history, settings)
            continue
        network = checkpoint.network.eval().to(distributed.get_device())
        with closing(create_stage(network, recipe, settings)) as stage:
            metrics[settings.name] = optimise(
                network, stage, settings, history, run_directory, save_every_s
            )
        checkpoint = Checkpoint(network, history)
        if distributed.get_rank() == 0:
            checkpoint.write_file(path)
            get_resume_path(run_directory, settings).unlink(missing_ok=True)
    if distributed.get_rank() == 0:
        checkpoint.write_file(run_directory / FINAL_CHECKPOINT_NAME)
    return metrics
