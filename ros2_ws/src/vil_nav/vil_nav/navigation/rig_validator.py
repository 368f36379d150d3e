"""What a camera rig can observe, and whether that suffices for driving."""

import math
from functools import lru_cache

import numpy as np

from vil_nav.navigation.context import StepContext
from vil_nav.navigation.head_controller import HeadController
from vil_nav.perception.coverage import (
    BEARINGS_RAD,
    CameraWithExtrinsics,
    compute_blind_radius_m,
    compute_fov_rad,
    find_bearings_within,
)
from vil_nav.status import NavigationFault, StatusReason


class RigValidator:
    """Every depth camera must have delivered an image, which gives its field of view."""

    def __init__(self, context: StepContext, head_controller: HeadController) -> None:
        self._context, self._head_controller = context, head_controller

    @property
    def is_omnidirectional(self) -> bool:
        return _covers_full_circle(tuple(self._context.sensor_buffer.list_cameras()))

    def check_rig(self) -> None:
        """Raise a NavigationFault if low obstacles or overhangs could not be observed in time."""
        thresholds, sensor_buffer = self._context.thresholds.mapping, self._context.sensor_buffer
        _, extrinsics = sensor_buffer.list_cameras()[0]
        prefix = (
            f"From {extrinsics.height_m:.3g} m at a tilt of "
            f"{math.degrees(extrinsics.tilt_rad):.3g} degrees, the cameras do not see"
        )
        if self.compute_floor_blind_radius_m() > thresholds.max_floor_blind_radius_m:
            raise NavigationFault(
                StatusReason.BLIND_RIG,
                f"{prefix} the floor within {thresholds.max_floor_blind_radius_m:g} m, so low "
                "obstacles and steps would not be detected.",
                "Tilt them down or lower them, and have one face ahead.",
            )
        top_m = self._context.profile.height_m + sensor_buffer.correction.height_m
        if self._compute_blind_radius_m(top_m) > thresholds.max_top_blind_radius_m:
            raise NavigationFault(
                StatusReason.BLIND_RIG,
                f"{prefix} up to the robot's top within {thresholds.max_top_blind_radius_m:g} m, "
                "so overhangs would not be detected.",
                "Tilt them up, or mount them higher on the robot.",
            )

    def compute_floor_blind_radius_m(self) -> float:
        """The distance at which the floor enters the view while driving."""
        return self._compute_blind_radius_m(0.0)

    def _compute_blind_radius_m(self, height_m: float) -> float:
        profile, sensor_buffer = self._context.profile, self._context.sensor_buffer
        cameras = sensor_buffer.list_cameras()
        if profile.head:
            tilt_rad = self._head_controller.compute_driving_tilt_rad()
            extrinsics = profile.compute_head_extrinsics(0.0, tilt_rad)
            cameras = [(cameras[0][0], sensor_buffer.correct_extrinsics(extrinsics))]
        return _compute_rig_blind_radius_m(
            tuple(cameras), height_m, profile.rig.min_depth_m, profile.rig.depth_range_m
        )


@lru_cache(maxsize=4)
def _covers_full_circle(cameras: tuple[CameraWithExtrinsics, ...]) -> bool:
    sector_masks = [
        find_bearings_within(extrinsics.yaw_rad, compute_fov_rad(camera, extrinsics)[0] + 0.01)
        for camera, extrinsics in cameras
    ]
    return bool(np.any(sector_masks, axis=0).all())


@lru_cache(maxsize=8)
def _compute_rig_blind_radius_m(
    cameras: tuple[CameraWithExtrinsics, ...],
    height_m: float,
    min_depth_m: float,
    max_depth_m: float,
) -> float:
    """For a rig that does not cover the full circle, only the forward bearing counts."""
    bearings_rad = BEARINGS_RAD if _covers_full_circle(cameras) else BEARINGS_RAD[:1]
    return compute_blind_radius_m(cameras, height_m, max_depth_m, bearings_rad, min_depth_m)
