"""The navigable floor of a scene: clearance, geodesic distances and sliding motion."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from vil_nav.errors import ConfigError
from vil_nav.geometry import Array, Point

AGENT_RADIUS_M = 0.18
AGENT_HEIGHT_M = 1.8
MAX_STEP_HEIGHT_M = 0.06
CELL_M = 0.05
MAX_FLOOR_AREA_M2 = 10_000
# Geodesics run on every second cell. With knight's moves they are at most 2.8% too long.
_PATH_STRIDE = 2
_NEIGHBOUR_OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1))
_SNAP_LIMIT_M = 1.0
_MIN_COMPONENT_M2 = 2.0
_PROBES_M = np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]]) * CELL_M / 2


def list_cell_centres(bounds: Array) -> tuple[Array, Point]:
    """The cells [rows, columns, 2] that cover a box, and their origin."""
    origin = np.floor(bounds[0, :2] / CELL_M) * CELL_M - 2 * CELL_M
    size_m = bounds[1, :2] - origin + 2 * CELL_M
    if size_m.prod() > MAX_FLOOR_AREA_M2:
        raise ConfigError(
            f"The scene is {size_m[0]:.0f} by {size_m[1]:.0f} m, which exceeds "
            f"{MAX_FLOOR_AREA_M2} m².",
            "Save it in metres, or crop it.",
        )
    row, column = np.indices([math.ceil(side_m / CELL_M) for side_m in size_m[::-1]])
    return (np.stack([column, row], axis=-1) + 0.5) * CELL_M + origin, tuple(origin.tolist())


def build_floor_map(
    bounds: Array, cast_depth_rays: Callable[[Array, Array], Array], top_m: float
) -> "FloorMap":
    """Probe a scene with rays: down to find the floor, and sideways to find thin walls."""
    cells, origin_xy = list_cell_centres(bounds)
    centres = cells.reshape(-1, 2)

    def probe_depths(points: Array, height_m: float, ray: tuple[float, float, float]) -> Array:
        starts = np.column_stack([points, np.full(len(points), height_m)])
        return cast_depth_rays(starts, np.broadcast_to(ray, starts.shape))

    below_m = probe_depths(centres, top_m, (0, 0, -1))
    free = np.abs(below_m - top_m) < MAX_STEP_HEIGHT_M
    for height_m in {
        min(probe_height_m, top_m - 0.02) for probe_height_m in (0.12, 0.4, 0.75, 1.2, 1.7)
    }:
        for x, y in ((CELL_M, 0.0), (0.0, CELL_M)):
            crossing = probe_depths(centres[free] - (x / 2, y / 2), height_m, (x, y, 0))
            free[free] = (crossing == 0) | (crossing > 1)
    components, _ = ndimage.label(free.reshape(cells.shape[:2]))
    # The inside of a wardrobe passes every probe.
    is_large = np.bincount(components.ravel()) * CELL_M**2 >= _MIN_COMPONENT_M2
    return FloorMap((components > 0) & is_large[components], origin_xy)


def _create_lattice_graph(passable: Array, spacing_m: float) -> sparse.csr_array:
    """The nodes are the true cells of `passable`, in row-major order."""
    index = np.cumsum(passable, dtype=np.int32).reshape(passable.shape) - 1
    index = np.pad(np.where(passable, index, -1), 2, constant_values=-1)
    row, column = np.nonzero(index >= 0)
    ends = np.stack(
        [
            index[row + row_offset, column + column_offset]
            for row_offset, column_offset in _NEIGHBOUR_OFFSETS
        ]
    )
    offset_index, start = np.nonzero(ends >= 0)
    edges = (start.astype(np.int32), ends[offset_index, start])
    length_m = np.hypot(*np.transpose(_NEIGHBOUR_OFFSETS)) * spacing_m
    return sparse.csr_array((length_m[offset_index], edges), shape=(len(row), len(row)))


@dataclass(frozen=True, eq=False)
class DistanceField:
    """Geodesic distances to one goal."""

    floor: "FloorMap"
    goal: Point
    node_distance_m: Array
    next_node: Array

    def get_distances_m(self, points: ArrayLike) -> Array:
        """Infinite where no path exists."""
        node, gap_m = self.floor.find_nearest_node(points)
        straight_m = np.linalg.norm(np.asarray(points) - self.goal, axis=-1)
        distance_m = np.maximum(self.node_distance_m[node], straight_m)
        return np.where(gap_m <= _SNAP_LIMIT_M, distance_m, np.inf)

    def find_path_from(self, start: Point) -> Array:
        """Return the shortest path [N, 2] from `start`, whose distance must be finite."""
        nodes = [int(self.floor.find_nearest_node(start)[0])]
        while (next_node := self.next_node[nodes[-1]]) >= 0:
            nodes.append(next_node)
        return np.vstack([start, self.floor.node_positions[nodes[1:-1]], self.goal])


class FloorMap:
    """`free[row, column]` is true where there is floor with nothing on it; rows run along y."""

    cell_m = CELL_M

    def __init__(self, free: Array, origin_xy: Point, goal_cache_size: int = 32) -> None:
        self.free = free
        self.origin_xy = origin_xy
        clearance_m = (ndimage.distance_transform_edt(free) - 0.5) * CELL_M
        self._clearance_m = np.maximum(clearance_m, 0).astype(np.float32)
        self.distances_to = lru_cache(goal_cache_size)(self._compute_distance_field)

    def _to_grid_coordinates(self, points: ArrayLike) -> Array:
        return np.moveaxis((np.asarray(points) - self.origin_xy) / CELL_M - 0.5, -1, 0)[::-1]

    def clearance_m(self, points: ArrayLike) -> Array:
        """The distance from each point [..., 2] to the nearest obstacle."""
        cells = self._to_grid_coordinates(points)
        values = ndimage.map_coordinates(self._clearance_m, cells.reshape(2, -1), order=1)
        return values.reshape(cells.shape[1:])

    @cached_property
    def _walkable(self) -> Array:
        return self._clearance_m[::_PATH_STRIDE, ::_PATH_STRIDE] >= AGENT_RADIUS_M

    @cached_property
    def node_positions(self) -> Array:
        """Every point [N, 2] of the path lattice on which the agent fits."""
        return (np.argwhere(self._walkable)[:, ::-1] * _PATH_STRIDE + 0.5) * CELL_M + self.origin_xy

    @cached_property
    def _nearest_nodes(self) -> Array:
        if not self._walkable.any():
            raise ConfigError(
                "The scene has no floor that a robot fits on.",
                "Save it in metres. Check up_axis and floor_height_m with `vil-nav plan`.",
            )
        index = np.cumsum(self._walkable, dtype=np.int32).reshape(self._walkable.shape) - 1
        _, nearest = ndimage.distance_transform_edt(~self._walkable, return_indices=True)
        return index[tuple(nearest)]

    def find_nearest_node(self, points: ArrayLike) -> tuple[Array, Array]:
        """The lattice node nearest each point, and how far away it is."""
        row, column = np.rint(self._to_grid_coordinates(points) / _PATH_STRIDE).astype(int)
        rows, columns = self._walkable.shape
        node = self._nearest_nodes[
            np.minimum(np.maximum(row, 0), rows - 1), np.minimum(np.maximum(column, 0), columns - 1)
        ]
        return node, np.linalg.norm(self.node_positions[node] - points, axis=-1)

    @cached_property
    def graph(self) -> sparse.csr_array:
        return _create_lattice_graph(self._walkable, CELL_M * _PATH_STRIDE)

    def compute_fine_distances_m(self, points: Array, goal: Point) -> Array:
        """Geodesics over every cell that `slide_step` can enter, which includes gaps that the path
        lattice lacks. Infinite where there is no path from a point [N, 2].
        """
        passable = self._clearance_m >= AGENT_RADIUS_M - CELL_M
        cells = np.argwhere(passable)
        gaps, nodes = KDTree(cells).query(self._to_grid_coordinates(np.vstack([goal, points])).T)
        graph = _create_lattice_graph(passable, CELL_M)
        distances_m = dijkstra(graph, directed=False, indices=int(nodes[0]))[nodes[1:]]
        distances_m = np.maximum(distances_m, np.linalg.norm(points - goal, axis=1))
        return np.where(gaps[1:] * CELL_M <= AGENT_RADIUS_M, distances_m, np.inf)

    def _compute_distance_field(self, goal: Point) -> DistanceField:
        node, gap_m = self.find_nearest_node(goal)
        distance_m, next_node = dijkstra(
            self.graph, directed=False, indices=int(node), return_predecessors=True
        )
        if gap_m > _SNAP_LIMIT_M:
            distance_m[:] = np.inf
        return DistanceField(self, goal, distance_m.astype(np.float32), next_node)

    def slide_step(self, start: Array, offset: Array, sliding: bool = True) -> Array:
        """Return the end of a move from `start` by `offset`, stopping or `sliding` at obstacles."""
        substeps = max(1, math.ceil(np.linalg.norm(offset) / CELL_M))
        line = start + np.arange(1, substeps + 1)[:, None] * offset / substeps
        if self.clearance_m(line).min() >= AGENT_RADIUS_M:
            return np.asarray(line[-1])
        position = start
        min_clearance_m = min(AGENT_RADIUS_M, float(self.clearance_m(start))) - 0.01
        for _ in range(substeps):
            candidate = position + offset / substeps
            clearance_m, *probe_clearances_m = self.clearance_m(candidate + _PROBES_M)
            if sliding and clearance_m < AGENT_RADIUS_M:
                gradient = np.subtract(probe_clearances_m[:2], probe_clearances_m[2:])
                candidate += (
                    gradient / (np.linalg.norm(gradient) + 1e-9) * (AGENT_RADIUS_M - clearance_m)
                )
            if self.clearance_m(candidate) < max(min_clearance_m, AGENT_RADIUS_M - CELL_M):
                break
            position = candidate
        return position
