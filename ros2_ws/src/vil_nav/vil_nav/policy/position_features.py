"""The map's geometry as the planner's inputs."""

import numpy as np

from vil_nav.geometry import Array
from vil_nav.policy.bev_map import describe_cells
from vil_nav.policy.etpnav_compatibility import compute_published_angles
from vil_nav.policy.topomap import TopoMap

_STEP_SCALE = 10.0
_PROXIMITY_SCALE_M = 3.0


def describe_map(topomap: TopoMap) -> dict[str, Array]:
    """`step_id` [N], `position` [N, features] and `pair_distance` [N, N]; row 0 is STOP."""
    config, node_count, current_pose = topomap.config, len(topomap.poses), topomap.poses[-1]
    positions = np.vstack([topomap.node_positions, topomap.ghost_positions])
    anchors = np.array([*range(node_count), *topomap.fronts])
    is_ghost = np.arange(len(positions)) >= node_count
    anchor_distance_m = np.linalg.norm(positions - positions[anchors], axis=1)
    pair_distance_m = np.zeros((1 + len(positions), 1 + len(positions)), np.float32)
    pair_distance_m[1:, 1:] = (
        topomap.route_m[anchors[:, None], anchors] + anchor_distance_m[:, None] + anchor_distance_m
    )
    np.fill_diagonal(pair_distance_m, 0)

    offsets = positions - positions[node_count - 1]
    distance_m = np.linalg.norm(offsets, axis=1)
    if config.published:
        clockwise_rad, elevation_rad = compute_published_angles(
            offsets, distance_m, current_pose.yaw
        )
    else:
        clockwise_rad = _compute_clockwise_bearing_rad(offsets, current_pose.yaw)
        elevation_rad = np.arcsin((offsets[:, 2] / np.maximum(distance_m, 1e-8)).clip(-1, 1))
    scale_m = config.distance_scale_m
    features = np.zeros((1 + len(positions), config.position_features), np.float32)
    features[0, [1, 3]] = 1
    features.T[:7, 1:] = (
        *(np.sin(clockwise_rad), np.cos(clockwise_rad)),
        *(np.sin(elevation_rad), np.cos(elevation_rad)),
        distance_m / scale_m,
        pair_distance_m[node_count, 1:] / scale_m,
        (topomap.route_edges[-1, anchors] + 1 + is_ghost) / _STEP_SCALE,
    )
    if not config.published:
        history_features = _compute_history_features(topomap, positions, is_ghost, distance_m)
        features.T[7:, 1:] = history_features + (
            _compute_route_features(topomap, positions) if config.route_features else []
        )
        features[0, 7:] = features[node_count, 7:]
    step_id = np.zeros(len(features), np.int64)
    step_id[1 : 1 + node_count] = np.arange(1, 1 + node_count)
    inputs: dict[str, Array] = {
        "step_id": step_id,
        "position": features,
        "pair_distance": pair_distance_m / scale_m,
    }
    return inputs | (describe_cells(topomap, features[1]) if config.local_map else {})


def _compute_history_features(
    topomap: TopoMap, positions: Array, is_ghost: Array, distance_m: Array
) -> list[Array]:
    """Return each position's features relative to its parent node and to the start."""
    node_count = len(topomap.poses)
    origins = np.array(topomap.parents + topomap.fronts)
    yaws_rad = np.array([pose.yaw for pose in topomap.poses])
    turn_rad = _compute_clockwise_bearing_rad(positions - positions[origins], yaws_rad[origins])
    start_offsets = positions - positions[0]
    start_bearing_rad = _compute_clockwise_bearing_rad(start_offsets, yaws_rad[0])
    last_observer = np.array(
        [*range(node_count), *(ghost.observed_from[-1] for ghost in topomap.ghosts)]
    )
    nearest_node_m = np.linalg.norm(positions[:, None] - positions[:node_count], axis=-1).min(
        axis=1
    )
    return [
        *(np.sin(turn_rad), np.cos(turn_rad), np.sin(start_bearing_rad), np.cos(start_bearing_rad)),
        np.linalg.norm(start_offsets, axis=1) / topomap.config.distance_scale_m,
        last_observer == node_count - 1,
        (node_count - 1 - last_observer) / _STEP_SCALE,
        nearest_node_m / _PROXIMITY_SCALE_M,
        np.minimum(distance_m / _PROXIMITY_SCALE_M, 1),
        is_ghost,
    ]


def _compute_route_features(topomap: TopoMap, positions: Array) -> list[Array]:
    """Return whether the current node first observed each position, and its route length.

    A described route rarely leads to a position that was reachable from an earlier node.
    """
    node_count = len(topomap.poses)
    first_observer = np.array(
        [*range(node_count), *(ghost.observed_from[0] for ghost in topomap.ghosts)]
    )
    route_length_m = topomap.route_m[0, first_observer] + np.linalg.norm(
        positions - positions[first_observer], axis=1
    )
    return [first_observer == node_count - 1, route_length_m / topomap.config.distance_scale_m]


def _compute_clockwise_bearing_rad(offsets: Array, yaw_rad: float | Array) -> Array:
    """The bearing of a zero offset is zero, so that it is independent of the odometry frame."""
    is_nonzero = np.hypot(offsets[:, 0], offsets[:, 1]) > 1e-6
    return np.asarray((yaw_rad - np.arctan2(offsets[:, 1], offsets[:, 0])) * is_nonzero)
