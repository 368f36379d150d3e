"""The optimisation loop of one stage: logs, atomic saves and exact resume."""

import math
import time
from pathlib import Path
from random import Random

import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from vil_nav.errors import ConfigError, VilNavError
from vil_train import distributed
from vil_train.checkpoints.training_state import History, TrainingState, get_resume_path
from vil_train.optimizers import create_optimizers
from vil_train.recipe import StageSettings
from vil_train.stages.stage import Metrics, MicroBatch, Stage


def _compute_learning_rate_factor(step: int, settings: StageSettings) -> float:
    warm_up_factor = (step + 1) / max(1.0, settings.warm_up * settings.steps)
    cooldown_factor = (settings.steps - step) / max(1.0, settings.cooldown * settings.steps)
    return min(1.0, warm_up_factor, cooldown_factor)


def unfreeze_trained_modules(network: nn.Module, stage: Stage) -> list[nn.Parameter]:
    """Freeze `network` except for `stage.trained_modules`, and return their parameters."""
    network.eval().requires_grad_(False)
    for module in stage.trained_modules:
        module.train().requires_grad_(True)
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def accumulate_gradients(stage: Stage, settings: StageSettings, seed: str, step: int) -> Metrics:
    """Backpropagate this process's micro-batches. Their contents do not depend on the rank."""
    micro_batch_count = max(settings.micro_batches, distributed.get_world_size())
    size, remainder = divmod(settings.batch, micro_batch_count)
    if remainder or size < 2 or micro_batch_count % distributed.get_world_size():
        raise ConfigError(
            f"Stage {settings.name}: batch={settings.batch} cannot be split into "
            f"{micro_batch_count} micro-batches of two or more, shared evenly by "
            f"{distributed.get_world_size()} processes.",
            "Change batch or micro_batches.",
        )
    for index in range(distributed.get_rank(), micro_batch_count, distributed.get_world_size()):
        rng = Random(f"{seed}/{step}/{index}")
        torch.manual_seed(rng.getrandbits(63))
        with distributed.enable_mixed_precision():
            loss, metrics = stage.compute_loss(MicroBatch(rng, size, step, first_slot=index * size))
        (loss / micro_batch_count).backward()
    return metrics


def optimise(
    network: nn.Module,
    stage: Stage,
    settings: StageSettings,
    history: History,
    run_directory: Path,
    save_every_s: float,
) -> Metrics:
    """Run the stage's remaining steps. `history` ends with this stage's record."""
    parameters = unfreeze_trained_modules(network, stage)
    optimizers = create_optimizers(stage.trained_modules, settings)
    training_state = TrainingState(
        get_resume_path(run_directory, settings), network, optimizers, history
    )
    first_step = training_state.restore_state(settings)
    seed = f"{history[-1]['seed']}/{len(history)}"

    is_main_process = distributed.get_rank() == 0
    writer = (
        SummaryWriter(run_directory / "logs" / settings.name, purge_step=first_step)
        if is_main_process
        else None
    )
    steps = range(first_step, settings.steps)
    progress_bar = tqdm(
        steps,
        settings.name,
        settings.steps,
        initial=first_step,
        disable=not is_main_process,
        mininterval=2,
    )
    smoothed_metrics: Metrics = {}
    last_save_time_s = time.monotonic()
    for step in progress_bar:
        network.zero_grad()
        metrics = accumulate_gradients(stage, settings, seed, step)
        distributed.sum_gradients(parameters)
        if not nn.utils.clip_grad_norm_(
            parameters, settings.max_gradient_norm or math.inf
        ).isfinite():
            raise VilNavError(
                f"Stage {settings.name} diverged at step {step}.", "Lower its learning_rate."
            )
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = (
                settings.learning_rate * _compute_learning_rate_factor(step, settings)
            )
            optimizer.step()
        if writer:
            for key, value in metrics.items():
                writer.add_scalar(key, value, step)
                smoothed_metrics[key] = 0.97 * smoothed_metrics.get(key, value) + 0.03 * value
            progress_bar.set_postfix(smoothed_metrics, refresh=False)
            if time.monotonic() - last_save_time_s >= save_every_s:
                training_state.save_state(step + 1)
                last_save_time_s = time.monotonic()
    if writer:
        writer.close()
    stage.finalise_weights()
    network.eval()
    return smoothed_metrics
