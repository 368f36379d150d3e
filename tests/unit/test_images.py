"""Decoding of raw and compressed image messages."""

import array
import struct
from itertools import takewhile

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from vil_nav.errors import SensorError
from vil_nav.messages import decoding
from vil_nav.perception.cameras import Pinhole
from vil_nav.ros import messages

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
MILLIMETRES = np.arange(2500, 2548, dtype=np.uint16).reshape(6, 8)


def create_raw_image(pixels, encoding, padding=0):
    data = b"".join(row.tobytes() + b"\xff" * padding for row in pixels)
    message = Image(height=6, width=8, encoding=encoding, step=len(data) // 6)
    message.data, message.is_bigendian = array.array("B", data), int(pixels.dtype.byteorder == ">")
    return message


def create_compressed_image(pixels, format_, suffix=".png", header=b""):
    data = header + cv2.imencode(suffix, pixels)[1].tobytes()
    return CompressedImage(format=format_, data=array.array("B", data))


@pytest.mark.parametrize(
    "message",
    [
        create_raw_image(RGB, "rgb8"),
        create_raw_image(RGB[..., ::-1], "bgr8", padding=5),
        create_raw_image(np.dstack([RGB[..., ::-1], RGB[..., :1]]), "bgra8"),
        create_compressed_image(RGB[..., ::-1], "rgb8; png compressed bgr8"),
        messages.make_image_message(RGB, Header()),
    ],
)
def test_colour_encodings_agree(message):
    np.testing.assert_array_equal(decoding.to_rgb(message), RGB)


@pytest.mark.parametrize(
    "message",
    [
        create_raw_image(MILLIMETRES, "16UC1", padding=3),
        create_raw_image(MILLIMETRES.astype(">u2"), "mono16"),
        create_raw_image((MILLIMETRES / 1000).astype(np.float32), "32FC1", padding=8),
        create_compressed_image(MILLIMETRES, "16UC1; compressedDepth png", header=bytes(12)),
        create_compressed_image(
            np.rint(1e5 / (MILLIMETRES / 1000) - 1000).astype(np.uint16),
            "32FC1; compressedDepth",
            header=struct.pack("<iff", 0, 1e5, -1000),
        ),
    ],
)
def test_depth_encodings_agree(message):
    np.testing.assert_allclose(decoding.to_depth_m(message), MILLIMETRES / 1000, atol=1e-4)


@pytest.mark.parametrize(
    ("decode", "message", "expected"),
    [
        (
            decoding.to_depth_m,
            create_compressed_image(RGB[..., 0], "16UC1; jpeg compressed", ".jpg"),
            "JPEG",
        ),
        (decoding.to_depth_m, create_raw_image(RGB, "rgb8"), "16UC1"),
        (decoding.to_rgb, create_raw_image(RGB, "bayer_rggb8"), "'bayer_rggb8' is not supported"),
        (decoding.to_rgb, create_raw_image(RGB[..., 0], "rgb8"), "step"),
        (decoding.to_rgb, Image(encoding="rgb8"), "0x0"),
        (decoding.to_rgb, CompressedImage(format="jpeg"), "damaged"),
        (decoding.decode_pinhole, CameraInfo(width=8, height=6), "not calibrated"),
    ],
)
def test_invalid_message_error_states_the_cause(decode, message, expected):
    with pytest.raises(SensorError, match=expected):
        decode(message)


def create_rvl_image(millimetres):
    nibbles, previous, pixels = [], 0, millimetres.ravel().tolist()

    def append_varint(number):
        while number > 7:
            nibbles.append(8 | number & 7)
            number >>= 3
        nibbles.append(number)

    while pixels:
        append_varint(len(zeros := list(takewhile(lambda value: not value, pixels))))
        append_varint(len(nonzeros := list(takewhile(bool, pixels[len(zeros) :]))))
        for value in nonzeros:
            append_varint(2 * abs(value - previous) - (value < previous))
            previous = value
        pixels = pixels[len(zeros) + len(nonzeros) :]
    digits = "".join(f"{nibble:x}" for nibble in nibbles) + "0" * (-len(nibbles) % 8)
    words = np.frombuffer(bytes.fromhex(digits), ">u4").astype("<u4").tobytes()
    data = bytes(12) + struct.pack("<II", *millimetres.shape[::-1]) + words
    return CompressedImage(format="16UC1; compressedDepth rvl", data=array.array("B", data))


@pytest.mark.parametrize("seed", range(6))
def test_rvl_is_lossless_and_truncation_is_detected(seed):
    rng = np.random.default_rng(seed)
    millimetres = rng.integers(0, 2 ** (3 * seed + 1), (9, 14)) * (rng.random((9, 14)) > seed / 8)
    message = create_rvl_image(millimetres)
    np.testing.assert_allclose(decoding.to_depth_m(message), millimetres / 1000, atol=1e-5)
    message.data = message.data[:-8]
    with pytest.raises(SensorError, match="damaged"):
        decoding.to_depth_m(message)


def test_both_yuv_byte_orders_decode_to_the_image():
    uniform_rgb = np.broadcast_to(RGB[0, 0], RGB.shape).copy()
    for encoding, code in (("yuv422", cv2.COLOR_RGB2YUV_UYVY), ("yuyv", cv2.COLOR_RGB2YUV_YUY2)):
        decoded = decoding.to_rgb(create_raw_image(cv2.cvtColor(uniform_rgb, code), encoding))
        np.testing.assert_allclose(decoded, uniform_rgb, atol=3)


def test_calibration_keeps_an_off_centre_principal_point():
    camera = Pinhole(960, 540, 700.0, 710.0, 450.5, 290.0)
    assert decoding.decode_pinhole(messages.make_info_message(camera, Header())) == camera
