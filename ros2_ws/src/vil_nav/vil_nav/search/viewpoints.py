"""Where to stand: to reveal unseen space, or to look at a candidate."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from vil_nav.geometry import Array, Point
from vil_nav.mapping.depth_cloud import dilate_mask
from vil_nav.mapping.exploration_map import ExplorationMap
from vil_nav.mapping.grid import CELL_M
from vil_nav.search.path_planner import ExplorationPlanner

_LATTICE_STRIDE = 6
_TURNING_MARGIN_M = 0.1
_BEARINGS_RAD = np.linspace(0, math.tau, 36, endpoint=False)
_RANGES_M = np.arange(1, 31) * 2 * CELL_M
_RAY_OFFSETS = (
    np.column_stack([np.cos(_BEARINGS_RAD), np.sin(_BEARINGS_RAD)])[:, None] * _RANGES_M[:, None]
)
_SAMPLE_AREAS_M2 = _RANGES_M * _RANGES_M[0] * _BEARINGS_RAD[1]
_MIN_SPACING_M = 0.7
_FURNITURE_WEIGHT = 2
_TARGET_DEPTH_M, _MAX_STANDOFF_COUNT, _WALL_TEST_SAMPLE_COUNT = 0.5, 1000, 40


@dataclass(frozen=True, eq=False)
class FrontierViewpoints:
    """N reachable positions, the cost of the path to each, and the unseen area that it faces."""

    positions: Array
    costs_m: Array
    gains_m2: Array


def list_frontier_viewpoints(planner: ExplorationPlanner, visited_xy: Array) -> FrontierViewpoints:
    """Rays pass through unknown cells, and end at obstacles and at regions to avoid."""
    grid = planner.grid
    positions, costs_m, clearances_m = planner.list_reachable(_LATTICE_STRIDE)
    has_room = clearances_m >= planner.radius_m + _TURNING_MARGIN_M
    is_usable = (
        has_room & grid.is_open[grid.to_indices(positions)] & _is_unvisited(positions, visited_xy)
    )
    positions, costs_m = positions[is_usable], costs_m[is_usable]
    cells = grid.to_indices(positions[:, None, None] + _RAY_OFFSETS)
    is_opaque = dilate_mask(grid.is_obstacle | grid.is_blocked | planner.is_keep_out, 2)
    is_visible = np.logical_and.accumulate(~is_opaque[cells], axis=-1)
    weights = ~grid.is_seen * np.where(grid.find_cells_beside_furniture(), _FURNITURE_WEIGHT, 1)
    gains_m2 = ((is_visible * weights[cells]) @ _SAMPLE_AREAS_M2).sum(axis=1)
    return FrontierViewpoints(positions, costs_m, gains_m2)


def select_standoff_position(
    planner: ExplorationPlanner,
    target_xy: Point,
    viewpoint_xy: Point,
    distance_m: float,
    visited_xy: Array | None = None,
) -> Array | None:
    """Return a reachable position about `distance_m` from `target_xy`, or None if there is none.

    It is near the line of sight from `viewpoint_xy`, and on the same side of any wall.
    It is not one of `visited_xy` [N, 2], from which another view would add nothing.
    """
    positions, costs_m, clearances_m = planner.list_reachable(2)
    if visited_xy is not None:
        is_new = _is_unvisited(positions, visited_xy)
        positions, costs_m, clearances_m = positions[is_new], costs_m[is_new], clearances_m[is_new]
    if not len(positions):
        return None
    lateral_m = np.linalg.norm(
        positions - _project_to_sight(positions, target_xy, viewpoint_xy), axis=1
    )
    error_m = np.abs(np.linalg.norm(positions - target_xy, axis=1) - distance_m)
    tightness_m = np.maximum(planner.radius_m + 2 * _TURNING_MARGIN_M - clearances_m, 0)
    order = np.argsort(error_m + lateral_m + 3 * tightness_m + 0.04 * costs_m)
    shortlist = positions[order[:_MAX_STANDOFF_COUNT]]
    is_same_side = find_same_side(planner.grid, shortlist, target_xy, viewpoint_xy)
    return np.asarray(shortlist[is_same_side.argmax()]) if is_same_side.any() else None


def find_same_side(
    grid: ExplorationMap, positions: Array, target_xy: Point, viewpoint_xy: Point
) -> Array:
    """Mask the `positions` [N, 2] that no wall separates from the line of sight to `target_xy`."""
    ends = _project_to_sight(positions, target_xy, viewpoint_xy)
    lines = np.linspace(positions, ends, _WALL_TEST_SAMPLE_COUNT)
    # The line of sight may graze a wall, such as the one on which the target hangs.
    is_tested = np.linalg.norm(lines - ends, axis=-1) > CELL_M
    return np.asarray(~(dilate_mask(grid.is_wall)[grid.to_indices(lines)] & is_tested).any(axis=0))


def _project_to_sight(positions: Array, target_xy: Point, viewpoint_xy: Point) -> Array:
    """The nearest points of the line of sight, without its last _TARGET_DEPTH_M."""
    sight = np.subtract(viewpoint_xy, target_xy)
    length_m = max(float(np.linalg.norm(sight)), _TARGET_DEPTH_M)
    along_m = np.clip((positions - target_xy) @ sight / length_m, _TARGET_DEPTH_M, length_m)
    return np.asarray(target_xy + along_m[:, None] * sight / length_m)


def _is_unvisited(positions: Array, visited_xy: Array) -> Array:
    return np.asarray(KDTree(visited_xy).query(positions)[0] > _MIN_SPACING_M)
