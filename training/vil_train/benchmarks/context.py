"""What the benchmarks share: the models, the input samples and the result format."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from vil_nav.geometry import Pose
from vil_nav.perception.panorama import Panorama
from vil_nav.policy.policy import Policy, load_policy
from vil_sim.datasets.episodes import Episode, generate_episodes
from vil_sim.rendering.viewpoints import STANDARD
from vil_sim.scenes import load_scene
from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.export.bundle import export_bundle
from vil_train.export.subgraphs import build_torch_policy
from vil_train.networks.config import FULL
from vil_train.networks.policy import PolicyNetwork

Row = dict[str, Any]
_EPISODE_COUNT, _POSES_PER_EPISODE = 3, 7


def elapsed_ms(function: Callable[..., object], *arguments: Any) -> float:
    start_time_s = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - start_time_s)


def compare_timings(
    measured_ms: ArrayLike, baseline_ms: ArrayLike, baseline: str, target: float
) -> Row:
    median_ms, baseline_median_ms = (
        float(np.median(np.asarray(times_ms))) for times_ms in (measured_ms, baseline_ms)
    )
    return {
        "ms": round(median_ms, 1),
        "baseline_ms": round(baseline_median_ms, 1),
        "baseline": baseline,
        "speedup": round(baseline_median_ms / median_ms, 2),
        "target": target,
        "met": baseline_median_ms / median_ms >= target,
        "samples": np.size(measured_ms),
    }


@dataclass(frozen=True)
class BenchmarkSample:
    """The published sensor's images, at a pose on an episode's reference path."""

    task: Episode
    pose: Pose
    panorama: Panorama


@dataclass
class BenchmarkContext:
    """Without a `full_model`, one with random weights is exported into `scratch`."""

    model: Path | None
    full_model: Path | None
    device: str
    threads: int
    seed: int
    furniture: str
    habitat_python: str
    scratch: Path

    def load_bundle(self, bundle: Path | None) -> Policy:
        return load_policy(bundle, device=self.device, threads=self.threads)

    @cached_property
    def compact(self) -> Policy:
        return self.load_bundle(self.model)

    @cached_property
    def _full_network(self) -> PolicyNetwork:
        torch.manual_seed(self.seed)
        return PolicyNetwork(FULL).eval()

    @cached_property
    def baseline(self) -> Policy:
        return build_torch_policy(self._full_network)

    @cached_property
    def full_bundle(self) -> Path:
        if not self.full_model:
            export_bundle([Checkpoint(self._full_network, [])], self.scratch / "full")
        return self.full_model or self.scratch / "full"

    @cached_property
    def samples(self) -> list[BenchmarkSample]:
        samples = []
        for task in generate_episodes(
            count=_EPISODE_COUNT, seed=self.seed, furniture=self.furniture
        ):
            for index in np.linspace(0, len(task.reference_path) - 1, _POSES_PER_EPISODE).astype(
                int
            ):
                x, y, _ = task.reference_path[index]
                pose = Pose(x, y, yaw=float(index))
                panorama = load_scene(task.scene_id).render_panorama(pose, STANDARD, FULL.contract)
                samples.append(BenchmarkSample(task, pose, panorama))
        return samples

    def iter_decision_times_ms(self, policy: Policy) -> Iterator[float]:
        """Lazily time one decision of `policy` for each of `samples`."""
        task = None
        for sample in self.samples:
            if sample.task is not task:
                task, session = sample.task, policy.start(sample.task.instruction)
            yield elapsed_ms(session.step, sample.panorama, sample.pose)
