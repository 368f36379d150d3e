"""Timers that detect a blocked base, and one that moves without approaching its goal."""

import math

from vil_nav.geometry import Pose, wrap_angle
from vil_nav.navigation.context import StepContext


class MotionTimer:
    """Measures the active time since the base last moved."""

    def __init__(self, context: StepContext) -> None:
        self._context, self._thresholds = context, context.thresholds.following
        self._reference_pose: Pose | None = None
        self.restart_timer()

    @property
    def elapsed_s(self) -> float:
        return self._context.active_s - self._start_s

    def restart_timer(self) -> None:
        self._start_s = self._context.active_s

    def record_pose(self, pose: Pose, is_obstructed: bool) -> None:
        """A rotation counts as motion only if the base is not obstructed."""
        if reference := self._reference_pose:
            turned_rad = abs(wrap_angle(pose.yaw - reference.yaw))
            has_turned = turned_rad > self._thresholds.min_motion_rad and not is_obstructed
            if not has_turned and math.dist(pose.xy, reference.xy) <= self._thresholds.min_motion_m:
                return
        self._reference_pose = pose
        self.restart_timer()


class ApproachTimer:
    """Measures the active time since the remaining distance to one goal last decreased."""

    def __init__(self, context: StepContext) -> None:
        self._context = context
        self._min_distance_m, self._start_s = math.inf, context.active_s

    @property
    def elapsed_s(self) -> float:
        return self._context.active_s - self._start_s

    def record_distance(self, distance_m: float) -> None:
        if distance_m < self._min_distance_m - self._context.thresholds.following.min_progress_m:
            self._min_distance_m, self._start_s = distance_m, self._context.active_s
