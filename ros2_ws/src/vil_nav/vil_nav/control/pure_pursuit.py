"""Pure pursuit, which turns on the spot when the path leads far off the heading."""

import math

import numpy as np

from vil_nav.control.collision_checker import MARGIN_PER_SPEED_S, OBSTACLE_MARGIN_M
from vil_nav.control.velocity import Velocity
from vil_nav.geometry import Array, Pose, path_length_m, wrap_angle
from vil_nav.robots.profile import BaseConfig

LOOKAHEAD_M = 0.35
MIN_LOOKAHEAD_M = 0.15
CRAWL_M_S = 0.07
_TURN_GAIN_PER_S = 2.5
# The robot turns on the spot when its heading is off by this much for each metre of lookahead.
_TURN_ON_SPOT_RAD_PER_M = 2.0


def find_nearest_index(path: Array, pose: Pose) -> int:
    return int(np.linalg.norm(path - pose.xy, axis=1).argmin())


def follow_path(path: Array, clearance_m: Array, pose: Pose, base: BaseConfig) -> Velocity:
    """Steer along a path that starts beside the robot, and slow so as to stop at its end.

    Where `clearance_m`, from each point to the nearest obstacle, is small, the robot is slower
    and cuts corners less.
    """
    distances_m = np.linalg.norm(path - pose.xy, axis=1)
    slack_m = np.maximum(clearance_m - base.radius_m - OBSTACLE_MARGIN_M, 0)
    least_slack_m = slack_m[distances_m < LOOKAHEAD_M].min(initial=math.inf)
    lookahead_m = min(max(2.5 * least_slack_m, MIN_LOOKAHEAD_M), LOOKAHEAD_M)
    beyond = np.flatnonzero(distances_m >= lookahead_m)
    ahead, left = pose.to_base(path[beyond[0] if len(beyond) else -1])
    error_rad = math.atan2(left, ahead)
    to_go_m = max(path_length_m(path), float(distances_m[-1]))
    # Braking at half the limit leaves room for latency.
    tight_m_s = np.maximum(0.5 * slack_m / MARGIN_PER_SPEED_S, CRAWL_M_S)
    squares = tight_m_s**2 + base.max_acceleration_m_s2 * np.maximum(distances_m - lookahead_m, 0)
    least_square = min(float(squares.min()), base.max_acceleration_m_s2 * to_go_m)
    speed_m_s = min(base.max_speed_m_s, math.sqrt(least_square))
    aligned = max(0.0, 1 - (error_rad / (_TURN_ON_SPOT_RAD_PER_M * lookahead_m)) ** 2)
    return Velocity(speed_m_s * aligned, turn_to(pose.yaw + error_rad, pose, base).turn_rad_s)


def turn_to(heading_rad: float, pose: Pose, base: BaseConfig) -> Velocity:
    error_rad = wrap_angle(heading_rad - pose.yaw)
    braking_rad_s = math.sqrt(base.max_turn_acceleration_rad_s2 * abs(error_rad))
    rate_rad_s = min(base.max_turn_rad_s, braking_rad_s, _TURN_GAIN_PER_S * abs(error_rad))
    return Velocity(0.0, math.copysign(rate_rad_s, error_rad))
