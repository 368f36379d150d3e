"""Reprojection of posed frames from any rig into the policy's 12 square views.

All cameras are assumed to share one optical centre: their offsets are small relative to a room.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np

from vil_nav.errors import SensorError
from vil_nav.geometry import Array, Pose, compute_camera_rotation, wrap_angle
from vil_nav.perception.cameras import (
    Camera,
    Pinhole,
    find_nearest_pixel,
    get_pixel_rays,
    is_in_image_bounds,
)
from vil_nav.perception.depth_inpainting import inpaint_depth
from vil_nav.perception.frames import CameraExtrinsics, PosedImage, RgbdFrame
from vil_nav.perception.panorama import VIEW_COUNT, VIEW_STEP_RAD, Panorama, SensorSpec

# Headings are rounded to this, so that odometry jitter causes no misses in the table cache.
_YAW_STEP_RAD = math.radians(0.25)
_ANGLE_TOLERANCE_RAD = math.radians(0.5)
_MEAN_COLOUR_ROW_STRIDE = 8


@dataclass(frozen=True)
class _SourceCamera:
    camera: Camera
    yaw_rad: float
    tilt_rad: float
    roll_rad: float

    @cached_property
    def rotation(self) -> Array:
        return compute_camera_rotation(self.yaw_rad, self.tilt_rad, self.roll_rad)


@dataclass(frozen=True, eq=False)
class _Patch:
    """The region of one view that one source camera fills. The tables cover only `window`."""

    source_index: int
    window: tuple[slice, slice]
    mask: Array
    column: Array
    row: Array
    source_depth_per_m: Array


def reproject_frames(
    frames: Sequence[RgbdFrame],
    sensor_spec: SensorSpec,
    pose: Pose | None = None,
    tilt_rad: float | None = None,
    colour_views: Mapping[int, Array] | None = None,
    depth_views: Mapping[int, Array] | None = None,
) -> Panorama:
    """Return the panorama at `pose`, which defaults to the pose of the last of `frames`.

    `tilt_rad` defaults to the rig's tilt, clipped to `sensor_spec.tilt_range_rad`, because a tilted
    ring cannot fill level views. A 360 degree camera gives level views. `colour_views` and
    `depth_views` are precomputed views by index. Colour views that the bundle never reads stay
    black.
    """
    if not frames:
        raise SensorError("There are no frames to make a panorama from.", "Check the cameras.")
    heading_rad = (pose or frames[-1].depth.base).yaw
    depths, size_px = [frame.depth for frame in frames], sensor_spec.rgb_size_px
    if tilt_rad is None:
        tilts_rad = [
            depth.mount.tilt_rad if isinstance(depth.camera, Pinhole) else 0.0 for depth in depths
        ]
        tilt_rad = float(np.clip(np.mean(tilts_rad), *sensor_spec.tilt_range_rad))
    views = dict(colour_views or {})
    missing_indices = [
        index for index in range(0, VIEW_COUNT, sensor_spec.rgb_view_stride) if index not in views
    ]
    views |= reproject_colour(frames, sensor_spec, heading_rad, tilt_rad, missing_indices)
    rgb = np.zeros((VIEW_COUNT, size_px, size_px, 3), np.uint8)
    rgb[list(views)] = list(views.values())
    views = dict(depth_views or {})
    missing_indices = [index for index in range(VIEW_COUNT) if index not in views]
    views |= reproject_depth(frames, sensor_spec, heading_rad, tilt_rad, missing_indices)
    depth_m = np.stack([views[index] for index in range(VIEW_COUNT)])
    return Panorama(rgb, depth_m, height_m=_compute_mean_height_m(depths), tilt_rad=tilt_rad)


def _compute_mean_height_m(images: Sequence[PosedImage]) -> float:
    return float(np.mean([image.mount.height_m for image in images]))


def needs_reprojection(tilt_rad: float, hfov_rad: float, sensor_spec: SensorSpec) -> bool:
    tilt_excess_rad = tilt_rad - np.clip(tilt_rad, *sensor_spec.tilt_range_rad)
    return bool(
        max(abs(tilt_excess_rad), abs(hfov_rad - sensor_spec.hfov_rad)) >= _ANGLE_TOLERANCE_RAD
    )


def reproject_panorama(panorama: Panorama, sensor_spec: SensorSpec) -> Panorama:
    """Reproject `panorama` if its tilt or field of view is outside `sensor_spec`."""
    if panorama.tilt_rad is None and panorama.hfov_rad is None:
        return panorama
    tilt_rad = 0.0 if panorama.tilt_rad is None else panorama.tilt_rad
    hfov_rad = sensor_spec.hfov_rad if panorama.hfov_rad is None else panorama.hfov_rad
    if not (abs(tilt_rad) < math.pi / 2 and 0 < hfov_rad < math.pi):
        raise SensorError(
            f"The panorama has tilt_rad={tilt_rad:g} and hfov_rad={hfov_rad:g}.",
            "Give radians: a tilt between -pi/2 and pi/2, and a field of view between 0 and pi.",
        )
    height, width = panorama.depth.shape[1:]
    if height == width and not needs_reprojection(tilt_rad, hfov_rad, sensor_spec):
        return panorama
    camera = Pinhole.from_hfov(width, height, hfov_rad)
    height_m = panorama.height_m or sensor_spec.standard_height_m
    frames = [
        RgbdFrame.from_images(
            rgb, depth, camera, CameraExtrinsics(height_m, view * VIEW_STEP_RAD, tilt_rad)
        )
        for view, (rgb, depth) in enumerate(zip(panorama.rgb, panorama.depth, strict=True))
    ]
    return replace(reproject_frames(frames, sensor_spec), height_m=panorama.height_m)


def reproject_colour(
    frames: Sequence[RgbdFrame],
    sensor_spec: SensorSpec,
    heading_rad: float,
    tilt_rad: float,
    indices: Sequence[int],
) -> dict[int, Array]:
    """Return the colour views at `indices`. Pixels that no camera covers get the mean colour."""
    size_px = sensor_spec.rgb_size_px
    view = Pinhole.from_hfov(size_px, size_px, sensor_spec.hfov_rad)
    images = [frame.colour for frame in frames]
    mean_colour = np.mean(
        [cv2.mean(image.pixels[::_MEAN_COLOUR_ROW_STRIDE])[:3] for image in images], axis=0
    )
    sources = tuple(
        replace(source, camera=_downscale_camera(source.camera, view))
        for source in _build_source_cameras(images, heading_rad)
    )
    get_downscaled_image = cache(
        lambda source: _downscale_image(images[source].pixels, sources[source].camera)
    )
    views = {index: np.full((size_px, size_px, 3), mean_colour, np.uint8) for index in indices}
    for index, rgb in views.items():
        for patch in _compute_patches(sources, view, index, tilt_rad):
            pixels = get_downscaled_image(patch.source_index)
            sampled = cv2.remap(
                pixels, patch.column, patch.row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
            cv2.copyTo(sampled, patch.mask.view(np.uint8), rgb[patch.window])
    return views


def reproject_depth(
    frames: Sequence[RgbdFrame],
    sensor_spec: SensorSpec,
    heading_rad: float,
    tilt_rad: float,
    indices: Sequence[int],
) -> dict[int, Array]:
    """Return the depth views at `indices`, with their holes inpainted."""
    size_px, images = sensor_spec.depth_size_px, [frame.depth for frame in frames]
    view = Pinhole.from_hfov(size_px, size_px, sensor_spec.hfov_rad)
    views = np.zeros((len(indices), size_px, size_px), np.float32)
    coverage_masks, sources = (
        np.zeros(views.shape, bool),
        _build_source_cameras(images, heading_rad),
    )
    for index, view_m, is_covered in zip(indices, views, coverage_masks, strict=True):
        for patch in _compute_patches(sources, view, index, tilt_rad):
            image, mask = images[patch.source_index], patch.mask
            # Interpolating depth would create false surfaces at edges, so use the nearest pixel.
            pixel = find_nearest_pixel(image.camera, patch.column[mask], patch.row[mask])
            depth_m = image.pixels.ravel()[pixel] / patch.source_depth_per_m[mask]
            view_m[patch.window][mask] = depth_m
            is_covered[patch.window] |= mask
    far_m = sensor_spec.depth_range_m[1]
    inpainted_m = inpaint_depth(
        views, coverage_masks, view, tilt_rad, _compute_mean_height_m(images), far_m
    )
    return dict(zip(indices, inpainted_m, strict=True))


def _downscale_camera(camera: Camera, view: Pinhole) -> Camera:
    """Halve `camera`'s resolution until it is at most twice `view`'s, to prevent aliasing."""
    while camera.pixels_per_rad > 2 * view.pixels_per_rad and min(camera.width, camera.height) > 1:
        camera = camera.with_size(camera.width // 2, camera.height // 2)
    return camera


def _downscale_image(pixels: Array, camera: Camera) -> Array:
    """Downscale `pixels` to `camera`'s size by halving, for which OpenCV has a fast path."""
    while (width := pixels.shape[1]) > camera.width:
        pixels = cv2.resize(pixels, (width // 2, len(pixels) // 2), interpolation=cv2.INTER_AREA)
    return pixels


def _build_source_cameras(
    images: list[PosedImage], heading_rad: float
) -> tuple[_SourceCamera, ...]:
    def build_source_camera(image: PosedImage) -> _SourceCamera:
        yaw_step_count = round(wrap_angle(image.base.yaw - heading_rad) / _YAW_STEP_RAD)
        yaw_rad = image.mount.yaw_rad + yaw_step_count * _YAW_STEP_RAD
        return _SourceCamera(image.camera, yaw_rad, image.mount.tilt_rad, image.mount.roll_rad)

    return tuple(map(build_source_camera, images))


@lru_cache(maxsize=2 * VIEW_COUNT)
def _compute_patches(
    sources: tuple[_SourceCamera, ...], view: Pinhole, view_index: int, tilt_rad: float
) -> list[_Patch]:
    """Fill a view from the best-aligned source first, which leaves the fewest seams."""
    view_rotation = compute_camera_rotation(view_index * VIEW_STEP_RAD, tilt_rad)
    rotations = [view_rotation.T @ source.rotation for source in sources]
    rays = get_pixel_rays(view).reshape(-1, 3).T
    is_unfilled, patches = np.ones((view.height, view.width), bool), []
    for index in np.argsort([-rotation[2, 2] for rotation in rotations]).tolist():
        camera = sources[index].camera
        if math.acos(min(max(rotations[index][2, 2], -1), 1)) > _compute_half_diagonal_fov_rad(
            view
        ) + _compute_half_diagonal_fov_rad(camera):
            continue
        # Each axis is contiguous in memory, which makes the projection much faster.
        rotated_rays = (rotations[index].T.astype(np.float32) @ rays).reshape(
            3, view.height, view.width
        )
        column, row, depth_per_m = camera.project_points(rotated_rays.transpose(1, 2, 0))
        mask = is_unfilled & is_in_image_bounds(camera, column, row)
        if mask.any():
            left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
            window = np.s_[top : top + height, left : left + width]
            tables = (table[window].astype(np.float32) for table in (column, row, depth_per_m))
            patches.append(_Patch(index, window, mask[window], *tables))
            is_unfilled &= ~mask
        if not is_unfilled.any():
            break
    return patches


@lru_cache(maxsize=32)
def _compute_half_diagonal_fov_rad(camera: Camera) -> float:
    """The angle from a camera's axis to its farthest corner."""
    if not isinstance(camera, Pinhole):
        return math.pi
    corners = get_pixel_rays(camera)[[0, 0, -1, -1], [0, -1, 0, -1]]
    return math.atan(np.hypot(corners[:, 0], corners[:, 1]).max()) + 1 / camera.pixels_per_rad
