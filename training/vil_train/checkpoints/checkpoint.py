"""Checkpoints: a network's weights, its size and how it was trained, in one safetensors file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from vil_nav.atomic_write import write_atomically
from vil_nav.config.migrations import CHECKPOINT_FORMAT
from vil_nav.errors import BundleError
from vil_nav.inference.manifest import get_default_bundle
from vil_train.networks.config import NetworkConfig
from vil_train.networks.policy import PolicyNetwork

DEFAULT_CHECKPOINT = "shipped"
FINAL_CHECKPOINT_NAME = "final.safetensors"


class _Header(BaseModel):
    format_version: Annotated[int, BeforeValidator(CHECKPOINT_FORMAT.parse_version)]
    network: NetworkConfig
    history: list[dict[str, Any]]


@dataclass
class Checkpoint:
    """`history` holds the settings of every stage that made these weights, oldest first."""

    network: PolicyNetwork
    history: list[dict[str, Any]]

    def write_file(self, path: Path) -> None:
        header = _Header(
            format_version=CHECKPOINT_FORMAT.current_version,
            network=self.network.config,
            history=self.history,
        )
        tensors = {
            name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()
        }
        write_atomically(path, save(tensors, {"vil_nav": header.model_dump_json()}))

    @classmethod
    def from_file(cls, source: str | Path) -> "Checkpoint":
        """Load a file, a finished run directory, or `shipped`."""
        path = (
            get_default_bundle().with_suffix(".safetensors")
            if source == DEFAULT_CHECKPOINT
            else Path(source)
        )
        path = path / FINAL_CHECKPOINT_NAME if path.is_dir() else path
        try:
            with safe_open(path, "pt") as file:
                header = _Header.model_validate_json((file.metadata() or {}).get("vil_nav", "{}"))
            network = PolicyNetwork(header.network)
            network.load_state_dict(load_file(path))
        except (OSError, SafetensorError, ValidationError, RuntimeError) as error:
            raise BundleError(
                f"{path} is not a checkpoint that this release reads: {str(error).splitlines()[0]}",
                "Give a finished run directory, or a .safetensors file from `vil-nav train`.",
            ) from None
        return cls(network.eval(), header.history)
