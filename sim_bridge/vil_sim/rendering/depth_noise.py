"""A noise model for stereo depth cameras."""

import cv2
import numpy as np

from vil_nav.geometry import Array
from vil_nav.perception.cameras import Camera, get_pixel_rays
from vil_nav.robots.profile import SimulationConfig

_LAMP_HEIGHT_M, _LAMP_SPACING_M, _LAMP_RADIUS_M = 2.5, 2.3, 0.2
# Stereo errors are correlated over patches, so a filter cannot average them out.
_PATCH_PX = 8
_EDGE_DEPTH_FRACTION = 0.15
# The quantiles of a field that interpolates uniformly distributed knots.
_HOLE_FRACTIONS, _FIELD_QUANTILES = (0, 0.01, 0.05, 0.2, 0.5), (0, 0.08, 0.18, 0.33, 0.5)


def add_stereo_noise(depth_m: Array, camera: SimulationConfig, rng: np.random.Generator) -> Array:
    """Noise, patches of holes, holes behind edges, outliers, and no depth out of range."""
    near_m, far_m = camera.depth_limits_m
    valid_mask = (depth_m > near_m) & (depth_m < far_m)
    height, width = depth_m.shape
    knots = (height // _PATCH_PX + 2, width // _PATCH_PX + 2)
    if camera.depth_hole_share:
        field = cv2.resize(rng.random(knots, np.float32), (width, height))
        valid_mask &= field > np.interp(camera.depth_hole_share, _HOLE_FRACTIONS, _FIELD_QUANTILES)
        valid_mask[:, 1:] &= np.diff(depth_m, axis=1) < _EDGE_DEPTH_FRACTION * depth_m[:, 1:]
    if camera.depth_noise_m:
        # Blending the knots leaves two thirds of their deviation.
        noise: Array = 1.35 * cv2.resize(rng.standard_normal(knots, np.float32), (width, height))
        noise += 1.5 * (rng.random(depth_m.shape, np.float32) - 0.5)
        depth_m = depth_m + np.float32(camera.depth_noise_m) * depth_m * depth_m * noise
    depth_m = depth_m * valid_mask
    if camera.depth_outlier_fraction:
        outlier_count = rng.binomial(depth_m.size, camera.depth_outlier_fraction)
        # A mismatch is uniform in disparity, so most outliers are near.
        disparities = rng.uniform(1 / far_m, 1 / max(near_m, 0.1), outlier_count)
        depth_m.flat[rng.integers(depth_m.size, size=outlier_count)] = 1 / disparities
    return depth_m


def add_floor_reflections(
    depth_m: Array, camera: Camera, position: Array, rotation: Array
) -> Array:
    """Where level floor mirrors a ceiling lamp, the depth is that of the lamp's mirror image."""
    rays = rotation.astype(np.float32) @ get_pixel_rays(camera).reshape(-1, 3).T
    height_m, flat_m = float(position[2]), depth_m.ravel().copy()
    on_floor = np.flatnonzero((np.abs(height_m + rays[2] * flat_m) < 0.005) & (flat_m > 0))
    image_m = flat_m[on_floor] * np.float32(1 + _LAMP_HEIGHT_M / height_m)
    x, y = (
        (rays[axis].take(on_floor) * image_m + float(position[axis])) / _LAMP_SPACING_M
        for axis in (0, 1)
    )
    squared_distances = (x - np.rint(x)) ** 2 + (y - np.rint(y)) ** 2
    is_lamp = squared_distances < (_LAMP_RADIUS_M / _LAMP_SPACING_M) ** 2
    flat_m[on_floor[is_lamp]] = image_m[is_lamp]
    return flat_m.reshape(depth_m.shape)
