"""The field of view and the blind zone of a camera rig."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from vil_nav.geometry import Array, compute_camera_rotation, wrap_angle
from vil_nav.perception.cameras import Camera, Pinhole, is_in_image_bounds
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics, PosedImage

BEARINGS_RAD = np.linspace(0, math.tau, 120, endpoint=False)
CameraWithExtrinsics = tuple[Camera, CameraExtrinsics]


def project_from_base(
    camera: Camera, extrinsics: CameraExtrinsics, points: Array
) -> tuple[Array, Array, Array]:
    """Return the column, row and depth of `points` [..., 3], which are in the base frame."""
    position, rotation = extrinsics.compute_pose(ORIGIN)
    return camera.project_points((points - position) @ rotation)


def compute_fov_rad(camera: Camera, extrinsics: CameraExtrinsics) -> tuple[float, float]:
    """Return the horizontal and vertical field of view, after the roll in `extrinsics`.

    With an off-centre principal point, each is twice its narrower half.
    """
    if not isinstance(camera, Pinhole):
        return math.tau, math.pi
    hfov_rad, vfov_rad = (
        2 * math.atan((side / 2 - abs(centre - (side - 1) / 2)) / focal)
        for side, centre, focal in (
            (camera.width, camera.cx, camera.fx),
            (camera.height, camera.cy, camera.fy),
        )
    )
    return (
        (vfov_rad, hfov_rad) if abs(math.sin(extrinsics.roll_rad)) > 0.7 else (hfov_rad, vfov_rad)
    )


@lru_cache(maxsize=64)
def _measure_half_azimuth_rad(camera: Camera, tilt_rad: float, roll_rad: float) -> float:
    row, column = np.meshgrid(
        *(np.linspace(-0.5, side - 0.5, 9) for side in (camera.height, camera.width))
    )
    rays = camera.unproject_pixels(column, row) @ compute_camera_rotation(0.0, tilt_rad, roll_rad).T
    return float(np.abs(np.arctan2(rays[..., 1], rays[..., 0])).max())


def compute_half_azimuth_rad(camera: Camera, extrinsics: CameraExtrinsics) -> float:
    """The largest bearing of any pixel from the camera's heading. It grows with the tilt."""
    return _measure_half_azimuth_rad(
        camera, round(extrinsics.tilt_rad, 2), round(extrinsics.roll_rad, 2)
    )


def find_bearings_within(heading_rad: float, width_rad: float) -> Array:
    """Return the mask of BEARINGS_RAD in the sector of `width_rad` centred on `heading_rad`."""
    return np.asarray(np.abs(wrap_angle(BEARINGS_RAD - heading_rad)) <= width_rad / 2)


def find_covered_bearings(image: PosedImage) -> Array:
    """Return the mask of BEARINGS_RAD, in the odometry frame, that `image` covers."""
    return find_bearings_within(image.heading_rad, compute_fov_rad(image.camera, image.mount)[0])


def compute_blind_radius_m(
    cameras: Iterable[CameraWithExtrinsics],
    height_m: float,
    range_m: float,
    bearings_rad: Array = BEARINGS_RAD,
    min_depth_m: float = 0.0,
) -> float:
    """Return the maximum over `bearings_rad` of the nearest visible radius at `height_m`.

    The result is infinite if on some bearing no point within `range_m` is visible.
    """
    radii_m = np.arange(0.05, range_m, 0.05)
    x, y = np.outer(np.cos(bearings_rad), radii_m), np.outer(np.sin(bearings_rad), radii_m)
    points = np.stack([x, y, np.full_like(x, height_m)], axis=-1)
    is_visible = np.zeros(x.shape, bool)
    for camera, extrinsics in cameras:
        column, row, depth_m = project_from_base(camera, extrinsics, points)
        is_visible |= is_in_image_bounds(camera, column, row) & (depth_m >= min_depth_m)
    return float(np.where(is_visible, radii_m, math.inf).min(axis=1).max())
