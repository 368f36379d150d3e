"""What the safety monitor passes to the base, for each state of its inputs."""

import math
from dataclasses import replace

import numpy as np
import pytest

from vil_nav.control.safety_monitor import NAVIGATOR_TIMEOUT_S, SafetyMonitor, VelocityRequest
from vil_nav.control.velocity import ZERO_VELOCITY, Velocity
from vil_nav.geometry import Pose
from vil_nav.mapping.grid import CellState, Grid
from vil_nav.perception.frames import ORIGIN
from vil_nav.robots.registry import load_profile
from vil_nav.ros import safety_monitor_protocol

NOW_S, TIMEOUT_S = 100.0, 0.45
FORWARD = Velocity(0.2, 0.0)


def build_grid(state=CellState.FLOOR, x_m=(0, 0), y_m=(-2, 2)):
    """Open floor, with one rectangle of `state`."""
    grid = Grid(np.full((61, 61), CellState.FLOOR, np.uint8), (-1.5, -1.5))
    x, y = np.moveaxis(grid.to_centres(*np.indices(grid.cells.shape)).round(3), -1, 0)
    grid.cells[(x >= x_m[0]) & (x <= x_m[1]) & (y >= y_m[0]) & (y <= y_m[1])] = state
    return grid


def filter_velocity(
    velocity=FORWARD,
    grid=None,
    robot="turtlebot4",
    pose=ORIGIN,
    depth_age_s=0.1,
    odometry_age_s=0.1,
    request_age_s=0.0,
):
    """The request passes through the socket's encoding, as it does between the two processes."""
    monitor = SafetyMonitor(load_profile(robot).base, TIMEOUT_S)
    request = VelocityRequest(velocity, grid or build_grid(), NOW_S - depth_age_s)
    monitor.set_request(
        safety_monitor_protocol.decode_request(safety_monitor_protocol.encode_request(request)),
        steady_s=0.0,
    )
    if pose:
        monitor.set_odometry(NOW_S - odometry_age_s, pose)
    return monitor.compute_velocity(NOW_S, steady_s=request_age_s)


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({}, FORWARD),
        ({"depth_age_s": 0.44}, FORWARD),
        ({"depth_age_s": 0.46}, ZERO_VELOCITY),
        ({"depth_age_s": -0.46}, ZERO_VELOCITY),
        ({"depth_age_s": math.inf}, ZERO_VELOCITY),
        ({"depth_age_s": math.nan}, ZERO_VELOCITY),
        ({"odometry_age_s": 0.44}, FORWARD),
        ({"odometry_age_s": 0.46}, ZERO_VELOCITY),
        ({"odometry_age_s": -5.0}, ZERO_VELOCITY),
        ({"odometry_age_s": math.nan}, ZERO_VELOCITY),
        ({"pose": None}, ZERO_VELOCITY),
        ({"request_age_s": NAVIGATOR_TIMEOUT_S - 0.01}, FORWARD),
        ({"request_age_s": NAVIGATOR_TIMEOUT_S + 0.01}, ZERO_VELOCITY),
    ],
    ids=str,
)
def test_stale_input_or_a_hung_navigator_gives_zero(inputs, expected):
    assert filter_velocity(**inputs) == expected


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_a_velocity_that_is_not_finite_gives_zero(value):
    assert filter_velocity(Velocity(value, 0.1)) == ZERO_VELOCITY
    assert filter_velocity(Velocity(0.1, value)) == ZERO_VELOCITY


@pytest.mark.parametrize(
    ("requested", "expected"),
    [
        ((9.0, 0.0), (0.3, 0.0)),
        ((0.0, 9.0), (0.0, 1.6)),
        ((0.0, -9.0), (0.0, -1.6)),
        ((-0.2, 0.5), (0.0, 0.5)),
        ((0.3, 1.0), (0.306 - 0.233 / 2, 1.0)),
    ],
    ids=["speed", "left turn", "right turn", "reverse", "wheel speed"],
)
def test_velocity_is_limited_to_the_profile(requested, expected):
    velocity = filter_velocity(Velocity(*requested))
    assert (velocity.forward_m_s, velocity.turn_rad_s) == pytest.approx(expected)


def test_a_stop_request_or_none_at_all_gives_zero():
    monitor = SafetyMonitor(load_profile("turtlebot4").base, TIMEOUT_S)
    monitor.set_odometry(NOW_S, ORIGIN)
    assert monitor.compute_velocity(NOW_S, 0.0) == ZERO_VELOCITY
    monitor.set_request(VelocityRequest(FORWARD, build_grid(), NOW_S), 0.0)
    assert monitor.compute_velocity(NOW_S, 0.0) == FORWARD
    monitor.set_request(safety_monitor_protocol.decode_request(safety_monitor_protocol.STOP), 0.0)
    assert monitor.compute_velocity(NOW_S, 0.0) == ZERO_VELOCITY


@pytest.mark.parametrize(
    ("state", "distance_m", "expected_m_s"),
    [
        (CellState.OBSTACLE, 0.6, 0.2),
        (CellState.OBSTACLE, 0.3, 0.15),
        (CellState.OBSTACLE, 0.2, 0.0),
        (CellState.DROP, 0.3, 0.0),
        (CellState.NO_RETURN, 0.25, 0.0),
        (CellState.UNKNOWN, 0.2, 0.05),
        (CellState.LIKELY, 0.2, 0.05),
        (CellState.ASSUMED, 0.2, 0.2),
    ],
)
def test_speed_is_limited_by_the_distance_to_a_hazard(state, distance_m, expected_m_s):
    velocity = filter_velocity(grid=build_grid(state, (distance_m, 2)))
    assert velocity.forward_m_s == pytest.approx(expected_m_s)


def test_the_monitor_checks_from_its_own_pose():
    grid = build_grid(CellState.OBSTACLE, (0.6, 2))
    assert filter_velocity(grid=grid, pose=Pose(0.4, 0, 0)) == ZERO_VELOCITY
    assert filter_velocity(grid=grid, pose=Pose(0.4, 0, math.pi)) == FORWARD


def test_a_pose_beyond_the_grid_gives_zero():
    assert filter_velocity(pose=Pose(1.4, 0, 0)) == ZERO_VELOCITY
    assert filter_velocity(pose=Pose(30, 0, 0)) == ZERO_VELOCITY


def test_a_tail_may_swing_away_from_a_wall_but_not_into_it():
    wall = build_grid(CellState.OBSTACLE, (-2, -0.15), (0.2, 0.3))
    assert filter_velocity(Velocity(0, 0.5), wall, "stretch") == Velocity(0, 0.5)
    assert filter_velocity(Velocity(0, -0.5), wall, "stretch") == ZERO_VELOCITY


def test_obstacles_keep_their_precision_far_from_the_origin():
    origin_xy = (5e5 - 1.5, -4e6 - 1.5)
    grid = replace(
        build_grid(), origin_xy=origin_xy, measured_obstacles=np.array([[5e5 + 0.213, -4e6, 0]])
    )
    decoded = safety_monitor_protocol.decode_request(
        safety_monitor_protocol.encode_request(VelocityRequest(FORWARD, grid, NOW_S))
    )
    assert decoded.grid.obstacles == pytest.approx(grid.obstacles, abs=1e-5, rel=0)
