"""Validation and correction of the configured camera pose against the observed floor."""

import math

import numpy as np

from vil_nav.geometry import Array, wrap_angle
from vil_nav.perception.cameras import Pinhole
from vil_nav.perception.floor_plane import fit_floor
from vil_nav.perception.frames import CameraExtrinsics, PosedImage
from vil_nav.robots.profile import Profile
from vil_nav.status import NavigationFault, StatusReason

# Errors of height, tilt and roll.
_NEGLIGIBLE_ERROR = np.array([0.02, math.radians(0.6), math.radians(1.0)])
_CLUSTER_TOLERANCE = np.array([0.04, math.radians(2), math.radians(2)])
_MAX_CORRECTABLE_ERROR = np.array([0.12, math.radians(5), math.radians(5)])
_SECTOR_COUNT, _MIN_SECTOR_COUNT = 8, 6


class ExtrinsicsEstimator:
    """Combines floor fits from several headings, since one view may show only a bed.

    `correction` is None until the estimate is complete. A small error is corrected. A large one is
    a `fault`, unless `fit_height` or `fit_tilt` allows it.
    """

    def __init__(self, profile: Profile, fit_height: bool = False, fit_tilt: bool = False) -> None:
        self._profile, self.is_fitting = profile, fit_height or fit_tilt
        self._limits = np.where([fit_height, fit_tilt, fit_tilt], math.inf, _MAX_CORRECTABLE_ERROR)
        self._errors: dict[int, Array | None] = {}
        self.correction: CameraExtrinsics | None = None
        self.fault: NavigationFault | None = None

    def add_images(self, images: list[PosedImage]) -> None:
        for image in images:
            sector = round(image.heading_rad / math.tau * _SECTOR_COUNT) % _SECTOR_COUNT
            if self.correction or self.fault or sector in self._errors:
                continue
            error = measure_extrinsics_error(image)
            is_omnidirectional = not isinstance(image.camera, Pinhole)
            self._errors |= dict.fromkeys(
                range(_SECTOR_COUNT) if is_omnidirectional else [sector], error
            )
            if error is not None and (np.abs(error) < _NEGLIGIBLE_ERROR).all():
                self.correction = CameraExtrinsics(0.0)
            elif len(self._errors) >= _MIN_SECTOR_COUNT:
                self._estimate_from_clusters(min_view_count=2)

    def finish_estimate(self) -> None:
        """Conclude from the images so far. Call this when the scan of all headings has ended."""
        if not (self.correction or self.fault):
            self._estimate_from_clusters(min_view_count=1 if self.is_fitting else 2)
        self._errors.clear()
        if self.is_fitting and not (self.correction or self.fault):
            raise NavigationFault(
                StatusReason.BAD_MOUNT,
                "No floor is in view, so the camera's pose cannot be fitted.",
                "Move the robot into the open, or give camera_height and camera_tilt.",
            )

    def _estimate_from_clusters(self, min_view_count: int) -> None:
        errors = np.array([error for error in self._errors.values() if error is not None])
        clusters = [
            errors[(np.abs(errors - error) < _CLUSTER_TOLERANCE).all(axis=1)] for error in errors
        ]
        estimates = [
            (len(cluster), np.median(cluster, axis=0))
            for cluster in clusters
            if len(cluster) >= min_view_count
        ]
        if not estimates:
            return
        # Of equally common planes, the lowest is the floor.
        *_, error = max(
            (
                (bool((np.abs(median) < self._limits).all()), count, median)
                for count, median in estimates
            ),
            key=lambda estimate: (*estimate[:2], estimate[2][0]),
        )
        self.apply_error(error)

    def apply_error(self, error: Array) -> None:
        """Set `correction` or `fault` from a measured error of height, tilt and roll."""
        height_m, tilt_rad, roll_rad = error.tolist()
        if (np.abs(error) < self._limits).all():
            self.correction = CameraExtrinsics(height_m, tilt_rad=tilt_rad, roll_rad=roll_rad)
            return
        rig = self._profile.rig
        remedy = "Restart with the right camera_height and camera_tilt, or with auto for both."
        if self._profile.head:  # With a head, camera_tilt is only the commanded tilt.
            remedy = "Restart with camera_height:=auto camera_tilt:=auto, or calibrate the head."
        self.fault = NavigationFault(
            StatusReason.BAD_MOUNT,
            f"The camera is set as {rig.height_m:g} m high, tilted {rig.tilt_deg:g} and rolled "
            f"{rig.roll_deg:g} degrees, but the floor puts it {rig.height_m + height_m:.2f} m "
            f"high, tilted {rig.tilt_deg + math.degrees(tilt_rad):.1f} and rolled "
            f"{rig.roll_deg + math.degrees(roll_rad):.1f}.",
            remedy,
        )


def measure_extrinsics_error(image: PosedImage) -> Array | None:
    """Return the fitted minus the configured height, tilt and roll, or None without a floor."""
    if (fit := fit_floor(image.pixels, image.camera, configured := image.mount)) is None:
        return None
    roll_rad = wrap_angle(fit.roll_rad - configured.roll_rad)
    return np.array(
        [fit.height_m - configured.height_m, fit.tilt_rad - configured.tilt_rad, roll_rad]
    )
