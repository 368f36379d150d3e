"""One camera's recent images, and the detection of missing or frozen depth."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from vil_nav.geometry import wrap_angle
from vil_nav.perception.frames import CameraExtrinsics, PosedImage, is_measured

_MIN_MEASURED_FRACTION = 0.05
_MIN_TRANSLATION_M, _MIN_ROTATION_RAD = 0.02, 0.02


@dataclass
class ImageBuffer:
    """`images` have no base pose yet. `mapped` is the newest posed image that was accepted."""

    topic: str
    mount: CameraExtrinsics
    images: deque[PosedImage] = field(default_factory=lambda: deque(maxlen=8))
    mapped: PosedImage | None = None
    is_blind: bool = False
    is_frozen: bool = False
    _first_identical: PosedImage | None = None

    @property
    def newest_s(self) -> float | None:
        return self.images[-1].stamp_s if self.images else None

    def clear(self) -> None:
        self.images.clear()
        self.mapped = self._first_identical = None

    def accept_depth(self, depth: PosedImage) -> bool:
        """Return whether `depth` is new. A hung driver may repeat one image with new stamps."""
        if self.mapped and depth.stamp_s == self.mapped.stamp_s:
            return False
        sample, first = depth.pixels[::3, ::3], self._first_identical
        self.is_blind = bool(is_measured(sample).mean() < _MIN_MEASURED_FRACTION)
        if self.is_blind or not first or first.pixels[::3, ::3].tobytes() != sample.tobytes():
            self._first_identical = first = depth
        self.is_frozen = _has_camera_moved(first, depth)
        if not self.is_frozen:
            self.mapped = depth
        return not self.is_frozen


def _has_camera_moved(first: PosedImage, later: PosedImage) -> bool:
    rotations_rad = (
        later.heading_rad - first.heading_rad,
        later.mount.tilt_rad - first.mount.tilt_rad,
    )
    # A camera that faces sideways can pass along a flat wall and see no change.
    is_forward_facing = abs(wrap_angle(later.mount.yaw_rad)) < 0.1
    has_translated = (
        is_forward_facing and math.dist(first.base.xy, later.base.xy) > _MIN_TRANSLATION_M
    )
    return has_translated or bool(
        np.abs(wrap_angle(np.array(rotations_rad))).max() > _MIN_ROTATION_RAD
    )
