"""The last filter on velocity. It passes a request only if all its inputs are fresh."""

import math
from dataclasses import dataclass

from vil_nav.control.collision_checker import compute_safe_velocity, is_within_grid
from vil_nav.control.velocity import ZERO_VELOCITY, Velocity, limit_velocity
from vil_nav.geometry import Pose
from vil_nav.mapping.grid import Grid
from vil_nav.robots.profile import BaseConfig

NAVIGATOR_TIMEOUT_S = 0.3


@dataclass(frozen=True, eq=False)
class VelocityRequest:
    """A velocity, the local grid, and the stamp of the oldest depth in that grid."""

    velocity: Velocity
    grid: Grid
    sensed_s: float


class SafetyMonitor:
    """`now_s` is the clock of the stamps. `steady_s` is monotonic."""

    def __init__(self, base: BaseConfig, sensor_timeout_s: float) -> None:
        self._base, self._timeout_s = base, sensor_timeout_s
        self._request: VelocityRequest | None = None
        self._pose: Pose | None = None
        self._requested_s = self._pose_s = -math.inf

    def set_request(self, request: VelocityRequest | None, steady_s: float) -> None:
        self._request, self._requested_s = request, steady_s

    def set_odometry(self, stamp_s: float, pose: Pose) -> None:
        self._pose, self._pose_s = pose, stamp_s

    def compute_velocity(self, now_s: float, steady_s: float) -> Velocity:
        request, pose = self._request, self._pose
        if not (request and pose) or steady_s - self._requested_s > NAVIGATOR_TIMEOUT_S:
            return ZERO_VELOCITY
        ages_s = (now_s - request.sensed_s, now_s - self._pose_s)
        requested = request.velocity
        is_finite = math.isfinite(requested.forward_m_s + requested.turn_rad_s)
        if not (is_finite and all(abs(age_s) <= self._timeout_s for age_s in ages_s)):
            return ZERO_VELOCITY
        if not is_within_grid(pose, request.grid, self._base):
            return ZERO_VELOCITY
        limited = limit_velocity(requested, requested, self._base, math.inf)
        return compute_safe_velocity(limited, pose, request.grid, self._base)
