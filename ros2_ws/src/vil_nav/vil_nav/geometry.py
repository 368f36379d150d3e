"""Poses and rotations in metres and radians, on REP 103 axes (x forward, y left, z up)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vil_nav.errors import SensorError

Array = NDArray[Any]
Point = tuple[float, float]


def wrap_angle(angle_rad: Any) -> Any:
    """Wrap `angle_rad`, a number or an array, to [-pi, pi)."""
    return (angle_rad + math.pi) % math.tau - math.pi


@dataclass(frozen=True)
class Pose:
    """The base on the floor, in the odometry frame. Yaw is counter-clockwise."""

    x: float
    y: float
    yaw: float
    z: float = 0.0

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.x, self.y, self.yaw, self.z))):
            raise SensorError(f"{self} is not finite.", "Check the odometry source.")

    @property
    def xy(self) -> Point:
        return (self.x, self.y)

    @property
    def xyz(self) -> Array:
        return np.array([self.x, self.y, self.z])

    def to_odom(self, points_in_base: ArrayLike) -> Array:
        """Transform `points_in_base` [..., 2] to the odometry frame."""
        return np.asarray(points_in_base) @ self._compute_rotation().T + self.xy

    def to_base(self, points_in_odom: ArrayLike) -> Array:
        """Transform `points_in_odom` [..., 2] to the base frame."""
        return (np.asarray(points_in_odom) - self.xy) @ self._compute_rotation()

    def _compute_rotation(self) -> Array:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin], [sin, cos]])


def compute_camera_rotation(yaw_rad: float, tilt_rad: float = 0.0, roll_rad: float = 0.0) -> Array:
    """The 3x3 rotation from optical axes (x right, y down, z forward) to level axes.

    The camera is rolled clockwise about its own axis, tilted (positive up), then yawed.
    """
    cos_yaw, sin_yaw = math.cos(yaw_rad), math.sin(yaw_rad)
    cos_tilt, sin_tilt = math.cos(tilt_rad), math.sin(tilt_rad)
    cos, sin = math.cos(roll_rad), math.sin(roll_rad)
    # The columns are the camera's right, down and forward.
    unrolled = [
        [sin_yaw, sin_tilt * cos_yaw, cos_tilt * cos_yaw],
        [-cos_yaw, sin_tilt * sin_yaw, cos_tilt * sin_yaw],
        [0.0, -cos_tilt, sin_tilt],
    ]
    return np.array([(cos * x + sin * y, cos * y - sin * x, z) for x, y, z in unrolled])


def path_length_m(points: ArrayLike) -> float:
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())
