"""A ring of overlapping views, resampled from one band of a sphere: an eighth of the rays."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from vil_nav.geometry import Array, compute_camera_rotation
from vil_nav.perception.cameras import Equirectangular, Pinhole, get_pixel_rays
from vil_nav.perception.panorama import VIEW_COUNT

# Depth is interpolated only where that changes it by less than this fraction.
_MAX_BLEND_FRACTION = 0.01
_MARGIN_PX = 2


@dataclass(frozen=True, eq=False)
class _RemapTable:
    """Where the first view's pixels lie in the band, and their depth for each metre of range."""

    column: Array
    row: Array
    depth_per_m: Array


class PanoramaResampler:
    """`rays` [rows, columns, 3] are unit vectors on the base's axes.

    They are as close as the pixels in the middle of the finer of the two cameras.
    """

    def __init__(self, colour: Pinhole, depth: Pinhole, tilt_rad: float) -> None:
        pixels_per_rad = max(colour.pixels_per_rad, depth.pixels_per_rad)
        self._step_px = 2 * math.ceil(math.pi * pixels_per_rad / VIEW_COUNT)
        sphere = Equirectangular(VIEW_COUNT * self._step_px, VIEW_COUNT * self._step_px // 2)
        level = compute_camera_rotation(0.0).astype(np.float32)
        tilt = (compute_camera_rotation(0.0, tilt_rad).T @ level).astype(np.float32)
        projected = [
            sphere.project_points(get_pixel_rays(camera) @ tilt) for camera in (colour, depth)
        ]
        columns, rows = ([values[axis] for values in projected] for axis in (0, 1))
        left, top = (
            math.floor(min(map(np.min, values))) - _MARGIN_PX for values in (columns, rows)
        )
        right, bottom = (
            math.ceil(max(map(np.max, values))) + _MARGIN_PX for values in (columns, rows)
        )
        self._colour, self._depth = (
            _RemapTable(column - left, row - top, 1 / range_m) for column, row, range_m in projected
        )
        self._first_columns = np.arange(left, right)
        row, column = np.mgrid[top:bottom, : sphere.width].astype(np.float32)
        self.rays = sphere.unproject_pixels(column, row) @ level.T

    def _slice_views(self, band: Array) -> list[Array]:
        """The columns that each view needs. Views turn left, and columns run right."""
        starts = self._first_columns[0] - self._step_px * np.arange(VIEW_COUNT)
        tiled, column_count = np.concatenate([band] * 3, axis=1), len(self._first_columns)
        return [tiled[:, start : start + column_count] for start in starts % band.shape[1]]

    def resample_colour(self, colours: Array) -> Array:
        table, strips = self._colour, self._slice_views(colours.reshape(self.rays.shape))
        return np.stack(
            [cv2.remap(strip, table.column, table.row, cv2.INTER_LINEAR) for strip in strips]
        )

    def resample_depth_m(self, ranges_m: Array) -> Array:
        """Return the depth of the 12 views from `ranges_m`, with zero where no ray hit."""
        table, views = self._depth, []
        for strip in self._slice_views(ranges_m.reshape(self.rays.shape[:2])):
            nearest, blended = (
                cv2.remap(strip, table.column, table.row, interpolation)
                for interpolation in (cv2.INTER_NEAREST, cv2.INTER_LINEAR)
            )
            is_smooth = cv2.absdiff(nearest, blended) < _MAX_BLEND_FRACTION * nearest
            views.append(cv2.copyTo(blended, is_smooth.view(np.uint8), nearest) * table.depth_per_m)
        return np.stack(views)


get_resampler = lru_cache(maxsize=4)(PanoramaResampler)
