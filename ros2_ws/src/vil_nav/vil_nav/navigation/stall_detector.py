"""Detects a base that does not move when commanded, and frozen odometry."""

import math

from vil_nav.config.navigation_thresholds import DEFAULT_THRESHOLDS, StallThresholds
from vil_nav.control.safety_monitor import NAVIGATOR_TIMEOUT_S
from vil_nav.control.velocity import ZERO_VELOCITY, Velocity
from vil_nav.geometry import Pose, wrap_angle
from vil_nav.robots.profile import BaseConfig
from vil_nav.sensors.staleness import CPU_REMEDY
from vil_nav.status import NavigationFault, StatusReason


class StallDetector:
    def __init__(
        self, base: BaseConfig, thresholds: StallThresholds = DEFAULT_THRESHOLDS.stall
    ) -> None:
        self._base, self._thresholds = base, thresholds
        self._previous_sample: tuple[float | None, Pose] | None = None
        self._is_in_motion = False
        # The commanded travel since the pose last changed at all.
        self._frozen_m = 0.0
        # The last pose after travel of `min_travel_m`, and totals since then.
        self._reference_pose: Pose | None = None
        self._commanded_m = self._commanded_s = self._interrupted_s = self._longest_gap_s = 0.0

    def check_motion(
        self, stamp_s: float | None, pose: Pose, command: Velocity, step_s: float
    ) -> None:
        """Raise a NavigationFault if the odometry's `pose` at `stamp_s` ignores the commands."""
        thresholds, reference = self._thresholds, self._reference_pose
        step_m = (command.forward_m_s + thresholds.lever_arm_m * abs(command.turn_rad_s)) * step_s
        if reference is None or self._measure_travel_m(reference, pose) > thresholds.min_travel_m:
            self._reference_pose, self._commanded_m = pose, 0.0
            self._commanded_s = self._interrupted_s = self._longest_gap_s = 0.0
        self._commanded_m += step_m

        previous_s, previous_pose = self._previous_sample or (None, pose)
        self._previous_sample = (stamp_s, pose)
        if command == ZERO_VELOCITY or pose != previous_pose:
            self._frozen_m, self._is_in_motion = 0.0, command != ZERO_VELOCITY
        gap_s = 0.0 if stamp_s is None or previous_s is None else stamp_s - previous_s
        if gap_s > NAVIGATOR_TIMEOUT_S:  # The safety monitor has stopped the base meanwhile.
            self._is_in_motion = False
            self._interrupted_s += gap_s
            self._longest_gap_s = max(self._longest_gap_s, gap_s)
        elif command != ZERO_VELOCITY:
            self._commanded_s += gap_s
        limit_m = (
            thresholds.frozen_in_motion_m if self._is_in_motion else thresholds.frozen_from_rest_m
        )
        is_frozen = stamp_s != previous_s and self._frozen_m > limit_m
        self._frozen_m += step_m
        if is_frozen or self._commanded_m > thresholds.max_commanded_m:
            raise self._make_stall_fault()

    def _make_stall_fault(self) -> NavigationFault:
        message = (
            f"The base is commanded on {self._base.velocity_topic}, but "
            f"{self._base.odometry_topic} shows no motion."
        )
        if self._interrupted_s > self._commanded_s:
            return NavigationFault(
                StatusReason.STUCK,
                f"{message} The commands paused for up to {self._longest_gap_s:.2f} s at a time, "
                f"and the base stops after {NAVIGATOR_TIMEOUT_S:g} s: the CPU is overloaded, or "
                "sensor data is late.",
                f"{CPU_REMEDY} `vil-nav doctor` measures the load and the sensors' delays.",
            )
        remedy = "Free the wheels, release any emergency stop, and check the driver's mode."
        return NavigationFault(StatusReason.STUCK, message, remedy)

    def _measure_travel_m(self, start: Pose, end: Pose) -> float:
        turned_rad = abs(float(wrap_angle(end.yaw - start.yaw)))
        return math.dist(start.xy, end.xy) + self._thresholds.lever_arm_m * turned_rad
