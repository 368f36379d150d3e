"""The trials of an evaluation, and their distribution over processes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from vil_nav.errors import ConfigError
from vil_nav.policy.policy import Policy
from vil_sim.datasets.episodes import Episode, EpisodeMetadata
from vil_sim.evaluation.records import format_map_name
from vil_sim.rendering.viewpoints import compute_grid_axes, get_standard_viewpoint


def swap_instructions(
    selected: Sequence[EpisodeMetadata], pool: Sequence[EpisodeMetadata]
) -> list[EpisodeMetadata]:
    """Give each of `selected` the instruction half of `pool` away, which is in another scene."""
    texts = [
        candidate.load().instruction
        for candidate in sorted(pool, key=lambda candidate: candidate.scene_id)
    ]
    if len(set(texts)) < 2:
        raise ConfigError("There is no other instruction to swap in.", "Give more episodes.")
    index_by_text = {text: index for index, text in enumerate(texts)}

    def load_swapped(metadata: EpisodeMetadata) -> Episode:
        episode = metadata.load()
        index = index_by_text[episode.instruction] + len(texts) // 2
        while texts[index % len(texts)] == episode.instruction:
            index += 1
        return replace(episode, instruction=texts[index % len(texts)])

    return [replace(candidate, load=partial(load_swapped, candidate)) for candidate in selected]


@dataclass(frozen=True)
class Trial:
    """An episode with a viewpoint protocol. In a grid, `cell` is (height_m, tilt_deg)."""

    episode: EpisodeMetadata
    viewpoint: str
    cell: tuple[float, float] | None = None


def list_grid_trials(
    episodes: Sequence[EpisodeMetadata], grid_side: int, policy: Policy
) -> list[Trial]:
    cells = list(product(*compute_grid_axes(grid_side, get_standard_viewpoint(policy.contract))))
    return [Trial(episode, f"{cell[0]},{cell[1]}", cell) for episode in episodes for cell in cells]


def select_map_trials(trials: Sequence[Trial]) -> set[int]:
    """Select one trial per map to store its outline. The median start height avoids stairs."""
    starts = defaultdict(list)
    for index, trial in enumerate(trials):
        z_m = trial.episode.start_z_m
        starts[format_map_name(trial.episode.scene_id, z_m)].append((z_m, index))
    return {sorted(map_starts)[len(map_starts) // 2][1] for map_starts in starts.values()}


def select_shard(trials: Sequence[Trial], rank: int, world_size: int) -> list[int]:
    """Return the trial indices of `rank`, grouped by scene in order of first appearance."""
    indices_by_scene = defaultdict(list)
    for index, trial in enumerate(trials):
        indices_by_scene[trial.episode.scene_id].append(index)
    return list(
        np.array_split(np.concatenate(list(indices_by_scene.values())), world_size)[rank].tolist()
    )
