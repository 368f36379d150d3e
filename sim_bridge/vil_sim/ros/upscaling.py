"""Rendered images at a real driver's size, which would be too slow to render directly."""

import cv2
import numpy as np

from vil_nav.geometry import Array
from vil_nav.perception.cameras import Camera


def upscale_image(
    pixels: Array, camera: Camera, size_px: tuple[int, int] | None
) -> tuple[Array, Camera]:
    """uint8 RGB or uint16 depth, and its camera, at `size_px`. None leaves them as they are."""
    if size_px is None:
        return pixels, camera
    # Interpolated depth would invent surfaces between an edge and its background.
    interpolation = cv2.INTER_NEAREST_EXACT if pixels.dtype == np.uint16 else cv2.INTER_LINEAR
    return cv2.resize(pixels, size_px, interpolation=interpolation), camera.with_size(*size_px)
