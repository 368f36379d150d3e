"""The regions that an instruction asks the robot to avoid."""

import numpy as np
from scipy import ndimage

from vil_nav.control.grid_planner import compute_distances_m
from vil_nav.geometry import Array
from vil_nav.mapping.exploration_map import ExplorationMap
from vil_nav.mapping.grid import CELL_M

# Half the width of the widest door. A room's core is further than this from its walls.
_DOOR_RADIUS_M = 0.6
_ROOM_RADIUS_M, _OBJECT_RADIUS_M = 4.0, 0.9
_DOORWAY_STANDOFF_M, _DOORWAY_SPACING_M = 0.15, 0.6


def find_room_cells(grid: ExplorationMap, point_xy: Array, viewpoint_xy: Array) -> Array:
    """Return the mask of the room that contains `point_xy`, which was seen from `viewpoint_xy`."""
    cores, _ = ndimage.label(grid.is_seen & (compute_distances_m(grid.is_wall) > _DOOR_RADIUS_M))
    # Furniture stands against a wall, so its room is the first core on the line of sight.
    sight = viewpoint_xy - point_xy
    steps_m = np.arange(0, min(2.5 * _DOOR_RADIUS_M, np.linalg.norm(sight)) + CELL_M, CELL_M)
    labels = cores[grid.to_indices(point_xy + np.outer(steps_m, sight) / np.linalg.norm(sight))]
    if not labels.any():
        return find_object_cells(grid, point_xy)
    core = (cores == labels[labels > 0][0]) & (_measure_from(grid, point_xy) < _ROOM_RADIUS_M)
    return np.asarray(compute_distances_m(core) <= _DOOR_RADIUS_M - 2 * CELL_M)


def find_object_cells(grid: ExplorationMap, point_xy: Array) -> Array:
    return np.asarray(_measure_from(grid, point_xy) < _OBJECT_RADIUS_M)


def truncate_at_doorway(grid: ExplorationMap, path: Array, visited_xy: Array) -> Array:
    """End `path` before its first unvisited doorway, from which the next room can be recognised."""
    if len(path) < 2:
        return path
    clearance_m = compute_distances_m(grid.is_wall)[grid.to_indices(path)]
    window = round(2 * _DOOR_RADIUS_M / CELL_M)
    is_narrowest = clearance_m == ndimage.minimum_filter1d(clearance_m, window)
    spacings_m = np.linalg.norm(path[:, None] - visited_xy, axis=-1).min(axis=1)
    is_doorway = is_narrowest & (clearance_m < _DOOR_RADIUS_M) & (spacings_m > _DOORWAY_SPACING_M)
    if not is_doorway.any():
        return path
    return path[: max(is_doorway.argmax() - round(_DOORWAY_STANDOFF_M / CELL_M), 1)]


def _measure_from(grid: ExplorationMap, point_xy: Array) -> Array:
    is_point = np.zeros(grid.is_seen.shape, bool)
    is_point[grid.to_indices(point_xy)] = True
    return compute_distances_m(is_point)
