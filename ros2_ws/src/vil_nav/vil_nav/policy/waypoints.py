"""From the heatmap to waypoints, and from waypoints to the panorama encoder's tokens."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np

from vil_nav.config.policy_config import PolicyConfig
from vil_nav.geometry import Array, Pose
from vil_nav.perception.panorama import VIEW_COUNT, VIEW_STEP_RAD
from vil_nav.policy.etpnav_compatibility import find_published_peaks

ANGLE_COUNT = 120
DISTANCE_COUNT = 12
_ROW_RAD = math.tau / ANGLE_COUNT
CLOCKWISE_RAD = np.arange(ANGLE_COUNT) * math.tau / ANGLE_COUNT
DISTANCE_M = np.arange(1, DISTANCE_COUNT + 1) * 0.25
# Where each heatmap cell lies: [120, 12, 2], metres ahead and to the left.
CELL_OFFSETS_M = (
    np.stack([np.cos(CLOCKWISE_RAD), -np.sin(CLOCKWISE_RAD)], axis=-1)[:, None]
    * DISTANCE_M[:, None]
)
_ROWS_PER_VIEW = ANGLE_COUNT // VIEW_COUNT
_SUPPRESSED_ROWS = np.arange(-11, 12)
_MIN_PEAK_FRACTION = 0.03


@dataclass(frozen=True, eq=False)
class Waypoints:
    """Row a lies 3a degrees clockwise. `offsets_m` [N, 2] are in the base frame.

    Only waypoints from a navigation graph have `rise_m` and fractional `rows`.
    """

    rows: Array
    offsets_m: Array
    rise_m: Array | None = None

    @classmethod
    def from_cells(cls, rows: Array, columns: Array) -> "Waypoints":
        return cls(rows, CELL_OFFSETS_M[rows, columns])

    @classmethod
    def from_offsets(cls, offsets_m: Array) -> "Waypoints":
        """From metres [N, 3] ahead, to the left and up."""
        clockwise_rad = -np.arctan2(offsets_m[:, 1], offsets_m[:, 0]) % math.tau
        return cls(clockwise_rad / _ROW_RAD, offsets_m[:, :2], offsets_m[:, 2])

    def compute_positions(self, pose: Pose) -> Array:
        return pose.to_odom(self.offsets_m)

    def select_subset(self, selection: Array) -> "Waypoints":
        rise_m = None if self.rise_m is None else self.rise_m[selection]
        return Waypoints(self.rows[selection], self.offsets_m[selection], rise_m)

    def _compute_view_indices(self) -> Array:
        """Return the index of each waypoint's view, counted clockwise."""
        return (self.rows + _ROWS_PER_VIEW // 2).astype(np.int64) // _ROWS_PER_VIEW

    def resample_from(self, heatmap: Array, rng: Random) -> "Waypoints":
        """Sample each waypoint from its view's sector of `heatmap`, as ETPNav's training does."""
        rows = self._compute_view_indices()[:, None] * _ROWS_PER_VIEW + np.arange(_ROWS_PER_VIEW)
        rows = (rows - _ROWS_PER_VIEW // 2) % ANGLE_COUNT
        sectors = heatmap[rows].reshape(-1, _ROWS_PER_VIEW * DISTANCE_COUNT).astype(float)
        cells = [rng.choices(range(len(sector)), sector)[0] for sector in sectors]
        row, column = np.divmod(np.array(cells, int), DISTANCE_COUNT)
        return Waypoints.from_cells(rows[np.arange(len(rows)), row], column)

    def build_tokens(self) -> dict[str, Array]:
        """A token for each waypoint, then one for each view that holds none."""
        views = -self._compute_view_indices() % VIEW_COUNT
        empty_views = np.flatnonzero(np.bincount(views, minlength=VIEW_COUNT) == 0)
        clockwise_rad = np.concatenate([_ROW_RAD * self.rows, -VIEW_STEP_RAD * empty_views])
        angle = np.zeros((len(clockwise_rad), 4), np.float32)
        angle[:, 0], angle[:, 1], angle[:, 3] = np.sin(clockwise_rad), np.cos(clockwise_rad), 1
        if self.rise_m is not None:
            elevation_rad = np.arctan2(self.rise_m, np.hypot(*self.offsets_m.T))
            angle.T[2:, : len(views)] = np.sin(elevation_rad), np.cos(elevation_rad)
        return {
            "view": np.concatenate([views, empty_views]),
            "angle": angle,
            "is_waypoint": (np.arange(len(angle)) < len(views)).astype(np.int64),
        }


def pick_waypoints(heatmap: Array, config: PolicyConfig) -> Waypoints:
    """Non-maximum suppression on probabilities [120, 12]."""
    find_peaks = find_published_peaks if config.published else _find_peaks
    peaks = np.array(find_peaks(heatmap, config.max_waypoints), dtype=np.int64).reshape(-1, 2)
    return Waypoints.from_cells(peaks[:, 0], peaks[:, 1])


def _find_peaks(heatmap: Array, count: int) -> list[tuple[int, int]]:
    """Return up to `count` maxima that are over 33 degrees apart, with wrap-around."""
    row_maxima, peaks = heatmap.max(axis=1), []
    threshold = _MIN_PEAK_FRACTION * row_maxima.max()
    for _ in range(count):
        row = int(row_maxima.argmax())
        if row_maxima[row] <= threshold:
            break
        peaks.append((row, int(heatmap[row].argmax())))
        row_maxima[(row + _SUPPRESSED_ROWS) % ANGLE_COUNT] = 0
    return sorted(peaks)
