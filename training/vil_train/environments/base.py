"""The interface of a training episode, independent of the source of its views."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.special import softmax

from vil_nav.config.policy_config import PolicyConfig
from vil_nav.geometry import Array, Pose
from vil_nav.policy.topomap import GhostNode, TopoMap
from vil_nav.policy.waypoints import Waypoints
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.metrics import SUCCESS_M
from vil_train.data.frozen_encoders import Features
from vil_train.recipe import RolloutSettings
from vil_train.stages.stage import MicroBatch

UNREACHABLE_M = 1000.0
NO_LABEL = -100
_PUBLISHED_STOP_M = 1.5
# Within this distance of the goal, the soft expert stops unless a ghost node is clearly nearer.
_SOFT_STOP_M = 2.0
# The softmax temperature: ghost nodes of similar cost get similar probabilities.
_SOFT_EXPERT_TEMPERATURE_M = 0.25
_MAX_DISTANCE_TARGET_M = 50.0


def encode_distance_target(to_goal_m: Array) -> Array:
    return np.log1p(np.minimum(to_goal_m, _MAX_DISTANCE_TARGET_M)) - 1.5


class TrainingEpisode(ABC):
    """`error_m` is the geodesic distance from `pose` to the goal."""

    pose: Pose
    error_m: float
    # Whether the planner's visual inputs are zeroed, which leaves only the waypoints.
    is_vision_masked = False

    def __init__(self, episode: Episode, conventions: PolicyConfig) -> None:
        self.episode, self._conventions = episode, conventions
        self.reset()

    def reset(self) -> None:
        self.map = TopoMap(self._conventions)
        self._move_to_start()
        self._initial_error_m = self.error_m

    @abstractmethod
    def _move_to_start(self) -> None:
        """Move the agent to the start pose."""

    @property
    def progress(self) -> float:
        """The progress target: the completed fraction of the distance, or 1 near the goal."""
        completed_fraction = 1 - self.error_m / max(self._initial_error_m, SUCCESS_M)
        return 1.0 if self.error_m < SUCCESS_M else max(completed_fraction, -1.0)

    def get_graph_waypoints(self) -> Waypoints | None:
        """The waypoints of a graph world, or None if they must be predicted."""
        return None

    @abstractmethod
    def get_views(self, protocol_index: int) -> Features:
        """The features at `pose`, for this index into `settings.viewpoint_protocols`."""

    @abstractmethod
    def _compute_ghost_costs_m(self) -> Array:
        """For each ghost node, the distance from its arrival position to the expert's target."""

    @abstractmethod
    def _move_to_ghost(self, index: int, ghost: GhostNode) -> None:
        """Teleport to `ghost.front`, and move towards `ghost`, which has this `index`."""

    def add_node(self, waypoints: Waypoints, token_count: int) -> None:
        self.map.add_node(
            self.pose, waypoints.compute_positions(self.pose), token_count, waypoints.rise_m
        )

    def get_auxiliary_targets(self) -> Array | None:
        """Targets [tokens, 5] in the order of `AUXILIARY_OUTPUT_SIZES`, if the world has them."""
        return None

    def _compute_stop_cost_m(self, settings: RolloutSettings) -> float:
        if settings.expert == "soft":
            return (
                self.error_m - settings.stop_margin_m if self.error_m <= _SOFT_STOP_M else math.inf
            )
        return -UNREACHABLE_M if self.error_m < _PUBLISHED_STOP_M else math.inf

    def get_expert_action(self, settings: RolloutSettings) -> Array:
        """The expert's probability for each of the planner's tokens."""
        stop_m = self._compute_stop_cost_m(settings) if self.map.ghosts else 0.0
        visited_m = np.full(len(self.map.poses), math.inf)
        ghosts_m, is_soft = self._compute_ghost_costs_m(), settings.expert == "soft"
        if self.map.ghosts and settings.travel_weight:
            # The travel cost ranks the ghost nodes, and does not affect the decision to stop.
            with_travel_m = ghosts_m + settings.travel_weight * self.map.ghost_route_lengths_m
            ghosts_m = with_travel_m - with_travel_m.min() + ghosts_m.min()
        cost_m = np.concatenate([[stop_m], visited_m, ghosts_m])
        is_best = np.arange(len(cost_m)) == cost_m.argmin()
        return np.asarray(
            softmax(-cost_m / _SOFT_EXPERT_TEMPERATURE_M) if is_soft else is_best, np.float32
        )

    def apply_action(self, token: int) -> None:
        """Move to the ghost node whose index among the planner's tokens is `token`."""
        index = token - 1 - len(self.map.poses)
        ghost = self.map.ghosts[index]
        self.map.select_ghost(ghost)
        self._move_to_ghost(index, ghost)


class EpisodeSampler(Protocol):
    """A source of episodes. The rows of their `detected` views index `labels`."""

    labels: Sequence[str]

    def sample_episodes(self, batch: MicroBatch) -> list[TrainingEpisode]: ...

    def close(self) -> None: ...
