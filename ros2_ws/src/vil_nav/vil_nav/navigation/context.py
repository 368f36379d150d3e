"""The inputs of the current step, which every component reads."""

import math

from vil_nav.config.navigation_thresholds import DEFAULT_THRESHOLDS, NavigationThresholds
from vil_nav.geometry import Point, Pose
from vil_nav.navigation.observation import CalibratingSensorBuffer, RobotObservation
from vil_nav.robots.profile import Profile

_ODOMETER_STEP_M = 0.05


class StepContext:
    """Behaviours span many steps, so they read each step's observation and time from here.

    `now_s` is on the clock of the sensors' stamps. `active_s` advances only while the robot may
    move, so that a pause does not count toward a timeout. `odometer_m` is the length of the
    path that the base has travelled.
    """

    def __init__(
        self, profile: Profile, thresholds: NavigationThresholds = DEFAULT_THRESHOLDS
    ) -> None:
        self.profile, self.thresholds = profile, thresholds
        self.now_s = self.step_s = self.active_s = self.odometer_m = 0.0
        self._odometer_xy: Point | None = None
        self._observation: RobotObservation | None = None

    @property
    def has_pose(self) -> bool:
        return self._observation is not None and self.sensor_buffer.has_pose

    @property
    def sensor_buffer(self) -> CalibratingSensorBuffer:
        assert self._observation, "begin_step has not been called."
        return self._observation.sensor_buffer

    @property
    def pose(self) -> Pose:
        return self.sensor_buffer.pose

    def begin_step(self, observation: RobotObservation, now_s: float) -> None:
        self.step_s = min(max(now_s - self.now_s, 0.0), self.thresholds.task.max_step_s)
        self._observation, self.now_s = observation, now_s
        if self.has_pose:
            step_m = math.dist(self._odometer_xy or self.pose.xy, self.pose.xy)
            # Shorter displacements accumulate, so that the jitter of a base at rest adds nothing.
            if self._odometer_xy is None or step_m > _ODOMETER_STEP_M:
                self._odometer_xy, self.odometer_m = self.pose.xy, self.odometer_m + step_m

    def advance_active_time(self) -> None:
        self.active_s += self.step_s
