"""How each type of rig obtains the keyframes of a panorama."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.context import StepContext
from vil_nav.navigation.keyframes import KeyframeBuffer
from vil_nav.navigation.obstacle_mapper import ObstacleMapper
from vil_nav.navigation.panorama_scanner import PanoramaScanner, make_pairing_fault
from vil_nav.perception.panorama import SensorSpec

_MAX_PASSIVE_SNAPSHOT_AGE_S = 1.0


class PanoramaSource(Protocol):
    """Fills a KeyframeBuffer.

    Attributes:
        uses_approach_frames: Whether frames from the end of a drive shorten the next capture.
        requires_final_heading: Whether the base must face along its last leg before a capture.
    """

    uses_approach_frames: bool
    requires_final_heading: bool

    def collect_frames(self) -> None:
        """Add the newest frames, without commanding any motion."""

    def scan_for_calibration(self, *, may_turn: bool) -> Behavior[None]:
        """Observe the floor at enough headings to estimate the camera extrinsics."""

    def capture_panorama(
        self,
        sensor_spec: SensorSpec,
        heading_rad: float,
        *,
        may_turn: bool,
        on_progress: Callable[[float], None],
    ) -> Behavior[float]:
        """Complete the keyframes, and return the heading of the panorama's view 0.

        Args:
            sensor_spec: The model's input requirements.
            heading_rad: The heading of the last leg.
            may_turn: Whether the base may turn.
            on_progress: Called with the views' tilt while the keyframes are partly complete.
                If it is called, the panorama's heading is `heading_rad`.
        """

    def compute_view_tilt_rad(self, sensor_spec: SensorSpec) -> float | None:
        """The tilt of the panorama's views, or None to derive it from the frames."""


class SnapshotSource:
    """For a ring or a 360 degree camera: one frame from every camera, with the base at rest."""

    uses_approach_frames = False
    requires_final_heading = True

    def __init__(self, context: StepContext, keyframes: KeyframeBuffer) -> None:
        self._context, self._keyframes = context, keyframes

    def collect_frames(self) -> None:
        self._keyframes.take_snapshot(self._context.now_s - _MAX_PASSIVE_SNAPSHOT_AGE_S)

    def scan_for_calibration(self, *, may_turn: bool) -> Behavior[None]:
        """Every heading is already in view."""
        yield from ()

    def capture_panorama(
        self,
        sensor_spec: SensorSpec,
        heading_rad: float,
        *,
        may_turn: bool,
        on_progress: Callable[[float], None],
    ) -> Behavior[float]:
        context, thresholds = self._context, self._context.thresholds.scan
        since_s = context.now_s + thresholds.snapshot_settling_s
        deadline_s = context.active_s + thresholds.coverage_timeout_s
        while not self._keyframes.take_snapshot(since_s):
            if context.active_s > deadline_s:
                raise make_pairing_fault()
            yield ZERO_VELOCITY
        return context.pose.yaw

    def compute_view_tilt_rad(self, sensor_spec: SensorSpec) -> None:
        return None


class SweepSource:
    """For cameras that cover part of the circle: a continuous sweep of the head and the base."""

    uses_approach_frames = True
    requires_final_heading = False

    def __init__(
        self,
        context: StepContext,
        keyframes: KeyframeBuffer,
        scanner: PanoramaScanner,
        obstacle_mapper: ObstacleMapper,
    ) -> None:
        self._context, self._keyframes = context, keyframes
        self._scanner, self._obstacle_mapper = scanner, obstacle_mapper

    def collect_frames(self) -> None:
        self._keyframes.collect_frames()

    def scan_for_calibration(self, *, may_turn: bool) -> Behavior[None]:
        yield from self._scanner.sweep_rows(with_base=may_turn)

    def capture_panorama(
        self,
        sensor_spec: SensorSpec,
        heading_rad: float,
        *,
        may_turn: bool,
        on_progress: Callable[[float], None],
    ) -> Behavior[float]:
        # In a doorway, a base with a tail would be blocked partway through its turn.
        if self._scanner.head_covers_full_circle and not self._obstacle_mapper.has_room_to_turn():
            may_turn = False
        for velocity in self._scanner.sweep_rows(with_base=may_turn):
            on_progress(self.compute_view_tilt_rad(sensor_spec))
            yield velocity
        return heading_rad

    def compute_view_tilt_rad(self, sensor_spec: SensorSpec) -> float:
        correction = self._context.sensor_buffer.correction
        tilt_rad = np.mean(self._keyframes.row_tilts_rad) + correction.tilt_rad
        return float(np.clip(tilt_rad, *sensor_spec.tilt_range_rad))
