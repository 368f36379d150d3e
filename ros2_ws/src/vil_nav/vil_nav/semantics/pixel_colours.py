"""Which colour names could describe a pixel. The ranges overlap, since lighting varies."""

import cv2
import numpy as np

from vil_nav.geometry import Array
from vil_nav.semantics.vocabulary import COLOURS

# Of hue in degrees, saturation and value.
_RANGES_BY_COLOUR = {
    "red": ((-30, 18), (0.35, 1), (0.12, 1)),
    "orange": ((10, 45), (0.4, 1), (0.35, 1)),
    "yellow": ((36, 75), (0.25, 1), (0.35, 1)),
    "green": ((42, 190), (0.12, 1), (0.08, 1)),
    "blue": ((170, 255), (0.15, 1), (0.08, 1)),
    "purple": ((245, 335), (0.15, 1), (0.1, 1)),
    "pink": ((-75, 20), (0.1, 0.85), (0.4, 1)),
    "brown": ((-8, 50), (0.15, 1), (0.08, 0.85)),
    "black": ((0, 360), (0, 1), (0, 0.25)),
    "white": ((0, 360), (0, 0.3), (0.45, 1)),
    "grey": ((0, 360), (0, 0.25), (0.12, 0.85)),
}
_LOWER, _UPPER = np.array([_RANGES_BY_COLOUR[name] for name in COLOURS], np.float32).transpose(
    2, 0, 1
)


def match_colour_names(rgb: Array) -> Array:
    """Map uint8 `rgb` [rows, columns, 3] to a mask [rows, columns, len(COLOURS)]."""
    offsets: Array = cv2.cvtColor(rgb / np.float32(255), cv2.COLOR_RGB2HSV)[:, :, None] - _LOWER
    offsets[..., 0] %= 360
    return np.asarray(((offsets >= 0) & (offsets <= _UPPER - _LOWER)).all(axis=-1))
