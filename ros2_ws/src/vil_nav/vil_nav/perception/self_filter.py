"""Removal of the robot's own body from its camera images."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from vil_nav.geometry import Array
from vil_nav.perception.cameras import find_nearest_pixel, get_pixel_rays, is_in_image_bounds
from vil_nav.perception.frames import ORIGIN, PosedImage, RgbdFrame

TAIL_WIDTH_FRACTION = 0.8
_MIN_BODY_HEIGHT_M = 0.05
_TAIL_MARGIN_M = 0.03
# About a pixel of the policy's colour views.
_MIN_FEATURE_ANGLE_RAD = 0.012


@dataclass(frozen=True)
class CollisionGeometry:
    """An upright cylinder, and a tail four fifths as wide that ends `tail_m` behind its axis."""

    radius_m: float
    height_m: float
    tail_m: float = 0.0

    def contains_points(self, ahead_m: Array, left_m: Array) -> Array:
        """Return whether each point (`ahead_m`, `left_m`) of the base frame is in the footprint."""
        is_behind = (ahead_m < 0) & (ahead_m > -self.tail_m - _TAIL_MARGIN_M)
        is_on_tail = is_behind & (np.abs(left_m) < TAIL_WIDTH_FRACTION * self.radius_m)
        return np.asarray(is_on_tail | (ahead_m * ahead_m + left_m * left_m <= self.radius_m**2))


def mask_robot_body(frame: RgbdFrame, geometry: CollisionGeometry) -> RgbdFrame:
    """Set the pixels of `frame` that are inside `geometry` to zero depth and the mean colour."""
    depth, colour = frame.depth, frame.colour
    # Most frames do not contain the body, so test a subsample first.
    if not _compute_body_mask(
        geometry, depth, max(1, int(depth.camera.pixels_per_rad * _MIN_FEATURE_ANGLE_RAD))
    ).any():
        return frame
    depth_mask = _compute_body_mask(geometry, depth, stride=1)
    column, row, _ = depth.camera.project_points(get_pixel_rays(colour.camera))
    colour_mask = depth_mask.ravel()[find_nearest_pixel(depth.camera, column, row)]
    colour_mask &= is_in_image_bounds(depth.camera, column, row)
    mean_colour = np.array(cv2.mean(colour.pixels, (~colour_mask).view(np.uint8))[:3], np.uint8)
    return RgbdFrame(
        replace(colour, pixels=np.where(colour_mask[..., None], mean_colour, colour.pixels)),
        replace(depth, pixels=np.where(depth_mask, np.float32(0), depth.pixels)),
    )


def _compute_body_mask(geometry: CollisionGeometry, depth: PosedImage, stride: int) -> Array:
    position, rotation = (array.astype(np.float32) for array in depth.mount.compute_pose(ORIGIN))
    depth_m, rays = (
        depth.pixels[::stride, ::stride],
        get_pixel_rays(depth.camera)[::stride, ::stride],
    )
    x, y, z = (rotation @ rays.reshape(-1, 3).T).reshape(3, *depth_m.shape)
    with np.errstate(invalid="ignore"):  # NaN and Inf are holes, which fail every test below.
        x, y, z = (
            direction * depth_m + origin
            for direction, origin in zip((x, y, z), position, strict=True)
        )
        return (
            geometry.contains_points(x, y)
            & (depth_m > 0)
            & (z > _MIN_BODY_HEIGHT_M)
            & (z < geometry.height_m)
        )
