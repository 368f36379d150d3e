"""Colour and depth from image files."""

from pathlib import Path

import cv2
import numpy as np

from vil_nav.errors import ConfigError, SensorError
from vil_nav.geometry import Array

MAX_FILE_BYTES = 2**28
MAX_PIXELS = 2**27
_DEPTH_REMEDY = "Save depth with one channel: 16-bit millimetres (PNG) or float metres (TIFF)."


def _read_image(path: Path, flags: int) -> Array:
    try:
        if not 0 < (size_bytes := path.stat().st_size) <= MAX_FILE_BYTES:
            raise SensorError(
                f"{path} is empty or over 256 MiB: it has {size_bytes} bytes.", "Check the path."
            )
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    except OSError as error:
        raise SensorError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    except cv2.error:
        pixels = None
    if pixels is None:
        raise SensorError(f"{path} is not an image, or is truncated.", "Give a PNG, JPEG or TIFF.")
    if (pixel_count := pixels.shape[0] * pixels.shape[1]) > MAX_PIXELS:
        raise SensorError(
            f"{path} has {pixel_count} pixels; the limit is {MAX_PIXELS}.", "Scale it down."
        )
    return pixels


def read_rgb(path: Path) -> Array:
    return cv2.cvtColor(_read_image(path, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def read_depth_m(path: Path) -> Array:
    pixels = _read_image(path, cv2.IMREAD_UNCHANGED)
    if pixels.ndim == 3 and (pixels[..., :3] == pixels[..., :1]).all():
        pixels = pixels[..., 0]  # Some editors save grey as three equal channels.
    if pixels.ndim == 3 or pixels.dtype == np.uint8:
        raise SensorError(f"{path} is an 8-bit or colour image, not depth.", _DEPTH_REMEDY)
    return pixels.astype(np.float32) / (1 if pixels.dtype.kind == "f" else 1000)


def check_equirectangular(path: Path, pixels: Array, alternative: str = "") -> None:
    """`alternative` is appended to the error's remedy."""
    height, width = pixels.shape[:2]
    if abs(width / height - 2) > 0.05:
        remedy = (
            f"Give an equirectangular image, which is twice as wide as it is high. {alternative}"
        )
        raise SensorError(f"{path} is {width}x{height}.", remedy.strip())


def check_plot_path(output_path: Path, *input_paths: Path) -> None:
    is_input = output_path.resolve() in map(Path.resolve, input_paths)
    if output_path.suffix.lower() != ".png" or is_input:
        raise ConfigError(
            f"The plot cannot be written to {output_path}.", "Give --out a new .png file."
        )
