"""The camera's height, tilt and roll, from the floor in one depth image."""

import math

import cv2
import numpy as np

from vil_nav.geometry import Array, compute_camera_rotation, wrap_angle
from vil_nav.perception.cameras import Camera, get_pixel_rays
from vil_nav.perception.frames import CameraExtrinsics, is_measured

_MAX_PIXELS = 8000
_MAX_SEED_COUNT = 80
_MAX_DEPTH_M = 5.0
_MAX_TILT_ERROR_RAD, _MAX_ROLL_ERROR_RAD = math.radians(55), math.radians(25)
_MIN_FLOOR_FRACTION = 0.025
_MAX_FRACTION_BELOW = 0.03
_MIN_WIDTH_M = 0.06
_MIN_NORMAL_COSINE = math.cos(math.radians(30))


def fit_floor(depth_m: Array, camera: Camera, prior: CameraExtrinsics) -> CameraExtrinsics | None:
    """Return the camera's pose above the floor, or None if `depth_m` shows no floor.

    Only the tilt and roll of `prior` are used, and they may be approximate. The floor is the
    largest near-horizontal plane with almost no points below it, which excludes a table beside
    visible floor.
    """
    points, normals, pixel_count = _compute_points_and_normals(depth_m, camera)
    up = compute_camera_rotation(0.0, prior.tilt_rad, prior.roll_rad)[2]
    seeds = np.flatnonzero(normals @ up > math.cos(_MAX_TILT_ERROR_RAD + 0.2))
    # Depth noise grows with range.
    tolerance_m = 0.012 + 0.004 * (points**2).sum(axis=1) ** 0.75
    best_fit, best_count = None, _MIN_FLOOR_FRACTION * pixel_count
    is_unassigned = np.ones(len(points), bool)
    for seed in np.random.default_rng(0).permutation(seeds)[:_MAX_SEED_COUNT]:
        if not is_unassigned[seed]:
            continue
        normal, height_m = normals[seed], -float(normals[seed] @ points[seed])
        for tolerance_factor in (3.0, 2.0, 1.0, 1.0):
            above_m = points @ normal + height_m
            is_inlier = (np.abs(above_m) < tolerance_factor * tolerance_m) & (
                normals @ normal > _MIN_NORMAL_COSINE
            )
            if is_inlier.sum() < 10:
                break
            normal, height_m, width_m = _fit_plane(points[is_inlier], tolerance_m[is_inlier] ** -2)
        else:
            is_unassigned &= ~is_inlier
            fit = _plane_to_extrinsics(normal, height_m)
            fraction_below = np.mean(above_m < -0.05 - 2 * tolerance_m)
            is_floor = fraction_below < _MAX_FRACTION_BELOW and width_m > _MIN_WIDTH_M
            if is_floor and _is_plausible_fit(fit, prior) and is_inlier.sum() > best_count:
                best_fit, best_count = fit, is_inlier.sum()
    return best_fit


def _compute_points_and_normals(depth_m: Array, camera: Camera) -> tuple[Array, Array, int]:
    """Return points [N, 3], their normals toward the lens, and the number of sampled pixels."""
    scale = min(1.0, math.sqrt(_MAX_PIXELS / depth_m.size))
    size = (max(8, round(camera.width * scale)), max(8, round(camera.height * scale)))
    depth_m = cv2.resize(depth_m.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    is_valid = is_measured(depth_m) & (depth_m < _MAX_DEPTH_M)
    points = get_pixel_rays(camera.with_size(*size)) * np.where(is_valid, depth_m, 0)[..., None]
    weight = cv2.blur(is_valid.astype(np.float32), (5, 5))
    smoothed_points = cv2.blur(points, (5, 5)) / np.maximum(weight, 1e-3)[..., None]
    tangent_x, tangent_y = (
        smoothed_points[2:-2, 4:] - smoothed_points[2:-2, :-4],
        smoothed_points[4:, 2:-2] - smoothed_points[:-4, 2:-2],
    )
    has_normal = (is_valid & (cv2.erode(weight, np.ones((5, 5), np.uint8)) > 0.3))[2:-2, 2:-2]
    normals = np.cross(tangent_y[has_normal], tangent_x[has_normal])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    return points[2:-2, 2:-2][has_normal], normals, depth_m.size


def _fit_plane(points: Array, weights: Array) -> tuple[Array, float, float]:
    """Return the normal toward the lens, the lens's distance, and the minor in-plane deviation."""
    centre = np.average(points, axis=0, weights=weights)
    variances, axes = np.linalg.eigh(np.cov(points.T, aweights=weights))
    normal = axes[:, 0] * -np.sign(axes[:, 0] @ centre)
    return normal, -float(normal @ centre), math.sqrt(max(variances[1], 0.0))


def _plane_to_extrinsics(up: Array, height_m: float) -> CameraExtrinsics:
    tilt_rad = math.asin(np.clip(up[2], -1, 1))
    return CameraExtrinsics(height_m, tilt_rad=tilt_rad, roll_rad=math.atan2(-up[0], -up[1]))


def _is_plausible_fit(fit: CameraExtrinsics, prior: CameraExtrinsics) -> bool:
    return (
        0.05 < fit.height_m < 3
        and abs(fit.tilt_rad - prior.tilt_rad) < _MAX_TILT_ERROR_RAD
        and abs(wrap_angle(fit.roll_rad - prior.roll_rad)) < _MAX_ROLL_ERROR_RAD
    )
