"""The topological map, waypoint selection, and the planner's map inputs."""

import math
from random import Random

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from vil_nav import Pose
from vil_nav.config.policy_config import LocalMapSize, PolicyConfig
from vil_nav.geometry import path_length_m
from vil_nav.perception.cameras import get_pixel_rays
from vil_nav.perception.frames import ORIGIN
from vil_nav.perception.panorama import SensorSpec
from vil_nav.policy.bev_map import lift_patches, pool_cell_features
from vil_nav.policy.position_features import describe_map
from vil_nav.policy.topomap import TopoMap
from vil_nav.policy.waypoints import Waypoints, pick_waypoints
from vil_sim.rendering.viewpoints import Viewpoint

LOCAL_MAP_CONFIG = PolicyConfig(local_map=LocalMapSize())


def build_random_map(seed, frame=ORIGIN):
    """A map of 25 random decisions, in an odometry frame that is placed at `frame`."""
    rng, topomap, pose = np.random.default_rng(seed), TopoMap(LOCAL_MAP_CONFIG), frame
    while True:
        topomap.add_node(pose, pose.to_odom(rng.uniform(-2, 2, (5, 2))), 13)
        if len(topomap.poses) == 25:
            return topomap
        ghost = topomap.ghosts[rng.integers(len(topomap.ghosts))]
        topomap.select_ghost(ghost)
        pose = Pose(*ghost.position[:2], frame.yaw + rng.uniform(-3, 3))


def test_waypoints_merge_into_ghosts_and_close_loops():
    topomap = TopoMap(PolicyConfig())
    topomap.add_node(Pose(0, 0, 0), np.array([[2, 0], [0, 2], [0.25, 0]]), 12)
    assert topomap.ghost_positions.tolist() == [[2, 0, 0], [0, 2, 0]]
    topomap.select_ghost(topomap.ghosts[0])
    topomap.add_node(Pose(2, 0, 0), np.array([[0.4, 2], [2, 2]]), 12)
    assert topomap.ghost_positions.tolist() == [[0.2, 2, 0], [2, 2, 0]]
    assert topomap.fronts == [0, 1]
    assert np.flatnonzero(topomap.build_pooling_matrix()[3]).tolist() == [1, 12]
    topomap.select_ghost(topomap.ghosts[1])
    topomap.add_node(Pose(2, 2, 0), np.zeros((0, 2)), 12)
    assert topomap.find_route(0) == [(2, 0), (0, 0)]
    topomap.add_node(Pose(1, 1, 0), np.array([[0.3, 0]]), 12)
    assert topomap.find_route(0) == [(0, 0)]


@pytest.mark.parametrize("seed", range(10))
def test_routes_are_the_shortest(seed):
    topomap = build_random_map(seed)
    positions, lengths_m = topomap.node_positions, np.zeros((25, 25))
    for a, b in topomap.edges:
        if max(a, b) < 25:
            lengths_m[a, b] = math.dist(positions[a], positions[b])
    assert topomap.route_m == pytest.approx(dijkstra(lengths_m, directed=False))
    for end in range(24):
        route = [topomap.poses[-1].xy, *topomap.find_route(end)]
        assert path_length_m(route) == pytest.approx(topomap.route_m[-1, end])
    assert topomap.build_pooling_matrix().sum(axis=1) == pytest.approx(1)


def test_coincident_nodes_have_routes():
    topomap = TopoMap(PolicyConfig())
    for _ in range(4):
        topomap.add_node(ORIGIN, np.array([[0.25, 0], [2, 0]]), 12)
        topomap.select_ghost(topomap.ghosts[0])
    assert all(set(topomap.find_route(end)) == {(0, 0)} for end in range(3))


@pytest.mark.parametrize("seed", range(5))
def test_the_planners_inputs_do_not_depend_on_the_odometry_frame(seed):
    expected, transformed = (
        describe_map(build_random_map(seed)),
        describe_map(build_random_map(seed, Pose(40, -7, 2.1))),
    )
    for key in expected:
        assert transformed[key] == pytest.approx(expected[key], abs=1e-4), key


def test_suppression_wraps_around_zero_bearing():
    heatmap = np.zeros((120, 12))
    heatmap[119, 7], heatmap[1, 7], heatmap[90, 3], heatmap[40, 3] = 0.4, 0.3, 0.299, 0.001
    waypoints = pick_waypoints(heatmap, PolicyConfig())
    expected = [[0, 1], [2 * math.cos(math.radians(3)), 2 * math.sin(math.radians(3))]]
    assert waypoints.compute_positions(ORIGIN) == pytest.approx(np.array(expected))
    assert waypoints.build_tokens()["view"].tolist() == [3, 0, 1, 2, *range(4, 12)]


def test_resampling_keeps_each_waypoint_in_its_view():
    heatmap = np.random.default_rng(0).random((120, 12))
    waypoints = Waypoints.from_cells(np.array([0, 4, 5, 64, 115, 119]), np.zeros(6, int))
    resampled = waypoints.resample_from(heatmap, Random(0))
    assert (resampled.build_tokens()["view"] == waypoints.build_tokens()["view"]).all()
    assert (resampled.rows != waypoints.rows).any()


@pytest.mark.parametrize("tilt_deg", [0, -25, 20])
def test_patches_are_lifted_with_the_true_tilt(tilt_deg):
    camera, sensor_spec = (
        Viewpoint(1.0, math.radians(tilt_deg)),
        SensorSpec(rgb_size_px=14, depth_size_px=14),
    )
    rays = get_pixel_rays(camera.make_camera(14)).reshape(-1, 3) @ camera.compute_rotations(
        0
    ).swapaxes(1, 2)
    floor_m = np.where(rays[..., 2] < -0.05, -1.0 / rays[..., 2], 0)
    points = lift_patches(
        floor_m.reshape(12, 14, 14), 14, camera.tilt_rad, sensor_spec, LOCAL_MAP_CONFIG
    )
    is_floor = floor_m.ravel() > 0
    expected = (rays * floor_m[..., None]).reshape(-1, 3)[is_floor, :2]
    assert points[is_floor] == pytest.approx(expected, abs=1e-3)
    assert np.isnan(points[~is_floor]).all()


def test_cells_average_their_patches():
    points = np.array([[2.1, 1.0], [1.9, 0.9], [9, 0], [np.nan, np.nan]])
    cells = pool_cell_features(points, np.array([[1.0], [3], [50], [70]]), LocalMapSize())
    assert cells.reshape(11, 11)[3, 4] == cells.sum() == 2
