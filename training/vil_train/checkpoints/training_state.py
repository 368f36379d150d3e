"""Saves and restores an interrupted stage, and checks that its settings are unchanged."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from pydantic_core import to_jsonable_python
from torch import nn
from torch.optim import Optimizer

from vil_nav.atomic_write import write_atomically
from vil_nav.config.migrations import TRAINING_STATE_FORMAT
from vil_nav.errors import ConfigError
from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.networks.config import replace_conventions
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import StageSettings

History = list[dict[str, Any]]


def get_stage_path(run_directory: Path, settings: StageSettings) -> Path:
    return run_directory / f"{settings.name}.stage.safetensors"


def get_resume_path(run_directory: Path, settings: StageSettings) -> Path:
    return run_directory / f"{settings.name}.resume.pt"


def _read_state_file(path: Path) -> dict[str, Any]:
    try:
        state = torch.load(path, "cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
        raise ConfigError(f"{path} is damaged.", "Delete it to redo its stage.") from None
    TRAINING_STATE_FORMAT.check_version(state["format_version"], path)
    return dict(state)


def recover_initial_checkpoint(
    default_checkpoint: Checkpoint, run_directory: Path, first_stage: StageSettings
) -> Checkpoint:
    """The initial checkpoint of a run whose recipe has `start_from: shipped`.

    A run that began under an earlier release's default weights continues from its stored files.
    """
    if (path := get_stage_path(run_directory, first_stage)).exists():
        stored = Checkpoint.from_file(path)
        network, history = stored.network, stored.history
    elif (path := get_resume_path(run_directory, first_stage)).exists():
        state = _read_state_file(path)
        history = state["history"]
        # Earlier default weights had no route features.
        had_route_features = any(stage.get("route_features") for stage in history)
        config = default_checkpoint.network.config
        route_features = config.conventions.route_features and had_route_features
        network = PolicyNetwork(replace_conventions(config, route_features=route_features))
        network.load_state_dict(state["network"])
    else:
        return default_checkpoint
    return Checkpoint(network, history[:-1])


def check_same_history(
    path: Path, stored: History, expected: History, settings: StageSettings
) -> None:
    """A key that did not exist when the file was written counts as its default."""
    fields = type(settings).model_fields.items()
    defaults = {key: field.default for key, field in fields if not field.is_required()}
    stored_stage = to_jsonable_python(defaults) | stored[-1]
    changed = sorted(
        key for key in stored_stage | expected[-1] if stored_stage.get(key) != expected[-1].get(key)
    )
    if changed or stored[:-1] != expected[:-1]:
        changed_keys = ", ".join(changed) or "earlier stages"
        raise ConfigError(
            f"{path} was trained with settings that differ from this recipe's ({changed_keys}).",
            "Train into another directory with --out, or delete that file to redo its stage.",
        )


class TrainingState:
    def __init__(
        self, path: Path, network: nn.Module, optimizers: list[Optimizer], history: History
    ) -> None:
        self._path, self._network, self._optimizers = path, network, optimizers
        self._history = history

    def save_state(self, next_step: int) -> None:
        state = {
            "format_version": TRAINING_STATE_FORMAT.current_version,
            "step": next_step,
            "history": self._history,
            "network": self._network.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
        }
        buffer = io.BytesIO()
        torch.save(state, buffer)
        write_atomically(self._path, buffer.getbuffer())

    def restore_state(self, settings: StageSettings) -> int:
        """Load the saved state, if there is one, and return the index of the next step."""
        if not self._path.exists():
            return 0
        state = _read_state_file(self._path)
        check_same_history(self._path, state["history"], self._history, settings)
        self._network.load_state_dict(state["network"])
        for optimizer, saved in zip(self._optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        return int(state["step"])
