"""The interface between the training loop and a stage, and sampling that stages share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from torch import Tensor, nn

from vil_nav.geometry import Pose
from vil_sim.procedural.home import format_home_id
from vil_sim.rendering.viewpoints import Viewpoint, sample_viewpoint
from vil_sim.worlds.navigability_map import FloorMap
from vil_train.data.disk_cache import Arrays
from vil_train.distributed import as_tensor
from vil_train.recipe import Recipe, ViewStageSettings

Metrics = dict[str, float]


@dataclass(frozen=True)
class MicroBatch:
    """Slots `first_slot` onward of one step's batch."""

    rng: Random
    size: int
    step: int
    first_slot: int
    # The speaker will generate the instructions, so a sampler may sample new routes.
    is_text_generated: bool = False


class Stage(ABC):
    """A step depends only on the weights and on `batch.rng`, which makes resuming exact."""

    trained_modules: list[nn.Module]

    @abstractmethod
    def compute_loss(self, batch: MicroBatch) -> tuple[Tensor, Metrics]:
        """Return the loss of `batch`, and the metrics to log."""

    def finalise_weights(self) -> None:  # noqa: B027 - optional
        """Called once, after the last step."""

    def close(self) -> None:  # noqa: B027 - optional
        """Release simulators and caches, also after a failure."""


def list_training_home_ids(recipe: Recipe, stream_index: int, count: int) -> list[str]:
    """Each `stream_index` has distinct homes, so the planner sees perception's test-time errors."""
    return [
        format_home_id("train", recipe.furniture, 10 * recipe.seed + stream_index, index)
        for index in range(count)
    ]


def sample_camera_poses(
    floor: FloorMap, settings: ViewStageSettings, rng: Random
) -> Iterator[tuple[Pose, Viewpoint]]:
    """Sample `settings.places_per_home` poses on `floor`, each with a viewpoint."""
    for _ in range(settings.places_per_home):
        x, y = floor.node_positions[rng.randrange(len(floor.node_positions))]
        protocol = settings.viewpoint if rng.random() < settings.varied_share else "standard"
        yield Pose(x, y, rng.uniform(-np.pi, np.pi)), sample_viewpoint(protocol, rng)


def sample_batch(homes: Sequence[Arrays], batch: MicroBatch) -> dict[str, Tensor]:
    rng, size = batch.rng, batch.size
    samples = [
        (home, rng.randrange(len(next(iter(home.values()))))) for home in rng.choices(homes, k=size)
    ]
    return {
        key: as_tensor(np.stack([home[key][index] for home, index in samples])) for key in homes[0]
    }
