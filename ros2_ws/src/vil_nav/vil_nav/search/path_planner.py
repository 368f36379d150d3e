"""Shortest paths over the whole exploration map."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import dijkstra

from vil_nav.control.grid_planner import build_grid_graph, compute_distances_m
from vil_nav.geometry import Array, Point
from vil_nav.mapping.depth_cloud import dilate_mask
from vil_nav.mapping.exploration_map import ExplorationMap
from vil_nav.mapping.grid import CELL_M

# Rasterisation thickens each side of a gap by up to this much.
_GAP_ALLOWANCE_M = 0.035
_INFLATION_M, _INFLATION_COST = 0.2, 3.0
_ESCAPE_M = 0.4
_KEEP_OUT_COST = 20.0
# A path may cross floor that furniture hides, but is driven only up to this far before it.
_HIDDEN_FLOOR_COST, _HIDDEN_FLOOR_STANDOFF_M = 3.0, 0.2
_MAX_LEG_M = 1.5


class ExplorationPlanner:
    """Paths from `start_xy` for a round robot. It may leave `is_keep_out`, but never enter it.

    Attributes:
        is_keep_out: The cells that it must not enter.
        clearance_m: For each cell, the distance to the nearest obstacle.
        costs_m: For each cell, the cost of the path to it, or infinity.
    """

    def __init__(
        self, grid: ExplorationMap, start_xy: Point, radius_m: float, is_keep_out: Array
    ) -> None:
        self.grid, self.radius_m, start = grid, radius_m, grid.to_indices(start_xy)
        self.is_keep_out = is_keep_out
        self.clearance_m = compute_distances_m(grid.is_obstacle | grid.is_blocked)
        is_passable = (grid.is_open | grid.is_seen) & (
            self.clearance_m >= radius_m - _GAP_ALLOWANCE_M
        )
        rows, columns = np.ogrid[: is_passable.shape[0], : is_passable.shape[1]]
        is_near_start = np.hypot(rows - start[0], columns - start[1]) * CELL_M < _ESCAPE_M
        is_passable |= is_near_start & (self.clearance_m >= self.clearance_m[start])
        if not is_keep_out[start]:
            is_passable &= ~is_keep_out
        tightness = np.clip(1 - (self.clearance_m - radius_m) / _INFLATION_M, 0, None)
        cost = 1 + _INFLATION_COST * tightness**2 + _KEEP_OUT_COST * is_keep_out
        cost += _HIDDEN_FLOOR_COST * ~grid.is_open

        self._cells = np.argwhere(is_passable)
        self._node = np.full(is_passable.shape, -1)
        self._node[is_passable] = np.arange(len(self._cells))
        totals, self._previous = dijkstra(
            build_grid_graph(self._node, cost),
            directed=False,
            indices=self._node[start],
            return_predecessors=True,
        )
        self.costs_m = np.full(is_passable.shape, np.inf)
        self.costs_m[is_passable] = totals * CELL_M / 2
        self.costs_m[is_keep_out] = np.inf

    def list_reachable(self, stride: int = 1) -> tuple[Array, Array, Array]:
        """Return the positions [N, 2], costs and clearances of every `stride`-th reachable cell."""
        rows, columns = np.array(np.nonzero(np.isfinite(self.costs_m[::stride, ::stride]))) * stride
        cells = rows, columns
        return self.grid.to_positions(*cells), self.costs_m[cells], self.clearance_m[cells]

    def is_reachable(self, point_xy: Point) -> bool:
        return bool(np.isfinite(self.costs_m[self.grid.to_indices(point_xy)]))

    def find_nearest_reachable(self, point_xy: Point) -> Array:
        positions = self.grid.to_positions(*self._cells.T)
        distances_m = np.linalg.norm(positions - point_xy, axis=1)
        is_reachable = np.isfinite(self.costs_m[tuple(self._cells.T)])
        return np.asarray(positions[np.where(is_reachable, distances_m, np.inf).argmin()])

    def plan_path(self, goal_xy: ArrayLike) -> Array:
        """Return the centres [N, 2] of the cells from the start to the reachable `goal_xy`."""
        nodes = [self._node[self.grid.to_indices(goal_xy)]]
        while self._previous[nodes[-1]] >= 0:
            nodes.append(self._previous[nodes[-1]])
        return self.grid.to_positions(*self._cells[nodes[::-1]].T)

    def truncate_at_hidden_floor(self, path: Array) -> Array:
        is_hidden = ~dilate_mask(self.grid.is_open, 2)[self.grid.to_indices(path)]
        is_hidden[: round(_ESCAPE_M / CELL_M)] = False
        if not is_hidden.any():
            return path
        return path[: is_hidden.argmax() - round(_HIDDEN_FLOOR_STANDOFF_M / CELL_M)]


def simplify_path(path: Array) -> list[Point]:
    """Return the ends of straight legs, no longer than _MAX_LEG_M, that follow `path`."""
    corners = cv2.approxPolyDP(path.astype(np.float32), CELL_M, closed=False)[:, 0].astype(float)
    legs = [
        np.linspace(start, end, int(np.linalg.norm(end - start) / _MAX_LEG_M) + 2)[1:]
        for start, end in pairwise(corners)
    ]
    return [(x, y) for x, y in np.vstack(legs or [corners]).tolist()]
