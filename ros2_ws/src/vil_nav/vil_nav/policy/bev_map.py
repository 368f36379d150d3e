"""BEVBert's metric map: the current panorama's patch features on a robot-centred grid."""

import numpy as np
from scipy import sparse

from vil_nav.config.policy_config import LocalMapSize, PolicyConfig
from vil_nav.geometry import Array, compute_camera_rotation
from vil_nav.perception.cameras import Pinhole, get_pixel_rays
from vil_nav.perception.panorama import VIEW_COUNT, VIEW_STEP_RAD, SensorSpec
from vil_nav.policy.etpnav_compatibility import convert_to_published_depth
from vil_nav.policy.topomap import TopoMap

# The first node's 7 position features, then the cell's direction and distance.
POSITION_FEATURES = 10
_MAX_HEIGHT_ABOVE_CAMERA_M = 0.5


def lift_patches(
    depth_m: Array,
    patches_per_side: int,
    tilt_rad: float,
    sensor_spec: SensorSpec,
    config: PolicyConfig,
) -> Array:
    """Return the position [views * patches_per_side**2, 2] of each patch in the base frame.

    It is NaN for a patch without depth, or one that is too high above the camera.
    """
    depth_m, size_px = depth_m[:: sensor_spec.rgb_view_stride], depth_m.shape[1]
    edges, pixel = np.arange(patches_per_side + 1) * size_px / patches_per_side, np.arange(size_px)
    patch_membership = (pixel >= np.floor(edges[:-1, None])) & (pixel < np.ceil(edges[1:, None]))
    is_valid, hfov_rad = (depth_m > 0).astype(float), sensor_spec.hfov_rad
    if config.published:
        depth_m, tilt_rad, hfov_rad = convert_to_published_depth(depth_m, sensor_spec.depth_range_m)
        is_valid[:] = 1
    sums_m, counts = (
        patch_membership @ values.astype(float) @ patch_membership.T
        for values in (depth_m, is_valid)
    )
    patch_m = sums_m / np.maximum(counts, 1)
    yaws_rad = VIEW_STEP_RAD * np.arange(0, VIEW_COUNT, sensor_spec.rgb_view_stride)
    rotations = np.array([compute_camera_rotation(yaw, tilt_rad).T for yaw in yaws_rad])
    rays = (
        get_pixel_rays(Pinhole.from_hfov(patches_per_side, patches_per_side, hfov_rad)).reshape(
            -1, 3
        )
        @ rotations
    )
    points = rays.reshape(-1, 3) * patch_m.reshape(-1, 1)
    points[(patch_m.ravel() == 0) | (points[:, 2] > _MAX_HEIGHT_ABOVE_CAMERA_M)] = np.nan
    return np.asarray(points[:, :2], np.float32)


def _compute_cell_coordinates(points: Array, size: LocalMapSize) -> Array:
    return np.rint(size.cells // 2 - points / size.cell_m)


def pool_cell_features(points: Array, patches: Array, size: LocalMapSize) -> Array:
    """Return the mean [cells * cells, F] of `patches` [P, F] in each cell; zero if it is empty."""
    coordinates = _compute_cell_coordinates(points, size)
    (inside_indices,) = np.nonzero(((coordinates >= 0) & (coordinates < size.cells)).all(axis=1))
    cell_indices = (coordinates[inside_indices] @ (size.cells, 1)).astype(int)
    weights = (1 / np.bincount(cell_indices)[cell_indices]).astype(np.float32)
    pooling = sparse.csr_array(
        (weights, (cell_indices, inside_indices)), shape=(size.cells**2, len(points))
    )
    return np.asarray(pooling @ patches.astype(np.float32, copy=False))


def describe_cells(topomap: TopoMap, first_node_position: Array) -> dict[str, Array]:
    """The cells as the planner's inputs. `local_votes` [N, cells] sums their scores per token."""
    size, node_count = topomap.config.local_map, len(topomap.poses)
    assert size is not None
    centre, cell_count = size.cells // 2, size.cells**2

    def find_cell_indices(positions: Array) -> Array:
        coordinates = _compute_cell_coordinates(topomap.poses[-1].to_base(positions[:, :2]), size)
        return np.asarray(coordinates.clip(0, size.cells - 1) @ (size.cells, 1), int)

    neighbour_cells = find_cell_indices(
        topomap.node_positions[topomap.list_neighbours(node_count - 1)]
    )
    (visible_indices,) = np.nonzero(
        [ghost.observed_from[-1] == node_count - 1 for ghost in topomap.ghosts]
    )
    visible_cells = find_cell_indices(topomap.ghost_positions[visible_indices])
    navigable = np.zeros(cell_count, np.int64)
    navigable[[cell_count // 2, *neighbour_cells, *visible_cells]] = 1
    votes = np.zeros((1 + node_count + len(topomap.ghosts), cell_count), np.float32)
    votes[0, cell_count // 2] = 1
    # The route to a ghost that is not visible from this node starts with a neighbour.
    votes[1 + node_count :] = np.bincount(neighbour_cells, minlength=cell_count)
    votes[1 + node_count + visible_indices] = visible_cells[:, None] == np.arange(cell_count)

    row, column = np.divmod(np.arange(cell_count), size.cells)
    radius = np.hypot(column - centre, centre - row)
    position = np.empty((cell_count, POSITION_FEATURES), np.float32)
    position[:, :7] = first_node_position[:7]
    position[:, 7:9] = np.column_stack([column - centre, centre - row]) / radius.clip(1)[:, None]
    position[:, 9] = radius / (size.cells / 2)
    return {"local_position": position, "local_navigable": navigable, "local_votes": votes}
