"""The only source of commands for a pan-tilt head. Without a head, requests complete at once."""

import math
from dataclasses import dataclass

import numpy as np

from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.context import StepContext
from vil_nav.perception.coverage import compute_fov_rad
from vil_nav.perception.panorama import SensorSpec
from vil_nav.status import NavigationFault, StatusReason


@dataclass(frozen=True)
class HeadCommand:
    """`pan_rad` is positive left, and `tilt_rad` positive up. `speed_rad_s` applies to the pan."""

    pan_rad: float
    tilt_rad: float
    speed_rad_s: float


class HeadController:
    def __init__(self, context: StepContext) -> None:
        self._context, self._profile = context, context.profile
        self._thresholds = context.thresholds.head
        head, fixed_tilt_deg = context.profile.head, context.profile.rig.tilt_deg
        self.has_head = head is not None
        self.pan_range_rad = np.radians(head.pan_range_deg if head else (0, 0))
        self._tilt_range_rad = np.radians(head.tilt_range_deg if head else [fixed_tilt_deg] * 2)
        self._max_speed_rad_s = math.radians(head.max_speed_deg_s) if head else math.inf
        self._command: HeadCommand | None = None

    @property
    def command(self) -> HeadCommand | None:
        return self._command

    @property
    def pan_rad(self) -> float:
        return float(self._context.sensor_buffer.head.newest[0]) if self.has_head else 0.0

    @property
    def is_at_target(self) -> bool:
        if not self._command:
            return True
        target_rad = self._command.pan_rad, self._command.tilt_rad
        errors_rad = self._context.sensor_buffer.head.newest - target_rad
        return bool(np.abs(errors_rad).max() < self._thresholds.target_tolerance_rad)

    @property
    def is_facing_path(self) -> bool:
        if not self.has_head:
            return True
        if self._is_tilting():
            return False
        pan_rad, tilt_rad = self._context.sensor_buffer.head.newest
        min_rad, max_rad = sorted((self.compute_driving_tilt_rad(), self.get_scan_tilt_rad()))
        is_forward = abs(pan_rad) < self._thresholds.forward_tolerance_rad
        return bool(is_forward and min_rad - 0.1 < tilt_rad < max_rad + 0.1)

    def face_path(self) -> None:
        """Face forward, at the tilt for obstacle detection."""
        self._set_target(0.0, self.compute_driving_tilt_rad())

    def look_ahead(self) -> None:
        """Face forward, at the tilt of a panorama."""
        self._set_target(0.0, self.get_scan_tilt_rad())

    def look_at_floor(self, pan_rad: float = 0.0) -> None:
        """Face the floor next to the base, at `pan_rad`."""
        self._set_target(pan_rad, self.compute_floor_tilt_rad())

    def pan_along_row(self, tilt_rad: float, pan_rad: float, speed_rad_s: float = math.inf) -> None:
        """Pan to `pan_rad` in a sweep's row at `tilt_rad`."""
        self._set_target(pan_rad, tilt_rad, speed_rad_s)

    def hold_position(self) -> None:
        """Stop a head that has not reached its target."""
        if not self.is_at_target:
            self._set_target(*self._context.sensor_buffer.head.newest.tolist())

    def release_head(self) -> None:
        """Send no command until the next request."""
        self._command = None

    def wait_until_settled(self) -> Behavior[None]:
        deadline_s = self._context.active_s + self._thresholds.settling_timeout_s
        while not self.is_at_target or self._is_tilting():
            if self._context.active_s > deadline_s:
                raise self.make_stuck_fault()
            yield ZERO_VELOCITY

    def make_stuck_fault(self) -> NavigationFault:
        assert self._profile.head
        return NavigationFault(
            StatusReason.HEAD_STUCK,
            "The head does not settle within "
            f"{math.degrees(self._thresholds.target_tolerance_rad):.0f} degrees of the target "
            f"sent on {self._profile.head.command_topic}.",
            "Free it, and check that its servos are on and that the driver accepts head commands "
            "in its current mode.",
        )

    def get_scan_tilt_rad(self) -> float:
        return self._clip_tilt_rad(math.radians(self._profile.rig.tilt_deg))

    def compute_driving_tilt_rad(self) -> float:
        distance_m = self._thresholds.top_visible_distance_m
        top_rad = math.atan2(self._profile.base.top_above_camera_m, distance_m)
        return self._clip_tilt_rad(min(top_rad - self._compute_vfov_rad() / 2, 0.0))

    def compute_floor_tilt_rad(self) -> float:
        """The tilt at which the view begins at the edge of the base."""
        extrinsics = self._context.sensor_buffer.correct_extrinsics(
            self._profile.compute_head_extrinsics(0.0, -math.pi / 4)
        )
        edge_distance_m = 0.8 * self._profile.base.radius_m - extrinsics.ahead_m
        edge_rad = -math.atan2(extrinsics.height_m, edge_distance_m)
        return self._clip_tilt_rad(edge_rad + self._compute_vfov_rad() / 2)

    def compute_row_tilts_rad(self, sensor_spec: SensorSpec) -> list[float]:
        """The tilts of the rows that cover the vertical field of view of `sensor_spec`."""
        required_rad = sensor_spec.narrowest_view_rad or sensor_spec.hfov_rad
        vfov_rad, max_uncovered_rad = self._compute_vfov_rad(), self._thresholds.max_uncovered_rad
        if not self.has_head or vfov_rad + max_uncovered_rad >= required_rad:
            return [self.get_scan_tilt_rad()]
        max_step_rad = vfov_rad - self._thresholds.target_tolerance_rad
        row_count = math.ceil((required_rad - max_uncovered_rad) / max_step_rad)
        step_rad = min((required_rad - vfov_rad) / (row_count - 1), max_step_rad)
        middle_rad = np.clip(self.get_scan_tilt_rad(), *sensor_spec.tilt_range_rad)
        tilts_rad = middle_rad + step_rad * (np.arange(row_count) - (row_count - 1) / 2)
        return sorted(set(map(self._clip_tilt_rad, tilts_rad)))

    def _set_target(self, pan_rad: float, tilt_rad: float, speed_rad_s: float = math.inf) -> None:
        if self.has_head:
            self._command = HeadCommand(pan_rad, tilt_rad, min(speed_rad_s, self._max_speed_rad_s))

    def _is_tilting(self) -> bool:
        sensor_buffer = self._context.sensor_buffer
        return sensor_buffer.is_tilting(sensor_buffer.mapped_stamp_s)

    def _compute_vfov_rad(self) -> float:
        return compute_fov_rad(*self._context.sensor_buffer.list_cameras()[0])[1]

    def _clip_tilt_rad(self, tilt_rad: float) -> float:
        return min(max(float(tilt_rad), self._tilt_range_rad[0]), self._tilt_range_rad[1])
