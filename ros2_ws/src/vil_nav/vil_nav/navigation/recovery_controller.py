"""Executes a recovery manoeuvre: a turn and a straight move, after which the path is clear."""

import math

from vil_nav.control.collision_checker import compute_required_grid_radius_m
from vil_nav.control.pure_pursuit import CRAWL_M_S, turn_to
from vil_nav.control.recovery import MAX_DISTANCE_M, plan_manoeuvre
from vil_nav.control.velocity import Velocity
from vil_nav.geometry import Array, Pose, wrap_angle
from vil_nav.navigation.obstacle_mapper import ObstacleMapper
from vil_nav.robots.profile import BaseConfig

_DISTANCE_TOLERANCE_M, _HEADING_TOLERANCE_RAD = 0.02, 0.05
# Less than half a turn, so that `turn_to` keeps the direction of a longer one.
_MAX_LEAD_RAD = 2.0


class RecoveryController:
    def __init__(self, base: BaseConfig, start: Pose, turn_rad: float, distance_m: float) -> None:
        self._base, self._start, self._distance_m = base, start, distance_m
        self._heading_rad, self._remaining_rad = start.yaw + turn_rad, turn_rad
        self._previous_yaw_rad = start.yaw

    @classmethod
    def plan_recovery(
        cls, obstacle_mapper: ObstacleMapper, base: BaseConfig, start: Pose, path: Array
    ) -> "RecoveryController | None":
        """Return None if no manoeuvre from `start` leads back to `path`."""
        radius_m = MAX_DISTANCE_M + compute_required_grid_radius_m(base)
        manoeuvre = plan_manoeuvre(obstacle_mapper.copy_grid(start.xy, radius_m), start, base, path)
        if manoeuvre is None:
            return None
        return cls(base, start, manoeuvre.turn_rad, manoeuvre.distance_m)

    def compute_velocity(self, pose: Pose) -> Velocity | None:
        """Return None once the manoeuvre is complete."""
        self._remaining_rad -= wrap_angle(pose.yaw - self._previous_yaw_rad)
        self._previous_yaw_rad = pose.yaw
        remaining_m = self._distance_m - math.dist(self._start.xy, pose.xy)
        if remaining_m < _DISTANCE_TOLERANCE_M:
            return None
        target_rad = self._heading_rad
        if abs(self._remaining_rad) >= _MAX_LEAD_RAD:
            target_rad = pose.yaw + math.copysign(_MAX_LEAD_RAD, self._remaining_rad)
        speed_m_s = min(2 * CRAWL_M_S, math.sqrt(self._base.max_acceleration_m_s2 * remaining_m))
        is_aligned = abs(self._remaining_rad) < _HEADING_TOLERANCE_RAD
        return Velocity(speed_m_s * is_aligned, turn_to(target_rad, pose, self._base).turn_rad_s)
