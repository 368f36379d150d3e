"""Conversion between Habitat's and glTF's axes (y up, -z forward) and REP 103 (x forward, z up)."""

import numpy as np
from numpy.typing import ArrayLike

from vil_nav.geometry import Array

# With this rotation, a Habitat heading equals the yaw.
_Z_UP_TO_Y_UP = np.array([[0.0, -1.0, 0.0], [0.0, 0.0, 1.0], [-1.0, 0.0, 0.0]])
_OPENGL_TO_OPTICAL = np.diag([1.0, -1.0, -1.0])


def to_y_up(points: ArrayLike) -> Array:
    return np.asarray(points) @ _Z_UP_TO_Y_UP.T


def from_y_up(points: ArrayLike) -> Array:
    return np.asarray(points) @ _Z_UP_TO_Y_UP


def camera_to_y_up(rotation: Array) -> Array:
    """An optical rotation as that of an OpenGL camera."""
    return np.asarray(_Z_UP_TO_Y_UP @ rotation @ _OPENGL_TO_OPTICAL)
