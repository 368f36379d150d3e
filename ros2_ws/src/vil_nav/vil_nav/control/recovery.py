"""A turn and a straight move that free a robot whose path follower is blocked.

The grid planner treats the robot as a circle, so it does not know where a tail has no room to
swing. This search does, over a short distance.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from vil_nav.control.collision_checker import CollisionChecker, compute_turning_radius_m
from vil_nav.geometry import Array, Pose
from vil_nav.mapping.grid import Grid
from vil_nav.robots.profile import BaseConfig

MAX_DISTANCE_M = 1.2
_TURNS_RAD = np.radians(np.arange(0, 360, 5))
_DISTANCES_M = np.arange(0.05, MAX_DISTANCE_M, 0.05)
_MIN_DISTANCE_M = 0.1
# Costs are in metres of path.
_COST_PER_RAD, _COST_PER_M, _OFF_PATH_COST, _NO_ROOM_COST = 0.1, 0.5, 2.0, 30.0
_TURNING_MARGIN_M = 0.07
_ALIGNED_RAD = 0.4


@dataclass(frozen=True)
class Manoeuvre:
    turn_rad: float
    distance_m: float


def plan_manoeuvre(grid: Grid, pose: Pose, base: BaseConfig, path: Array) -> Manoeuvre | None:
    """The one from whose end `path` [N, 2] is cheapest to follow. None if the robot cannot move."""
    checker = CollisionChecker(grid, pose, base)
    both_ways_rad = np.stack([_TURNS_RAD, -_TURNS_RAD])
    is_clear = checker.find_safe_poses(
        np.zeros(both_ways_rad.shape, complex), np.exp(1j * both_ways_rad)
    )
    turns_rad = both_ways_rad[np.logical_and.accumulate(is_clear, axis=1)]
    headings = np.exp(1j * turns_rad)[:, None] * np.ones(len(_DISTANCES_M))
    positions = headings * _DISTANCES_M
    # One heading at a time bounds the size of the checker's arrays.
    is_clear = np.array(
        [checker.find_safe_poses(*ray) for ray in zip(positions, headings, strict=True)]
    )
    is_reachable = np.logical_and.accumulate(is_clear, axis=1) & (_DISTANCES_M >= _MIN_DISTANCE_M)
    turn_indices, distance_indices = np.nonzero(is_reachable)
    if not len(turn_indices):
        return None

    ends = positions[is_reachable]
    local_path = pose.to_base(path) @ (1, 1j)
    remaining_m = np.cumsum(np.abs(np.diff(local_path[::-1], prepend=local_path[-1])))[::-1]
    via_costs = _OFF_PATH_COST * np.abs(local_path - ends[:, None]) + remaining_m
    joins = via_costs.argmin(axis=1)
    onward = local_path[np.minimum(joins + 5, len(path) - 1)] - ends
    must_turn = np.abs(np.angle(onward / headings[is_reachable])) > _ALIGNED_RAD
    costs = via_costs.min(axis=1) + _COST_PER_M * _DISTANCES_M[distance_indices]
    costs += _COST_PER_RAD * np.abs(turns_rad[turn_indices])
    if (radius_m := compute_turning_radius_m(base)) > base.radius_m:
        ends_xy = pose.to_odom(np.column_stack([ends.real, ends.imag]))
        clearance_m, _ = KDTree(grid.obstacles[:, :2]).query(ends_xy)
        costs += (
            must_turn * _NO_ROOM_COST * np.maximum(radius_m + _TURNING_MARGIN_M - clearance_m, 0)
        )
    best = costs.argmin()
    return Manoeuvre(
        float(turns_rad[turn_indices[best]]), float(_DISTANCES_M[distance_indices[best]])
    )
