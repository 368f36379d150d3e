"""A continuous sweep of the head and the base that covers the full circle with keyframes."""

import math

import numpy as np

from vil_nav.control.velocity import Velocity
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.context import StepContext
from vil_nav.navigation.head_controller import HeadController
from vil_nav.navigation.keyframes import KeyframeBuffer, TiltRowKeyframes
from vil_nav.perception.coverage import compute_fov_rad
from vil_nav.sensors.sensor_buffer import PAIRING_TOLERANCE_S
from vil_nav.status import NavigationFault, StatusReason


class PanoramaScanner:
    def __init__(
        self, context: StepContext, head_controller: HeadController, keyframes: KeyframeBuffer
    ) -> None:
        self._context, self._head_controller, self._keyframes = context, head_controller, keyframes
        self._thresholds = context.thresholds.scan

    @property
    def head_covers_full_circle(self) -> bool:
        hfov_rad, _ = compute_fov_rad(*self._context.sensor_buffer.list_cameras()[0])
        span_rad = np.ptp(self._head_controller.pan_range_rad) + hfov_rad
        return bool(span_rad >= self._thresholds.full_circle_rad)

    def sweep_rows(self, with_base: bool) -> Behavior[None]:
        """Complete every row of the keyframes. The base turns only `with_base`."""
        self._keyframes.prune_frames()
        for tilt_rad in self._keyframes.row_tilts_rad:
            yield from self._sweep_row(tilt_rad, self._keyframes.get_row(tilt_rad), with_base)

    def sweep_floor(self) -> Behavior[None]:
        """Observe the near floor. The base turns only if the head cannot cover the circle."""
        tilt_rad = self._head_controller.compute_floor_tilt_rad()
        yield from self._sweep_row(tilt_rad, TiltRowKeyframes(), not self.head_covers_full_circle)

    def _sweep_row(self, tilt_rad: float, row: TiltRowKeyframes, with_base: bool) -> Behavior[None]:
        context, head, thresholds = self._context, self._head_controller, self._thresholds
        if row.covered_mask.all():
            return
        right_rad, left_rad = head.pan_range_rad.tolist()
        pan_rad = min(max(head.pan_rad, right_rad), left_rad)
        sign = 1 if left_rad - pan_rad >= pan_rad - right_rad else -1
        start_rad, end_rad = (right_rad, left_rad)[::sign]
        head.pan_along_row(tilt_rad, pan_rad if with_base else start_rad)
        yield from head.wait_until_settled()
        self._keyframes.collect_frames({tilt_rad: row})

        sweep_rad_s = math.radians(context.profile.rig.sweep_deg_s)
        uncovered_rad = math.tau * (1 - min(row.covered_mask.mean(), 0.15))
        head_rad = abs(end_rad - head.pan_rad)
        base_rad = max(uncovered_rad - head_rad, 0.0) * with_base
        # Head and base finish together, and the camera turns no faster than `sweep_rad_s`.
        base_duration_s = base_rad / context.profile.base.max_turn_rad_s
        duration_s = max((head_rad + base_rad) / sweep_rad_s, base_duration_s, 0.1)
        head.pan_along_row(tilt_rad, end_rad, max(head_rad / duration_s, 0.1))
        covered_count, last_gain_s, head_arrival_s = 0, context.active_s, math.inf
        yaw_rad, last_turn_s, has_reversed = context.pose.yaw, context.active_s, False
        while not (covered_mask := row.covered_mask).all():
            now_s, coverage = context.active_s, covered_mask.mean()
            if covered_mask.sum() > covered_count:
                covered_count, last_gain_s = covered_mask.sum(), now_s
            if head.is_at_target:
                head_arrival_s = min(head_arrival_s, now_s)
            if not with_base and covered_count and now_s > head_arrival_s + 0.5:
                return
            if abs(context.pose.yaw - yaw_rad) > thresholds.min_turn_rad:
                yaw_rad, last_turn_s = context.pose.yaw, now_s
            is_blocked = now_s - max(last_turn_s, head_arrival_s) > thresholds.blocked_timeout_s
            is_sufficient = coverage >= thresholds.full_coverage
            has_timed_out = now_s - last_gain_s > thresholds.coverage_timeout_s
            if is_blocked and with_base and not is_sufficient and not has_reversed:
                # A tail that is blocked in one direction may have clearance in the other.
                sign, has_reversed, head_arrival_s = -sign, True, math.inf
                last_turn_s = last_gain_s = now_s
                head.pan_along_row(tilt_rad, start_rad, sweep_rad_s)
            elif (is_blocked and is_sufficient) or has_timed_out:
                self._check_partial_sweep(coverage)
                return
            turn_rad_s = sweep_rad_s if head.is_at_target else base_rad / duration_s
            yield Velocity(0.0, sign * turn_rad_s * with_base)
            self._keyframes.collect_frames({tilt_rad: row})

    def _check_partial_sweep(self, coverage: float) -> None:
        """A tail beside a wall can block the turn, so `min_coverage` of the circle suffices."""
        if not coverage:
            raise make_pairing_fault()
        if not self._head_controller.is_at_target:
            raise self._head_controller.make_stuck_fault()
        if coverage < self._thresholds.min_coverage:
            raise NavigationFault(
                StatusReason.BOXED_IN,
                f"The robot cannot turn far enough: the sweep covers {coverage:.0%} of the circle, "
                f"and the minimum is {self._thresholds.min_coverage:.0%}.",
                "Move it away from the obstacles beside it.",
            )


def make_pairing_fault() -> NavigationFault:
    return NavigationFault(
        StatusReason.BAD_DATA,
        f"Colour and depth are never stamped within {PAIRING_TOLERANCE_S} s.",
        "Switch on frame synchronisation in the camera's driver, or raise its rate.",
    )
