"""The frames from which the next panorama is reprojected."""

import math
from dataclasses import dataclass, field

import numpy as np

from vil_nav.geometry import Array, Point
from vil_nav.navigation.context import StepContext
from vil_nav.perception.coverage import BEARINGS_RAD, find_covered_bearings
from vil_nav.perception.frames import RgbdFrame
from vil_nav.sensors.sensor_buffer import PAIRING_TOLERANCE_S


@dataclass
class TiltRowKeyframes:
    """Overlapping frames at one tilt, each with the mask of BEARINGS_RAD that it covers."""

    frames: list[RgbdFrame] = field(default_factory=list)
    _masks: list[Array] = field(default_factory=list)

    @property
    def covered_mask(self) -> Array:
        return np.any([np.zeros(len(BEARINGS_RAD), bool), *self._masks], axis=0)

    def add_frame(self, frame: RgbdFrame, is_at_rest: bool) -> None:
        """Retain a frame that is half new, closes a gap, or adds anything while at rest."""
        frame_mask = find_covered_bearings(frame.colour) & find_covered_bearings(frame.depth)
        covered_mask = self.covered_mask
        new_mask, union_mask = frame_mask & ~covered_mask, frame_mask | covered_mask
        closes_gap = not (new_mask & ~(np.roll(union_mask, 1) & np.roll(union_mask, -1))).any()
        if new_mask.any() and (is_at_rest or closes_gap or 2 * new_mask.sum() >= frame_mask.sum()):
            self.frames.append(frame)
            self._masks.append(frame_mask)

    def retain_frames(self, centre_xy: Point, radius_m: float, since_s: float) -> None:
        """Discard frames captured beyond `radius_m` from `centre_xy`, or before `since_s`."""
        indices = [
            index
            for index, frame in enumerate(self.frames)
            if math.dist(frame.depth.base.xy, centre_xy) < radius_m
            and frame.depth.stamp_s > since_s
        ]
        self.frames = [self.frames[index] for index in indices]
        self._masks = [self._masks[index] for index in indices]


class KeyframeBuffer:
    """The keyframes of the current viewpoint, in one row for each tilt of the head."""

    def __init__(self, context: StepContext) -> None:
        self._context = context
        self._rows: dict[float, TiltRowKeyframes] = {}
        self._previous_frame: RgbdFrame | None = None
        self._accepts_any_tilt = False

    @property
    def row_tilts_rad(self) -> list[float]:
        return list(self._rows)

    @property
    def frames(self) -> list[RgbdFrame]:
        return [frame for row in self._rows.values() for frame in row.frames]

    @property
    def covered_mask(self) -> Array:
        """The mask of BEARINGS_RAD that every row covers."""
        return np.all([row.covered_mask for row in self._rows.values()], axis=0)

    @property
    def coverage(self) -> float:
        """The fraction of the circle that every row covers."""
        return float(self.covered_mask.mean()) if self._rows else 0.0

    def get_row(self, tilt_rad: float) -> TiltRowKeyframes:
        return self._rows[tilt_rad]

    def reset_rows(self, tilts_rad: list[float], accepts_any_tilt: bool = False) -> None:
        """Start empty rows at `tilts_rad`, or with `accepts_any_tilt` one row at their mean."""
        tilts_rad = [float(np.mean(tilts_rad))] if accepts_any_tilt else tilts_rad
        self._accepts_any_tilt = accepts_any_tilt
        self._rows = {tilt_rad: TiltRowKeyframes() for tilt_rad in tilts_rad}

    def collect_frames(self, rows: dict[float, TiltRowKeyframes] | None = None) -> None:
        """Add the newest frames to the row at their tilt, among `rows` or else among all rows."""
        sensor_buffer, previous = self._context.sensor_buffer, self._previous_frame
        since_s = sensor_buffer.mapped_stamp_s - 2 * PAIRING_TOLERANCE_S
        frames = sensor_buffer.get_frames_since(since_s)
        if not frames or (previous and previous.colour.stamp_s == frames[0].colour.stamp_s):
            return
        self._previous_frame, image = frames[0], frames[0].colour
        is_at_rest = (
            previous is not None and abs(image.heading_rad - previous.colour.heading_rad) < 0.01
        )
        joint_rad = image.mount.tilt_rad - sensor_buffer.correction.tilt_rad
        tolerance_rad = self._context.thresholds.head.target_tolerance_rad
        for tilt_rad, row in (rows or self._rows).items():
            self._prune_row(row, image.stamp_s)
            if self._accepts_any_tilt or abs(joint_rad - tilt_rad) < tolerance_rad:
                for frame in frames:
                    row.add_frame(frame, is_at_rest)

    def take_snapshot(self, since_s: float) -> bool:
        """Fill every row with one frame per camera. False if one has none since `since_s`."""
        if frames := self._context.sensor_buffer.get_frames_since(since_s):
            masks = [np.ones(len(BEARINGS_RAD), bool)] * len(frames)
            self._rows = {tilt_rad: TiltRowKeyframes(frames, masks) for tilt_rad in self._rows}
        return bool(frames)

    def prune_frames(self) -> None:
        """Discard frames that are too old, or belong to another viewpoint."""
        for row in self._rows.values():
            self._prune_row(row, self._context.sensor_buffer.mapped_stamp_s)

    def _prune_row(self, row: TiltRowKeyframes, stamp_s: float) -> None:
        thresholds, xy = self._context.thresholds.scan, self._context.pose.xy
        row.retain_frames(xy, thresholds.viewpoint_radius_m, stamp_s - thresholds.max_frame_age_s)
