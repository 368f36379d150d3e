"""Reachability and paths on the grid, by Dijkstra's algorithm.

A path may cross floor that the cameras will observe during the drive. The collision checker
allows motion onto that floor only after they have.
"""

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.ndimage import map_coordinates
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from vil_nav.control.collision_checker import CELL_MARGINS_M, OBSTACLE_MARGIN_M
from vil_nav.geometry import Array, Point
from vil_nav.mapping.grid import CELL_M, PRECISE_M, CellState, Grid

# A goal this near to reachable floor is reachable. Less than a wall plus clearance on both sides.
GOAL_TOLERANCE_M = 0.45
# Allowance for tracking error, so that a planned path passes the collision checker.
_TRACKING_M = 0.02
# Obstacles are measured against half cells, so a cell passes if any part of it does.
_SUBDIVISION = 2
# A gap that was measured imprecisely may be this much wider on each side, so it stays traversable.
_IMPRECISE_ALLOWANCE_M = 0.1
_CENTRING_OFFSETS_M = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5]) * 0.01
_CENTRING_SLACK_M = 0.09
# The cost of each metre of missing turning clearance at the end of a path.
_END_CLEARANCE_COST, _END_MARGIN_M = 60.0, 0.09
# Of two ways around an obstacle that cost about the same, the robot keeps to the one it began.
_PREVIOUS_PATH_DISCOUNT = 0.8
_INFLATION_M = 0.3
_INFLATION_COST = 6.0
_UNOBSERVED_COST = {
    CellState.UNKNOWN: 4.0,
    CellState.LIKELY: 0.3,
    CellState.ASSUMED: 1.0,
    CellState.UNCERTAIN: 8.0,
}
_UNOBSERVED_COST_OF_CELL = np.array(
    [_UNOBSERVED_COST.get(state, 0) for state in CellState], np.float32
)
_ESCAPE_M = 0.4
# Unknown cells this near to seen floor are traversable.
_UNKNOWN_MARGIN_M = 0.6
# The cost of ending one metre from the goal. One metre of open floor costs 1.
_SHORTFALL_COST = 12.0


class GridPlanner:
    """Cheapest paths from one point to all the floor that a round robot can drive to.

    Floor that is unseen within `blind_m` of the start will stay so, and is out of bounds. A path
    ends, if it can, where there is room for a tail to turn in `turning_radius_m`.
    """

    def __init__(
        self,
        grid: Grid,
        start_xy: Point,
        radius_m: float,
        blind_m: float = math.inf,
        turning_radius_m: float = 0.0,
        previous_path: Array | None = None,
    ) -> None:
        self._grid, self._radius_m = grid, radius_m
        start = grid.to_indices(start_xy)
        rows, columns = np.ogrid[: grid.cells.shape[0], : grid.cells.shape[1]]
        start_distance_m = np.hypot(rows - start[0], columns - start[1]) * CELL_M
        is_precise = grid.obstacles[:, 2] <= PRECISE_M
        precise_m = _measure_clearance_m(grid, grid.obstacles[is_precise, :2])
        imprecise = np.zeros(grid.cells.shape, bool)
        imprecise[grid.to_indices(grid.obstacles[~is_precise, :2])] = True
        imprecise_m = compute_distances_m(imprecise)
        required_m = radius_m + OBSTACLE_MARGIN_M
        self._floor_slack_m = floor_slack_m = _compute_floor_slack_m(
            grid.cells, start_distance_m < blind_m, radius_m
        )
        clearance_m = np.minimum(precise_m, imprecise_m + _IMPRECISE_ALLOWANCE_M)
        slack_m = np.minimum(floor_slack_m, clearance_m - required_m)
        passable = slack_m >= 0
        # From a start that is too tight, cells nearby that are no tighter lead out.
        passable |= (start_distance_m < _ESCAPE_M) & (slack_m >= slack_m[start])
        passable[start] = True

        # The allowance opens a gap, but does not make it cheap.
        slack_m = np.minimum(slack_m, imprecise_m - required_m)
        cost = 1 + _INFLATION_COST * np.clip(1 - slack_m / _INFLATION_M, 0, None) ** 2
        cost += cv2.blur(
            _UNOBSERVED_COST_OF_CELL[grid.cells], (2 * round(radius_m / CELL_M) + 1,) * 2
        )

        if previous_path is not None:
            cost[grid.to_indices(previous_path)] *= _PREVIOUS_PATH_DISCOUNT

        node = np.full(passable.shape, -1)
        node[passable] = np.arange(passable.sum())
        totals, self._previous = dijkstra(
            build_grid_graph(node, cost),
            directed=False,
            indices=node[start],
            return_predecessors=True,
        )
        self._points = grid.to_centres(*np.nonzero(passable))
        self._reached = np.flatnonzero(np.isfinite(totals))
        self._costs_m = totals[self._reached] * CELL_M / 2
        end_clearance_m = np.minimum(precise_m, imprecise_m)[passable][self._reached]
        required_end_clearance_m = max(turning_radius_m, radius_m) + _END_MARGIN_M
        self._costs_m += _END_CLEARANCE_COST * np.maximum(
            required_end_clearance_m - end_clearance_m, 0
        )
        self._tree = KDTree(self._points[self._reached], balanced_tree=False, compact_nodes=False)
        self.extent_m = float(np.linalg.norm(self._tree.data - start_xy, axis=1).max())

    def is_reachable(self, points_xy: ArrayLike) -> Array:
        """Bool [N] for points [N, 2]."""
        gaps_m, _ = self._tree.query(np.reshape(points_xy, (-1, 2)))
        return np.asarray(gaps_m <= GOAL_TOLERANCE_M)

    def plan_path(self, goal_xy: Point) -> Array | None:
        """Points [N, 2] from the start to the goal, or to the cheapest end near it."""
        near = np.array(self._tree.query_ball_point(goal_xy, GOAL_TOLERANCE_M), int)
        if not len(near):
            return None
        gaps_m = np.linalg.norm(self._tree.data[near] - goal_xy, axis=1)
        nodes = [self._reached[near[(self._costs_m[near] + _SHORTFALL_COST * gaps_m).argmin()]]]
        while self._previous[nodes[-1]] >= 0:
            nodes.append(self._previous[nodes[-1]])
        return self._centre_path(self._points[nodes[::-1]])

    def measure_clearance_m(self, points_xy: Array) -> Array:
        """The distance from each point [..., 2] to the nearest obstacle, up to a metre."""
        return np.asarray(
            np.minimum(self._obstacles.query(points_xy, distance_upper_bound=1)[0], 1)
        )

    @cached_property
    def _obstacles(self) -> KDTree:
        return KDTree(self._grid.obstacles[:, :2], balanced_tree=False, compact_nodes=False)

    def _centre_path(self, path: Array) -> Array:
        """Shift tight stretches sideways, by less than a cell, to the middle of their gap."""
        if len(path) < 3:
            return path
        path = _smooth_path(path)
        tangents = np.gradient(_smooth_path(path), axis=0)
        normals = tangents[:, ::-1] * (-1, 1) / (np.hypot(*tangents.T)[:, None] + 1e-9)
        candidates = path + _CENTRING_OFFSETS_M[:, None, None] * normals
        x, y = np.moveaxis((candidates - self._grid.origin_xy) / CELL_M, -1, 0)
        slack_m = np.minimum(
            self.measure_clearance_m(candidates) - self._radius_m - OBSTACLE_MARGIN_M,
            map_coordinates(self._floor_slack_m, (y, x), order=1),
        )
        best = np.minimum(slack_m, _CENTRING_SLACK_M).argmax(axis=0)
        return _smooth_path(candidates[best, np.arange(len(path))])


def _smooth_path(path: Array) -> Array:
    return np.vstack([path[0], (path[:-2] + path[1:-1] + path[2:]) / 3, path[-1]])


def _measure_clearance_m(grid: Grid, points_xy: Array) -> Array:
    """From the best part of each cell to the nearest point."""
    rows, columns = grid.cells.shape
    occupied = np.zeros((rows * _SUBDIVISION, columns * _SUBDIVISION), bool)
    x, y = (((points_xy - grid.origin_xy) / CELL_M + 0.5) * _SUBDIVISION).astype(np.intp).T
    occupied.put(np.ravel_multi_index((y, x), occupied.shape, mode="clip"), True)
    kernel = np.ones((_SUBDIVISION, _SUBDIVISION), np.uint8)
    best_m = cv2.dilate(compute_distances_m(occupied), kernel, anchor=(0, 0))
    return np.asarray(best_m[::_SUBDIVISION, ::_SUBDIVISION] / _SUBDIVISION)


def _compute_floor_slack_m(cells: Array, is_unobservable: Array, radius_m: float) -> Array:
    """How much more floor than it needs the robot has in each cell. Off the grid is a hazard."""
    is_floor = (cells >= CellState.LIKELY) & (cells <= CellState.FLOOR)
    is_untraversable = (cells <= CellState.LIKELY) & (
        is_unobservable | (compute_distances_m(is_floor) > _UNKNOWN_MARGIN_M)
    )
    is_untraversable[[0, -1]] = is_untraversable[:, [0, -1]] = True
    slacks = [
        compute_distances_m(is_state) - CELL_MARGINS_M[state] - _TRACKING_M
        for state in (CellState.NO_RETURN, CellState.DROP)
        if (is_state := cells == state).any()
    ]
    return np.asarray(
        np.min([*slacks, compute_distances_m(is_untraversable) - _TRACKING_M / 2], axis=0)
        - radius_m
    )


def compute_distances_m(is_target: Array) -> Array:
    """The distance from each cell to the nearest cell of the mask `is_target`."""
    cells = cv2.distanceTransform((~is_target).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(cells * CELL_M)


def build_grid_graph(node: Array, cost: Array) -> sparse.csr_matrix:
    """Edges between neighbours whose `node` index is not negative, weighted by twice the cost."""
    rows, columns = np.nonzero(node >= 0)
    padded = np.pad(node, 1, constant_values=-1)
    node_cost = cost[rows, columns]
    edges = []
    for row_step, column_step in ((0, 1), (1, -1), (1, 0), (1, 1)):
        neighbour = padded[rows + 1 + row_step, columns + 1 + column_step]
        first = np.flatnonzero(neighbour >= 0)
        second = neighbour[first]
        weight = math.hypot(row_step, column_step) * (node_cost[first] + node_cost[second])
        edges.append((weight, first, second))
    weight, first, second = map(np.concatenate, zip(*edges, strict=True))
    return sparse.csr_matrix((weight, (first, second)), shape=(len(rows), len(rows)))
