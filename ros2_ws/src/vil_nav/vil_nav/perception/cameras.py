"""Camera models on optical axes. Pixel centres have integer coordinates, as in CameraInfo."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from vil_nav.geometry import Array


@dataclass(frozen=True)
class Pinhole:
    """A rectified camera. Its depth is planar: measured along the optical axis."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_hfov(cls, width: int, height: int, hfov_rad: float) -> "Pinhole":
        focal = width / 2 / math.tan(hfov_rad / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    def unproject_pixels(self, column: Array, row: Array) -> Array:
        x, y = (column - self.cx) / self.fx, (row - self.cy) / self.fy
        return np.stack([x, y, np.ones_like(x)], axis=-1)

    def project_points(self, points: Array) -> tuple[Array, Array, Array]:
        """Column, row and depth of `points` [..., 3]. Points behind map to outside the image."""
        depth = points[..., 2]
        is_in_front = depth > 1e-6
        divisor = np.where(is_in_front, depth, 1.0)
        column = np.where(is_in_front, self.fx * points[..., 0] / divisor + self.cx, -self.width)
        return column, self.fy * points[..., 1] / divisor + self.cy, depth

    def with_size(self, width: int, height: int) -> "Pinhole":
        """Return a camera with the same field of view at `width` x `height` pixels."""
        scale_x, scale_y = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * scale_x - 0.5, (self.cy + 0.5) * scale_y - 0.5
        return Pinhole(width, height, self.fx * scale_x, self.fy * scale_y, cx, cy)

    @property
    def pixels_per_rad(self) -> float:
        return min(self.fx, self.fy)


@dataclass(frozen=True)
class Equirectangular:
    """A 360 degree camera that faces its middle column. Its depth is radial."""

    width: int
    height: int

    def unproject_pixels(self, column: Array, row: Array) -> Array:
        azimuth_rad = ((column + 0.5) / self.width - 0.5) * math.tau
        depression_rad = ((row + 0.5) / self.height - 0.5) * math.pi
        horizontal = np.cos(depression_rad)
        return np.stack(
            [
                horizontal * np.sin(azimuth_rad),
                np.sin(depression_rad),
                horizontal * np.cos(azimuth_rad),
            ],
            axis=-1,
        )

    def project_points(self, points: Array) -> tuple[Array, Array, Array]:
        """Column, row and depth of points [..., 3]."""
        horizontal = np.hypot(points[..., 0], points[..., 2])
        column = (np.arctan2(points[..., 0], points[..., 2]) / math.tau + 0.5) * self.width - 0.5
        row = (np.arctan2(points[..., 1], horizontal) / math.pi + 0.5) * self.height - 0.5
        return column, row, np.hypot(horizontal, points[..., 1])

    def with_size(self, width: int, height: int) -> "Equirectangular":
        return Equirectangular(width, height)

    @property
    def pixels_per_rad(self) -> float:
        return self.width / math.tau


Camera = Pinhole | Equirectangular


@lru_cache(maxsize=32)
def get_pixel_rays(camera: Camera) -> Array:
    """Return rays [height, width, 3], scaled so that ray times depth is the pixel's 3D point."""
    row, column = np.indices((camera.height, camera.width), dtype=np.float32)
    rays = camera.unproject_pixels(column, row).astype(np.float32)
    rays.setflags(write=False)
    return rays


def is_in_image_bounds(camera: Camera, column: Array, row: Array) -> Array:
    """Return whether each (`column`, `row`) is inside the image, including its border."""
    is_column_inside = np.abs(column - (camera.width - 1) / 2) <= camera.width / 2 + 1e-2
    return is_column_inside & (np.abs(row - (camera.height - 1) / 2) <= camera.height / 2 + 1e-2)


def find_nearest_pixel(camera: Camera, column: Array, row: Array) -> Array:
    """Return the index in the flattened image of the pixel nearest each (`column`, `row`)."""
    column = np.clip(np.rint(column), 0, camera.width - 1).astype(np.intp)
    return np.clip(np.rint(row), 0, camera.height - 1).astype(np.intp) * camera.width + column
