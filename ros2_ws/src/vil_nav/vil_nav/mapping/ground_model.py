"""The ground's height around the robot, traced outward through one set of depth images.

A camera's nominal pose is not enough to tell floor from obstacles: the body pitches, and ramps
are not level. The trace follows gradual changes of height and does not follow steps.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vil_nav.geometry import Array
from vil_nav.mapping.depth_cloud import DepthCloud, dilate_mask
from vil_nav.mapping.grid import CellState, Grid

SECTOR_COUNT = 36
# A 1:12 ramp with 3 degrees of pitch.
MAX_SLOPE = 0.14
_RING_M, _FAR_RING_M, _FAR_M = 0.1, 0.25, 2.0
_RING_RADII_M = np.concatenate(
    [
        np.arange(0.5 * _RING_M, _FAR_M, _RING_M),
        np.arange(_FAR_M + 0.5 * _FAR_RING_M, 9, _FAR_RING_M),
    ]
)
_SHAPE = (len(_RING_RADII_M), SECTOR_COUNT)
_BIN_COUNT = _SHAPE[0] * _SHAPE[1]
_BIN_CENTRES = _RING_RADII_M[:, None, None] * np.array(
    [
        (math.cos(a), math.sin(a))
        for a in (np.arange(SECTOR_COUNT) + 0.5) / SECTOR_COUNT * math.tau - math.pi
    ]
)
# A bin's height is the mean of its points that are within this of its lowest one.
_SURFACE_THICKNESS_M = 0.03
# The trace accepts a bin within this of its prediction, and more after a gap.
_GATE_M, _GATE_PER_M = 0.032, 0.03
_HEIGHT_GAIN, _SLOPE_GAIN = 0.6, 0.2
_MAX_EXTRAPOLATION_M = 0.5
# The near plane is fitted to so many rings, from the first that a sector shows.
_SEED_RING_COUNT, SEED_RANGE_M = 5, 2.5
_SEED_SCALES_M = (0.1, 0.04, 0.02, 0.015)
_SEED_RIDGE = np.diag([0.02, 0.02, 0.1])


def compute_bins(x: Array, y: Array) -> tuple[Array, Array]:
    """The flat polar bin of each point, and its distance from the centre."""
    distance_m = np.sqrt(x * x + y * y)
    far_ring = _FAR_M / _RING_M + (distance_m - _FAR_M) / _FAR_RING_M
    ring = np.minimum(np.minimum(distance_m / _RING_M, far_ring), _SHAPE[0] - 1).astype(np.intp)
    sector = ((np.arctan2(y, x) + math.pi) * (0.99999 * SECTOR_COUNT / math.tau)).astype(np.intp)
    return ring * SECTOR_COUNT + sector, distance_m


@dataclass(frozen=True, eq=False)
class GroundModel:
    """A plane z = ax + by + c near the robot, and each polar bin's expected offset from it.

    A bin's offset comes from the ground before it, so a step shows at its full height.
    `gaps_m` is how far that ground is from the bin.
    """

    plane: tuple[float, float, float]
    offsets_m: Array
    gaps_m: Array

    def predict_height_m(self, x: Array, y: Array, bins: Array) -> Array:
        slope_x, slope_y, intercept_m = self.plane
        return np.asarray(slope_x * x + slope_y * y + (self.offsets_m + intercept_m)[bins])


def estimate_ground(
    clouds: Sequence[DepthCloud],
    cloud_bins: Sequence[tuple[Array, Array]],
    range_m: float,
    known: Grid,
) -> GroundModel:
    """`known` is the floor so far, relative to the centre.

    The trace starts on known floor that no step separates from the robot. It skips known steps,
    which a view along their edge would otherwise smooth away.
    """
    x, y, z = _measure_bins(clouds, cloud_bins, range_m)
    has_data = np.isfinite(z)
    cells = known.to_indices(np.where(has_data[..., None], np.stack([x, y], axis=-1), _BIN_CENTRES))
    is_at_step = dilate_mask(
        (known.cells == CellState.DROP) | (known.cells == CellState.OBSTACLE), 2
    )[cells]
    is_floor = (known.cells[cells] == CellState.FLOOR) | (known.cells[cells] == CellState.LIKELY)
    first_ring = has_data.argmax(axis=0)
    rings_from_first = np.arange(_SHAPE[0])[:, None] - first_ring
    is_seed = (
        has_data & (rings_from_first < _SEED_RING_COUNT) & (_RING_RADII_M[:, None] < SEED_RANGE_M)
    )
    is_seed &= ~np.logical_or.accumulate(is_at_step | (has_data & ~is_floor), axis=0)
    # Where the image ends above the foot of a wall, a bin's lowest surface is that wall.
    is_occupied = np.zeros(known.cells.shape, bool)
    is_occupied[known.to_indices(known.obstacles[:, :2])] = True
    is_seed &= ~dilate_mask(is_occupied, 2)[cells]
    z[is_at_step] = np.nan
    plane = _fit_plane(x[is_seed], y[is_seed], z[is_seed])
    heights_m = z - (plane[0] * x + plane[1] * y + plane[2])

    # Where a ramp begins beside the robot, no one plane fits every sector.
    first = (first_ring, np.arange(SECTOR_COUNT))
    first_radius_m = _RING_RADII_M[first_ring]
    is_seeded = is_seed[first] & (np.abs(heights_m[first]) < _GATE_M + 0.03 * first_radius_m)
    start_height_m = np.where(is_seeded, heights_m[first], 0.0)
    start_radius_m = np.where(is_seeded, first_radius_m - _RING_M, 0.0)
    offsets_m, gaps_m = _trace_sectors(heights_m, start_height_m, start_radius_m)
    return GroundModel(
        plane, offsets_m.ravel().astype(np.float32), gaps_m.ravel().astype(np.float32)
    )


def _measure_bins(
    clouds: Sequence[DepthCloud], cloud_bins: Sequence[tuple[Array, Array]], range_m: float
) -> tuple[Array, Array, Array]:
    """The mean x, y and z of each bin's lowest surface; NaN where it has none."""
    selections = []
    for cloud, (bins, distance_m) in zip(clouds, cloud_bins, strict=True):
        is_low = np.abs(cloud.z) < 2 * _GATE_M + MAX_SLOPE * distance_m
        indices = np.flatnonzero(cloud.is_valid & is_low & (distance_m < range_m))
        selections.append([array.take(indices) for array in (bins, cloud.x, cloud.y, cloud.z)])
    bins, x, y, z = map(np.concatenate, zip(*selections, strict=True))
    lowest_m = np.full(_BIN_COUNT, np.inf, np.float32)
    np.minimum.at(lowest_m, bins, z)
    bins[z > lowest_m[bins] + _SURFACE_THICKNESS_M] = _BIN_COUNT
    counts = np.bincount(bins, minlength=_BIN_COUNT + 1).astype(float)
    counts[counts == 0] = np.nan
    x, y, z = (
        (np.bincount(bins, values, _BIN_COUNT + 1) / counts)[:-1].reshape(_SHAPE)
        for values in (x, y, z)
    )
    return x, y, z


def _fit_plane(x: Array, y: Array, z: Array) -> tuple[float, float, float]:
    """Reweighted least squares, which falls back on the plane of the wheels."""
    design, coefficients = np.column_stack([x, y, np.ones_like(x)]), np.zeros(3)
    for scale_m in _SEED_SCALES_M:
        weighted = design.T / (1 + ((z - design @ coefficients) / scale_m) ** 2) ** 2
        coefficients = np.linalg.solve(weighted @ design + _SEED_RIDGE, weighted @ z)
    slope_x, slope_y, intercept_m = coefficients.tolist()
    if math.hypot(slope_x, slope_y) > MAX_SLOPE:
        return 0.0, 0.0, 0.0
    return slope_x, slope_y, intercept_m


def _trace_sectors(heights_m: Array, level_m: Array, radius_m: Array) -> tuple[Array, Array]:
    """An alpha-beta filter along every sector at once, from `level_m` at `radius_m`."""
    slope = np.zeros(SECTOR_COUNT)
    states = np.empty((_SHAPE[0] + 2, 3, SECTOR_COUNT))
    states[:] = level_m, slope, radius_m
    for ring in np.flatnonzero(np.isfinite(heights_m).any(axis=1)):
        gap_m = np.maximum(_RING_RADII_M[ring] - radius_m, _RING_M)
        predicted_m = level_m + slope * np.minimum(gap_m, _MAX_EXTRAPOLATION_M)
        error_m = heights_m[ring] - predicted_m
        is_ground = np.abs(error_m) < _GATE_M + _GATE_PER_M * gap_m
        level_m = np.where(is_ground, predicted_m + _HEIGHT_GAIN * error_m, level_m)
        slope = np.where(is_ground, slope + _SLOPE_GAIN * error_m / gap_m, slope)
        radius_m = np.where(is_ground, _RING_RADII_M[ring], radius_m)
        # Two rings on, so that a bin which straddles a step does not hide it from the next.
        states[ring + 2 :] = level_m, slope, radius_m
    levels_m, slopes, radii_m = states[:-2].swapaxes(0, 1)
    gaps_m = np.maximum(_RING_RADII_M[:, None] - radii_m, 0)
    return levels_m + slopes.clip(-MAX_SLOPE, MAX_SLOPE) * np.minimum(
        gaps_m, _MAX_EXTRAPOLATION_M
    ), gaps_m
