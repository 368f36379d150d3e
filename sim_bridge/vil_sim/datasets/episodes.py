"""Episodes: a start, a goal, the path between them and an instruction."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from random import Random

import numpy as np

from vil_nav.errors import ConfigError
from vil_nav.geometry import Array, Point, Pose, path_length_m
from vil_sim.instructions.goals import STANDING_CLEARANCE_M, Goal, find_goals
from vil_sim.instructions.route_generator import (
    RouteInstructionGenerator,
    describe_goal,
    describe_turn,
)
from vil_sim.instructions.templates import TemplateSet
from vil_sim.procedural.home import Home, format_home_id, sample_home
from vil_sim.scenes import load_scene
from vil_sim.worlds.navigability_map import FloorMap

EPISODES_PER_HOME = 8
GOAL_ONLY_EVERY = 4
LENGTH_M = (6.0, 18.0)
MAX_EPISODES = 100_000
_REFERENCE_STEP_M = 0.25
_MAX_ATTEMPTS = 2000


@dataclass(frozen=True, eq=False)
class Episode:
    """`goal` [3] and `reference_path` [N, 3] lie on the floor.

    `goal` is None in a test split, and if `is_target_absent`: the scene has no such target.
    """

    id: str
    scene_id: str
    instruction: str
    start: Pose
    goal: Array | None
    reference_path: Array
    goal_only: bool = False
    instruction_id: int | None = None
    # The positions of other objects or rooms of the goal's category.
    distractors_xy: tuple[Point, ...] = ()
    is_target_absent: bool = False


class EpisodeGenerator:
    """Samples episodes in one home, from `starts` [N, 2] or from any navigable position."""

    def __init__(
        self, home: Home, floor: FloorMap, starts: Array | None = None, broad: bool = False
    ) -> None:
        self.home, self.floor, self._broad = home, floor, broad
        self.goals = find_goals(home, floor)
        if starts is None:
            starts = floor.node_positions
            starts = starts[floor.clearance_m(starts) >= STANDING_CLEARANCE_M]
        self._starts = starts

    def _sample_start(self, rng: Random) -> Pose:
        x, y = self._starts[rng.randrange(len(self._starts))].tolist()
        return Pose(x, y, rng.uniform(-math.pi, math.pi))

    def sample_episode(
        self,
        episode_id: str,
        rng: Random,
        goal_only: bool,
        length_m: tuple[float, float] = LENGTH_M,
    ) -> tuple[Episode, Goal]:
        templates = TemplateSet(rng, self.home.held_out, self._broad)
        for _ in range(_MAX_ATTEMPTS):
            goal = rng.choice(self.goals)
            if (goal_only and not goal.is_unique_with_room) or (
                not goal.piece and rng.random() < 0.5
            ):
                continue
            start, distance_field = self._sample_start(rng), self.floor.distances_to(goal.position)
            if not length_m[0] <= distance_field.get_distances_m(start.xy) <= length_m[1]:
                continue
            path = distance_field.find_path_from(start.xy)
            text = (
                describe_goal(goal, templates)
                if goal_only
                else RouteInstructionGenerator(
                    self.home, start, path, goal, templates
                ).generate_text()
            )
            if text:
                episode = self._build_episode(episode_id, text, start, path, goal_only)
                distractors_xy = (
                    other.position
                    for other in self.goals
                    if other.category is goal.category and other is not goal
                )
                return replace(episode, distractors_xy=tuple(distractors_xy)), goal
        raise ConfigError(
            f"The home {self.home.id} has no route of {length_m} m.", "Use another seed."
        )

    def sample_manoeuvre(self, episode_id: str, rng: Random) -> Episode | None:
        """Sample a motion command such as "turn left". Return None if an obstacle blocks it."""
        templates = TemplateSet(rng, self.home.held_out, self._broad)
        start = self._sample_start(rng)
        bearing_deg = rng.choice((90, 90, -90, -90, 0, 180))
        for offset_deg in (0, 15, -15, 30, -30):
            angle_rad = math.radians(bearing_deg + offset_deg)
            ray = np.linspace(0, rng.uniform(1.5, 2.2), 9)[:, None] * (
                math.cos(angle_rad),
                math.sin(angle_rad),
            )
            path = start.to_odom(ray)
            if self.floor.clearance_m(path[1:]).min() >= 0.25:
                clauses = [
                    describe_turn(bearing_deg, templates),
                    templates.generate_phrase("finish"),
                ][: rng.choice((1, 1, 2))]
                return self._build_episode(
                    episode_id, templates.join_clauses(clauses), start, path, goal_only=False
                )
        return None

    def _build_episode(
        self, episode_id: str, text: str, start: Pose, path: Array, goal_only: bool
    ) -> Episode:
        reference = np.pad(resample_path(path), ((0, 0), (0, 1)))
        return Episode(episode_id, self.home.id, text, start, reference[-1], reference, goal_only)


def resample_path(path: Array) -> Array:
    arc_lengths_m = np.concatenate([[0], np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()])
    samples_m = np.linspace(
        0, arc_lengths_m[-1], max(1, round(path_length_m(path) / _REFERENCE_STEP_M)) + 1
    )
    return np.column_stack([np.interp(samples_m, arc_lengths_m, axis) for axis in path.T])


@dataclass(frozen=True)
class EpisodeMetadata:
    """The fields of an episode that are known before `load`, which may have to build its home."""

    scene_id: str
    start_z_m: float
    goal_only: bool
    load: Callable[[], Episode]

    @classmethod
    def from_episode(cls, episode: Episode) -> "EpisodeMetadata":
        return cls(episode.scene_id, episode.start.z, episode.goal_only, lambda: episode)


def list_episodes(split: str, count: int, seed: int, furniture: str) -> list[EpisodeMetadata]:
    """List `count` episodes in home order. A shorter list is a prefix of a longer one."""
    if not 1 <= count <= MAX_EPISODES:
        raise ConfigError(f"Cannot generate {count} episodes.", f"Request 1 to {MAX_EPISODES}.")
    episodes = []
    for index in range(count):
        home_index, episode_index = divmod(index, EPISODES_PER_HOME)
        scene_id = format_home_id(split, furniture, seed, home_index)
        goal_only = index % GOAL_ONLY_EVERY == GOAL_ONLY_EVERY - 1
        episodes.append(
            EpisodeMetadata(
                scene_id,
                0.0,
                goal_only,
                partial(_generate_episode, scene_id, episode_index, goal_only),
            )
        )
    return episodes


def generate_episodes(
    split: str = "val_unseen", count: int = 200, seed: int = 0, furniture: str = "builtin"
) -> list[Episode]:
    return [metadata.load() for metadata in list_episodes(split, count, seed, furniture)]


@lru_cache(maxsize=1)
def _get_generator(scene_id: str) -> EpisodeGenerator:
    return EpisodeGenerator(sample_home(scene_id), load_scene(scene_id).floor)


def _generate_episode(scene_id: str, episode_index: int, goal_only: bool) -> Episode:
    episode_id = f"{scene_id}/{episode_index}"
    return _get_generator(scene_id).sample_episode(episode_id, Random(episode_id), goal_only)[0]
