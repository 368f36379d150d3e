"""Classification of failed episodes from ground truth, after the agent has finished."""

import math
from enum import Enum
from itertools import pairwise

import numpy as np

from vil_nav.geometry import Array
from vil_nav.policy.decision import DecisionReason
from vil_nav.status import StatusReason
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.metrics import SUCCESS_M, DecisionStep, Trajectory
from vil_sim.worlds.world import GeodesicDistanceProvider

_STOP_REASONS = (DecisionReason.STOP_CHOSEN.value, StatusReason.POLICY_STOPPED.value)
_ABORT_REASONS = (DecisionReason.DECISION_LIMIT.value, DecisionReason.NO_WAYPOINTS.value)
_MAX_TARGET_ERROR_M, _STUCK_MISSED_TARGET_COUNT = 1.0, 3
_MIN_PROGRESS_M = 0.25
_ROUTE_TOLERANCE_M = 1.0
_DISTRACTOR_RADIUS_M = 2.0


class FailureCategory(str, Enum):
    """Listed in the order in which they are tested."""

    BAD_INSTRUCTION = "bad_instruction"
    UNSUPPORTED_INSTRUCTION = "unsupported_instruction"
    FALSE_ARRIVAL = "false_arrival"
    NOT_FOUND = "not_found"
    LIMIT_REACHED = "limit_reached"
    WRONG_MOTION = "wrong_motion"
    STUCK = "stuck"
    NO_GOOD_WAYPOINT = "no_good_waypoint"
    WRONG_STOP = "wrong_stop"
    WRONG_LANDMARK = "wrong_landmark"
    WRONG_TURN = "wrong_turn"


_CATEGORY_BY_ENDING = {
    StatusReason.BAD_INSTRUCTION.value: FailureCategory.BAD_INSTRUCTION,
    StatusReason.UNSUPPORTED_INSTRUCTION.value: FailureCategory.UNSUPPORTED_INSTRUCTION,
    StatusReason.ARRIVED.value: FailureCategory.FALSE_ARRIVAL,
    StatusReason.NOT_FOUND.value: FailureCategory.NOT_FOUND,
    StatusReason.LIMIT_REACHED.value: FailureCategory.LIMIT_REACHED,
    StatusReason.COMPLETED.value: FailureCategory.WRONG_MOTION,
}


def classify_failure(
    episode: Episode, trajectory: Trajectory, world: GeodesicDistanceProvider
) -> FailureCategory:
    assert episode.goal is not None
    if category := _CATEGORY_BY_ENDING.get(trajectory.ending):
        return category
    missed_targets = [
        math.dist(previous.target_xy, current.position[:2]) > _MAX_TARGET_ERROR_M
        for previous, current in pairwise(trajectory.steps)
    ]
    if (
        trajectory.ending not in (*_STOP_REASONS, *_ABORT_REASONS)
        or sum(missed_targets) >= _STUCK_MISSED_TARGET_COUNT
    ):
        return FailureCategory.STUCK
    goal_distances_m = world.distances_m([step.position for step in trajectory.steps], episode.goal)
    nearest_index, min_distance_m = int(goal_distances_m.argmin()), goal_distances_m.min()
    if min_distance_m > SUCCESS_M and not _has_closer_candidate(
        trajectory.steps[nearest_index], min_distance_m, episode.goal, world
    ):
        return FailureCategory.NO_GOOD_WAYPOINT
    end, has_stopped = trajectory.path[-1], trajectory.ending in _STOP_REASONS
    is_on_route = np.linalg.norm(episode.reference_path - end, axis=1).min() <= _ROUTE_TOLERANCE_M
    is_near_distractor = any(
        math.dist(end[:2], xy) <= _DISTRACTOR_RADIUS_M for xy in episode.distractors_xy
    )
    if min_distance_m <= SUCCESS_M or (has_stopped and is_on_route and not is_near_distractor):
        return FailureCategory.WRONG_STOP
    if has_stopped and (is_near_distractor or episode.goal_only):
        return FailureCategory.WRONG_LANDMARK
    return FailureCategory.WRONG_TURN


def _has_closer_candidate(
    step: DecisionStep, current_distance_m: float, goal: Array, world: GeodesicDistanceProvider
) -> bool:
    """Return whether any ghost node of `step` is closer to `goal` than `current_distance_m`."""
    ghosts = np.column_stack([step.ghosts_xy, np.full(len(step.ghosts_xy), step.position[2])])
    return (
        len(ghosts) > 0
        and world.distances_m(ghosts, goal).min() < current_distance_m - _MIN_PROGRESS_M
    )
