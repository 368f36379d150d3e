"""Conversion of images to an ideal pinhole camera on the lens's axes, by their CameraInfo.

The profile gives the pose of the lens itself, so the baseline in P's fourth column does not apply,
and the rotation R of a rectified image is inverted.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from vil_nav.errors import SensorError
from vil_nav.geometry import Array
from vil_nav.messages.decoding import decode_pinhole
from vil_nav.perception.cameras import Pinhole, get_pixel_rays, is_in_image_bounds

# The numbers of coefficients in D that each model allows.
_COEFFICIENT_COUNTS = {
    "plumb_bob": (4, 5, 8),
    "rational_polynomial": (8, 12, 14),
    "equidistant": (4,),
    "fisheye": (4,),
}
_NEGLIGIBLE_SHIFT_PX = 0.1
_ASPECT_TOLERANCE = 0.015
_ZOOM_STEP, _MIN_ZOOM, _MAX_ZOOM = 1.01, 0.6, 3.0
_RECALIBRATION_REMEDY = "Recalibrate the camera, or use a rectified topic."


def is_rectified_topic(topic: str) -> bool:
    """Whether `topic` follows image_pipeline's naming: image_rect, image_rect_color, and so on."""
    return not {"rect", "rectified", "undistorted"}.isdisjoint(topic.replace("/", "_").split("_"))


@dataclass(frozen=True)
class Calibration:
    """`camera` is K for raw images and P for rectified ones, at the full resolution.

    `windows` are the regions (x, y, width, height) that an image may show, by preference.
    """

    camera: Pinhole
    windows: tuple[tuple[int, int, int, int], ...]
    binning: tuple[int, int]
    skew: float = 0.0
    distortion: tuple[float, ...] = ()
    is_fisheye: bool = False
    rotation: tuple[float, ...] = (1, 0, 0, 0, 1, 0, 0, 0, 1)

    @classmethod
    def from_info(cls, info: Any, *, is_rectified: bool) -> "Calibration":
        rectified_camera, window = decode_pinhole(info), _get_window(info)
        binning = (max(info.binning_x, 1), max(info.binning_y, 1))
        calibration = cls(rectified_camera, (window,), binning)
        if info.k[0] == 0:  # Some drivers fill in only P.
            return calibration
        if not is_rectified:
            return _apply_distortion_model(calibration, info)
        calibration = replace(calibration, rotation=_get_rotation(info))
        if info.roi.do_rectify and window[2:] != (info.width, info.height):
            rectified_window = _rectify_window(
                _apply_distortion_model(calibration, info), rectified_camera
            )
            return replace(calibration, windows=(rectified_window, window))
        return calibration

    def undistort_image(self, pixels: Array) -> tuple[Array, Pinhole]:
        """Undistort `pixels`, RGB [H, W, 3] or planar depth [H, W], without a blank border."""
        camera, maps = _compute_maps(self, pixels.shape[1], pixels.shape[0])
        if maps is None:
            return pixels, camera
        columns, rows, depth_scale = maps
        is_depth = pixels.ndim == 2
        # Interpolating depth would create false surfaces between an edge and its background.
        interpolation = cv2.INTER_NEAREST if is_depth else cv2.INTER_LINEAR
        pixels = cv2.remap(pixels, columns, rows, interpolation, borderMode=cv2.BORDER_REPLICATE)
        return pixels * depth_scale if is_depth else pixels, camera


def _get_window(info: Any) -> tuple[int, int, int, int]:
    roi = info.roi
    x, y = roi.x_offset, roi.y_offset
    width, height = roi.width or info.width - x, roi.height or info.height - y
    if min(width, height) <= 0 or x + width > info.width or y + height > info.height:
        raise SensorError(
            f"The roi, {roi.width}x{roi.height} at ({x}, {y}), exceeds the calibrated size of "
            f"{info.width}x{info.height}.",
            "Give roi in pixels of the full, unbinned image.",
        )
    return x, y, width, height


def _get_rotation(info: Any) -> tuple[float, ...]:
    rotation = np.reshape(info.r, (3, 3)) if np.any(info.r) else np.eye(3)
    if not (np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02) and rotation[2, 2] > 0.8):
        raise SensorError(
            "The rectification matrix R is not a small rotation.", _RECALIBRATION_REMEDY
        )
    return tuple(rotation.ravel().tolist())


def _apply_distortion_model(calibration: Calibration, info: Any) -> Calibration:
    """Return `calibration` with the K, D and distortion model of `info` instead of P."""
    fx, skew, cx, _, fy, cy = map(float, info.k[:6])
    model, distortion = info.distortion_model or "plumb_bob", tuple(map(float, info.d))
    if not (np.isfinite([fx, skew, cx, fy, cy, *distortion]).all() and min(fx, fy) > 0):
        raise SensorError("K or D holds an invalid number.", _RECALIBRATION_REMEDY)
    is_fisheye = model in ("equidistant", "fisheye")
    if is_fisheye and not any(distortion[4:]):  # RealSense pads D to five values.
        distortion = (*distortion, 0.0, 0.0, 0.0, 0.0)[:4]
    elif not any(distortion):
        distortion = ()
    if distortion and model not in _COEFFICIENT_COUNTS:
        raise SensorError(
            f"The distortion_model {model!r:.40} is not supported.",
            "Use plumb_bob, rational_polynomial or equidistant, or a rectified topic.",
        )
    if distortion and len(distortion) not in _COEFFICIENT_COUNTS[model]:
        raise SensorError(
            f"D has {len(distortion)} values; {model} takes one of {_COEFFICIENT_COUNTS[model]}.",
            _RECALIBRATION_REMEDY,
        )
    camera = Pinhole(info.width, info.height, fx, fy, cx, cy)
    return replace(
        calibration, camera=camera, skew=skew, distortion=distortion, is_fisheye=is_fisheye
    )


def _to_matrix(camera: Pinhole) -> Array:
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])


def _rectify_window(raw: Calibration, rectified: Pinhole) -> tuple[int, int, int, int]:
    """Return the bounding box of the raw window's rectified corners, as image_geometry does."""
    x, y, width, height = raw.windows[0]
    corners = np.array([[[u, v] for u in (x, x + width) for v in (y, y + height)]], float)
    undistort = cv2.fisheye.undistortPoints if raw.is_fisheye else cv2.undistortPoints
    points = undistort(
        corners,
        _to_matrix(raw.camera),
        np.array(raw.distortion or (0.0,) * 4),
        R=np.reshape(raw.rotation, (3, 3)),
        P=_to_matrix(rectified),
    ).reshape(-1, 2)
    lower, upper = np.ceil(points.min(axis=0) - 1e-3), np.floor(points.max(axis=0) + 1e-3)
    (left, top), (width, height) = lower.astype(int).tolist(), (upper - lower).astype(int).tolist()
    return left, top, max(width, 1), max(height, 1)


def _fit_camera(calibration: Calibration, width: int, height: int) -> Pinhole:
    """The intrinsics on the image's own pixel grid, after roi, binning and any uniform scaling."""
    full_camera, (binning_x, binning_y) = calibration.camera, calibration.binning
    for accepts_scaling in (False, True):
        for x, y, window_width, window_height in calibration.windows:
            size = (max(window_width // binning_x, 1), max(window_height // binning_y, 1))
            is_scaled = abs(width * size[1] / (height * size[0]) - 1) < _ASPECT_TOLERANCE
            if size == (width, height) or (accepts_scaling and is_scaled):
                cropped = Pinhole(
                    size[0] * binning_x,
                    size[1] * binning_y,
                    full_camera.fx,
                    full_camera.fy,
                    full_camera.cx - x,
                    full_camera.cy - y,
                )
                is_native = (cropped.width, cropped.height) == (width, height)
                return cropped if is_native else cropped.with_size(width, height)
    raise SensorError(
        f"The image is {width}x{height}, but its CameraInfo describes {size[0]}x{size[1]}, which "
        "has another aspect ratio.",
        "Give the calibration that belongs to this image, with any crop in its roi.",
    )


def _map_pixels(calibration: Calibration, source: Pinhole, target: Pinhole) -> tuple[Array, Array]:
    """For each pixel of `target`, its column and row in the image that `source` describes."""
    opencv_module: Any = cv2.fisheye if calibration.is_fisheye else cv2
    columns, rows = opencv_module.initUndistortRectifyMap(
        _to_matrix(source),
        np.array(calibration.distortion or (0.0,) * 4),
        np.reshape(calibration.rotation, (3, 3)).T.astype(float),
        _to_matrix(target),
        (target.width, target.height),
        cv2.CV_32FC1,
    )
    # OpenCV ignores K's skew.
    skew = calibration.skew * source.fx / calibration.camera.fx
    return columns + np.float32(skew / source.fy) * (rows - np.float32(source.cy)), rows


def _select_output_camera(calibration: Calibration, source: Pinhole) -> Pinhole:
    """Return the widest view that the image fills. A blank border would count as missing depth."""

    def zoom_camera(zoom: float) -> Pinhole:
        return replace(source, fx=source.fx * zoom, fy=source.fy * zoom)

    def is_filled(zoom: float) -> bool:
        view = zoom_camera(zoom)
        # A coarse grid whose outermost samples are the view's outermost pixels.
        scale_x, scale_y = 32 / max(view.width - 1, 1), 32 / max(view.height - 1, 1)
        grid = Pinhole(
            33, 33, view.fx * scale_x, view.fy * scale_y, view.cx * scale_x, view.cy * scale_y
        )
        columns, rows = _map_pixels(calibration, source, grid)
        # Beyond its calibrated range, a polynomial folds back into the image.
        is_monotonic = (np.diff(columns, axis=1) > 0).all() and (np.diff(rows, axis=0) > 0).all()
        return bool(is_monotonic and is_in_image_bounds(source, columns, rows).all())

    zoom = 1.0
    while not is_filled(zoom):
        if (zoom := zoom * _ZOOM_STEP) > _MAX_ZOOM:
            raise SensorError(
                "K, D and R leave no usable part of the image.", _RECALIBRATION_REMEDY
            )
    while zoom > _MIN_ZOOM and is_filled(zoom / _ZOOM_STEP):
        zoom /= _ZOOM_STEP
    return zoom_camera(zoom)


@lru_cache(maxsize=32)
def _compute_maps(
    calibration: Calibration, width: int, height: int
) -> tuple[Pinhole, tuple[Array, Array, Array] | None]:
    """The output's camera, and its source columns, source rows and depth factors, if needed."""
    source = _fit_camera(calibration, width, height)
    shifts_px = np.array(_map_pixels(calibration, source, source))
    shifts_px -= np.indices((height, width), np.float32)[::-1]
    if np.abs(shifts_px).max() < _NEGLIGIBLE_SHIFT_PX:
        return source, None
    camera = _select_output_camera(calibration, source)
    # Planar depth is measured along the optical axis, which R rotates.
    depth_scale = 1 / (get_pixel_rays(camera) @ np.array(calibration.rotation[6:], np.float32))
    return camera, (*_map_pixels(calibration, source, camera), depth_scale)
