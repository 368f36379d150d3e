"""`vil-nav train`."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import torch
import typer
from filelock import FileLock, Timeout

from vil_nav.errors import ConfigError
from vil_train import distributed
from vil_train.checkpoints.checkpoint import FINAL_CHECKPOINT_NAME
from vil_train.recipe_loader import load_recipe, resolve_recipe_chain
from vil_train.trainer import run_recipe


def _make_override_option(description: str) -> Any:
    return typer.Option(help=f"{description}, instead of the recipe's.")


def main(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or the name of a shipped recipe.")],
    out: Annotated[
        Path | None, typer.Option(help="The run directory [default: runs/NAME].")
    ] = None,
    start_from: Annotated[
        str | None, _make_override_option("A checkpoint, ours or published, or a recipe")
    ] = None,
    predictor: Annotated[
        str | None, _make_override_option("A published waypoint predictor")
    ] = None,
    dataset: Annotated[
        str | None, _make_override_option("R2R, R2R-CE or RxR-CE, or your routes")
    ] = None,
    scenes: Annotated[
        str | None, _make_override_option("The directory of the dataset's scenes")
    ] = None,
    sim: Annotated[str | None, _make_override_option("builtin, habitat or graph")] = None,
    features: Annotated[
        str | None, _make_override_option("A graph's precomputed image features")
    ] = None,
    objects: Annotated[
        str | None, _make_override_option("A graph's precomputed detections")
    ] = None,
    habitat_python: Annotated[
        str | None, _make_override_option("The Python that has habitat-sim")
    ] = None,
    steps: Annotated[int | None, _make_override_option("The steps of every stage")] = None,
    batch: Annotated[int | None, _make_override_option("The batch of every stage")] = None,
    max_decisions: Annotated[
        int | None, _make_override_option("The longest rollout of every stage")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    threads: Annotated[int | None, typer.Option(min=1, help="CPU threads per process.")] = None,
    save_every: Annotated[float, typer.Option(min=0, help="Seconds between saves.")] = 60.0,
) -> dict[str, Any]:
    """Train a model from a recipe. The same command resumes an interrupted run."""
    overrides = {"start_from": start_from, "predictor": predictor, "dataset": dataset}
    overrides |= {"scenes": scenes, "sim": sim, "habitat_python": habitat_python}
    overrides |= {"image_features": features, "objects": objects}
    stage_overrides = {"steps": steps, "batch": batch, "max_decisions": max_decisions}
    loaded_recipe = load_recipe(recipe, _drop_unset(overrides), _drop_unset(stage_overrides))
    run_directory = out or Path("runs") / loaded_recipe.name
    runs = resolve_recipe_chain(loaded_recipe, run_directory, _drop_unset(stage_overrides))
    if threads:
        torch.set_num_threads(threads)
    with distributed.open_process_group(device):
        for chained_recipe, directory in runs:
            with _lock_run_directory(directory):
                metrics = run_recipe(chained_recipe, directory, save_every)
            distributed.wait_for_all_ranks()  # The next recipe reads rank 0's checkpoint.
    return {"checkpoint": run_directory / FINAL_CHECKPOINT_NAME, "stages": metrics}


def _lock_run_directory(run_directory: Path) -> AbstractContextManager[object]:
    run_directory.mkdir(parents=True, exist_ok=True)
    if distributed.get_rank() > 0:
        return nullcontext()
    try:
        return FileLock(run_directory / ".lock").acquire(timeout=0)
    except Timeout:
        raise ConfigError(
            f"Another run is training into {run_directory}.", "Stop it, or choose another --out."
        ) from None


def _drop_unset(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}
