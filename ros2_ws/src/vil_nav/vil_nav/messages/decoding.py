"""Conversion of ROS messages to arrays and poses, in metres.

Only fields are read, so this needs no rclpy, and also accepts messages from a bag.
"""

import math
import struct
from typing import Any

import cv2
import numpy as np

from vil_nav.errors import SensorError
from vil_nav.geometry import Array, Pose
from vil_nav.messages.rvl import decode_rvl
from vil_nav.perception.cameras import Pinhole
from vil_nav.perception.panorama import MAX_IMAGE_SIDE_PX

# Encoding: (channels, the conversion to RGB).
_COLOUR_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
}
# Encoding: (sample type, metres per unit).
_DEPTH_ENCODINGS = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}
_DEPTH_HEADER, _RVL_HEADER = struct.Struct("<iff"), struct.Struct("<II")
# Drivers that leave range_min at zero mark invalid beams with 0, or with an error code in mm.
_MIN_RANGE_M = 0.02
_PNG_SIGNATURE = b"\x89PNG"


def to_seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def to_pose(message: Any) -> Pose:
    q = message.orientation
    if not any((q.x, q.y, q.z, q.w)):
        raise SensorError("The orientation is all zeros.", "Check the odometry source.")
    yaw_rad = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
    return Pose(message.position.x, message.position.y, yaw_rad)


def decode_scan(scan: Any) -> tuple[Array, Array]:
    """Return the bearings and ranges of the valid returns of the LaserScan `scan`.

    Zero, NaN, +Inf and values outside the limits are invalid. By REP 117, -Inf is an object too
    near to measure, which is reported at `range_min`.
    """
    ranges_m = np.asarray(scan.ranges, float)
    has_angles = math.isfinite(scan.angle_min + scan.angle_increment) and (
        scan.angle_increment != 0 or len(ranges_m) < 2
    )
    if len(ranges_m) and not (has_angles and scan.range_min < scan.range_max):
        raise SensorError(
            f"A scan has angle_min={scan.angle_min:g}, angle_increment={scan.angle_increment:g}, "
            f"range_min={scan.range_min:g} and range_max={scan.range_max:g}.",
            "Correct the scanner's driver, or set `laser: null` in the robot's profile.",
        )
    bearings_rad = scan.angle_min + scan.angle_increment * np.arange(len(ranges_m))
    min_range_m = max(scan.range_min, _MIN_RANGE_M)
    ranges_m = np.where(np.isneginf(ranges_m), min_range_m, ranges_m)
    is_valid = (ranges_m >= min_range_m) & (ranges_m < scan.range_max)
    return bearings_rad[is_valid], ranges_m[is_valid]


def to_rgb(message: Any) -> Array:
    """Decode `message`, an Image or a CompressedImage, to uint8 [H, W, 3]."""
    if hasattr(message, "format"):
        return cv2.cvtColor(_decode_image(bytes(message.data), cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
    channels, conversion = _COLOUR_ENCODINGS.get(message.encoding.lower(), (0, None))
    if not channels or (channels == 2 and message.width % 2):
        raise SensorError(
            f"The colour encoding {message.encoding!r:.40} is not supported.",
            f"Set the driver to one of {', '.join(_COLOUR_ENCODINGS)}.",
        )
    pixels = _read_samples(message, "u1", channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def to_depth_m(message: Any) -> Array:
    if hasattr(message, "format"):
        return _decompress_depth_m(message)
    if message.encoding.lower() not in _DEPTH_ENCODINGS:
        raise SensorError(
            f"The depth encoding {message.encoding!r:.40} is not supported.",
            "Set the driver to 16UC1 (millimetres) or 32FC1 (metres).",
        )
    sample_type, unit_m = _DEPTH_ENCODINGS[message.encoding.lower()]
    return np.asarray(
        np.multiply(_read_samples(message, sample_type, 1)[..., 0], unit_m, dtype=np.float32)
    )


def decode_pinhole(info: Any) -> Pinhole:
    """Return the rectified intrinsics: P, or K if the driver leaves P empty."""
    fx, fy, cx, cy = info.p[[0, 5, 2, 6]] if info.p[0] > 0 else info.k[[0, 4, 2, 5]]
    if not (np.isfinite([fx, fy, cx, cy]).all() and min(fx, fy, info.width, info.height) > 0):
        raise SensorError("The camera is not calibrated.", "Give its driver a calibration.")
    return Pinhole(info.width, info.height, float(fx), float(fy), float(cx), float(cy))


def _read_samples(message: Any, sample_type: str, channels: int) -> Array:
    """Return [height, width, channels], without the padding at the end of each row."""
    dtype = np.dtype(sample_type).newbyteorder(">" if message.is_bigendian else "<")
    height, width, step = message.height, message.width, message.step
    row_bytes = width * channels * dtype.itemsize
    _check_size(width, height)
    if step < row_bytes or len(message.data) != height * step:
        raise SensorError(
            f"A {width}x{height} {message.encoding} image has {len(message.data)} bytes in rows "
            f"of {step}.",
            "Check the driver's encoding and step.",
        )
    rows = np.frombuffer(message.data, np.uint8).reshape(height, step)[:, :row_bytes]
    return np.ascontiguousarray(rows).view(dtype).reshape(height, width, channels)


def _decompress_depth_m(message: Any) -> Array:
    data, format_ = bytes(message.data), message.format.lower()
    has_header = "compresseddepth" in format_
    body, values = data[_DEPTH_HEADER.size :] if has_header else data, None
    if body.startswith(_PNG_SIGNATURE):
        values = _decode_image(body, cv2.IMREAD_UNCHANGED)
    elif format_.endswith("rvl") and len(body) > _RVL_HEADER.size:
        width, height = _RVL_HEADER.unpack_from(body)
        _check_size(width, height)
        values = decode_rvl(body[_RVL_HEADER.size :], width * height).reshape(height, width)
    if values is None or values.dtype != np.uint16 or values.ndim != 2:
        raise SensorError(
            f"Depth sent as {message.format!r:.60} is neither 16-bit PNG nor RVL; JPEG destroys "
            "depth.",
            "Use the raw topic, or compressedDepth.",
        )
    if has_header and format_.startswith("32fc1"):
        _, scale, offset = _DEPTH_HEADER.unpack_from(data)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(values > 0, scale / (values - offset), 0).astype(np.float32)
    return values * np.float32(0.001)


def _decode_image(data: bytes, mode: int) -> Array:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), mode) if data else None
    if pixels is None:
        raise SensorError("A compressed image is damaged.", "Check the driver, or use raw images.")
    _check_size(pixels.shape[1], pixels.shape[0])
    return pixels


def _check_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_IMAGE_SIDE_PX and 0 < height <= MAX_IMAGE_SIDE_PX):
        raise SensorError(
            f"An image is {width}x{height}.", f"Send 1 to {MAX_IMAGE_SIDE_PX} pixels a side."
        )
