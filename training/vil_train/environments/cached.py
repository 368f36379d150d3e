"""Episodes in generated homes with precomputed features, and newly generated instructions."""

import math
from collections.abc import Sequence
from random import Random

import numpy as np

from vil_nav.config.policy_config import PolicyConfig
from vil_nav.geometry import Array
from vil_nav.policy.topomap import GhostNode
from vil_nav.policy.waypoints import Waypoints
from vil_sim.datasets.episodes import Episode
from vil_sim.instructions.goals import Goal
from vil_sim.procedural.semantic_classes import OBJECT_LABELS, ROOM_LABELS
from vil_train.backbones.registry import load_detector_labels
from vil_train.data.frozen_encoders import Features
from vil_train.environments.base import (
    NO_LABEL,
    UNREACHABLE_M,
    TrainingEpisode,
    encode_distance_target,
)
from vil_train.environments.feature_cache import CachedHome, encode_homes, synthesize_homes
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import Recipe, RolloutSettings
from vil_train.stages.stage import MicroBatch, list_training_home_ids

_MANOEUVRE_PROBABILITY = 0.05
_SHORT_ROUTE_PROBABILITY = 0.1
_AT_GOAL_PROBABILITY = 0.05
_GOAL_ONLY_PROBABILITY = 0.3
# In total over all homes. Each takes about 60 kB.
_MAX_CACHED_DISTANCE_FIELDS = 12_000


class CachedEpisodeSampler:
    def __init__(self, network: PolicyNetwork, recipe: Recipe, settings: RolloutSettings) -> None:
        self._conventions, spacing_m = network.config.conventions, settings.place_spacing_m
        self.labels: Sequence[str] = load_detector_labels() if network.object_reader else ()
        home_ids = list_training_home_ids(recipe, 2, settings.homes)
        if settings.features == "sketched":
            # These homes are never rendered in colour, so they use the cheaper built-in furniture.
            home_ids = list_training_home_ids(
                recipe.model_copy(update={"furniture": "builtin"}), 3, len(home_ids)
            )
            donor_ids = list_training_home_ids(recipe, 4, settings.donor_homes)
            caches = [synthesize_homes(network, home_ids, donor_ids, settings.viewpoint, spacing_m)]
        else:
            caches = [
                encode_homes(network, recipe, home_ids, protocol, spacing_m)
                for protocol in settings.viewpoint_protocols
            ]
        cached_goals = max(1, _MAX_CACHED_DISTANCE_FIELDS // len(home_ids))
        self._homes = [
            CachedHome(*entry, cached_goals=cached_goals, broad=settings.phrasing == "broad")
            for entry in zip(home_ids, *caches, strict=True)
        ]

    def sample_episodes(self, batch: MicroBatch) -> list[TrainingEpisode]:
        homes = batch.rng.choices(self._homes, k=batch.size)
        return [_CachedEpisode(home, self._conventions, batch.rng) for home in homes]

    def close(self) -> None:
        self._homes.clear()


def _sample_episode(home: CachedHome, rng: Random) -> tuple[Episode, Goal | None]:
    if rng.random() < _MANOEUVRE_PROBABILITY and (
        episode := home.episode_generator.sample_manoeuvre("", rng)
    ):
        return episode, None
    if rng.random() < _AT_GOAL_PROBABILITY:
        return home.episode_generator.sample_episode("", rng, goal_only=True, length_m=(0.0, 1.5))
    if rng.random() < _SHORT_ROUTE_PROBABILITY:
        return home.episode_generator.sample_episode(
            "", rng, rng.random() < 0.6, length_m=(1.0, 6.0)
        )
    return home.episode_generator.sample_episode("", rng, rng.random() < _GOAL_ONLY_PROBABILITY)


class _CachedEpisode(TrainingEpisode):
    def __init__(self, home: CachedHome, conventions: PolicyConfig, rng: Random) -> None:
        episode, self._goal = _sample_episode(home, rng)
        self._home = home
        field = home.floor.distances_to(tuple(episode.reference_path[-1, :2]))
        self._to_goal_m = np.minimum(field.node_distance_m[home.nodes], UNREACHABLE_M)
        super().__init__(episode, conventions)

    def _move_to_start(self) -> None:
        self._visited: list[int] = []
        self._arrival_indices = np.zeros(0, int)
        self._set_pose(
            int(self._home.find_nearest_pose_index(self.episode.start.xy)), self.episode.start.yaw
        )

    def _set_pose(self, pose_index: int, yaw_rad: float) -> None:
        self._pose_index, self.pose = pose_index, self._home.get_pose(pose_index, yaw_rad)
        self.error_m = float(self._to_goal_m[pose_index])

    def get_views(self, protocol_index: int) -> Features:
        return self._home.get_views(self._pose_index, self.pose.yaw, protocol_index)

    def add_node(self, waypoints: Waypoints, token_count: int) -> None:
        super().add_node(waypoints, token_count)
        self._visited.append(self._pose_index)
        anchors_xy = self.map.node_positions[self.map.fronts, :2]
        self._arrival_indices = self._home.find_arrival_indices(
            anchors_xy, self.map.ghost_positions[:, :2]
        )

    def _compute_ghost_costs_m(self) -> Array:
        return self._to_goal_m[self._arrival_indices]

    def _compute_stop_cost_m(self, settings: RolloutSettings) -> float:
        if self._goal is None:  # A manoeuvre ends after one move, at any position.
            return -UNREACHABLE_M if len(self._visited) > 1 else math.inf
        return super()._compute_stop_cost_m(settings)

    def get_auxiliary_targets(self) -> Array:
        pose_indices = np.concatenate(
            [[self._pose_index], self._visited, self._arrival_indices]
        ).astype(int)
        rooms, goal = self._home.rooms[pose_indices], self._goal
        targets = np.full((len(pose_indices), 5), NO_LABEL, np.float32)
        targets[:, 0] = encode_distance_target(self._to_goal_m[pose_indices])
        targets[:, 1] = rooms == goal.room if goal else 0
        targets[:, 2] = [ROOM_LABELS[self._home.home.plan.rooms[room].kind] for room in rooms]
        if goal:
            targets[:, 3] = ROOM_LABELS[goal.room_kind]
            targets[:, 4] = OBJECT_LABELS[goal.piece.kind] if goal.piece else 0
        return targets

    def _move_to_ghost(self, index: int, ghost: GhostNode) -> None:
        x, y, _ = ghost.position - self.map.node_positions[ghost.front]
        self._set_pose(int(self._arrival_indices[index]), math.atan2(y, x))
