"""Depth inpainting for the pixels of a view that no camera measured.

Networks that were trained without holes interpret zero as contact, so every pixel gets an estimate.
"""

import numpy as np
from scipy import ndimage

from vil_nav.geometry import Array, compute_camera_rotation
from vil_nav.perception.cameras import Pinhole, get_pixel_rays
from vil_nav.perception.frames import is_measured

_CEILING_HEIGHT_M = 2.5


def compute_level_rays(view: Pinhole, tilt_rad: float) -> tuple[Array, Array]:
    """Return the horizontal and the vertical extent of each pixel's ray, per metre of depth."""
    rays = get_pixel_rays(view) @ compute_camera_rotation(0.0, tilt_rad).T.astype(np.float32)
    return np.hypot(rays[..., 0], rays[..., 1]), rays[..., 2]


def inpaint_depth(
    views_m: Array,
    coverage_masks: Array,
    view: Pinhole,
    tilt_rad: float,
    height_m: float,
    far_m: float,
) -> Array:
    """Return `views_m` [N, S, S] without holes. `coverage_masks` marks pixels in a camera's view.

    A hole takes its nearest neighbour's depth. Outside the cameras' field of view, the nearest
    surface is extrapolated as a vertical wall, bounded by the floor and the ceiling.
    """
    horizontal_factor, vertical_factor = compute_level_rays(view, tilt_rad)
    inpainted_m = np.array(views_m, np.float32)
    for depth_m, is_covered in zip(
        inpainted_m, np.broadcast_to(coverage_masks, inpainted_m.shape), strict=True
    ):
        is_missing = ~(is_measured(depth_m) & is_covered)
        if is_missing.all():
            depth_m[:] = far_m
        elif is_missing.any():
            nearest = tuple(ndimage.distance_transform_edt(is_missing, None, False, True))
            depth_m[:] = depth_m[nearest]
            if is_covered.all():
                continue
            nearest_height_m = depth_m * vertical_factor[nearest]
            bound_m = np.where(
                vertical_factor < 0,
                np.minimum(-height_m, nearest_height_m),
                np.maximum(max(_CEILING_HEIGHT_M - height_m, 0.3), nearest_height_m),
            )
            with np.errstate(divide="ignore"):
                wall_m = depth_m * horizontal_factor[nearest] / horizontal_factor
                np.copyto(
                    depth_m,
                    np.minimum(wall_m, np.abs(bound_m / vertical_factor)),
                    where=~is_covered,
                )
    return inpainted_m
