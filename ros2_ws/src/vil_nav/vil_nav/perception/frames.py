"""Images with their camera model, extrinsics and base pose."""

from dataclasses import dataclass

import numpy as np

from vil_nav.errors import SensorError
from vil_nav.geometry import Array, Pose, compute_camera_rotation
from vil_nav.perception.cameras import Camera

ORIGIN = Pose(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class CameraExtrinsics:
    """A camera's pose on the base: height above the floor, orientation, and horizontal offset."""

    height_m: float
    yaw_rad: float = 0.0
    tilt_rad: float = 0.0
    roll_rad: float = 0.0
    ahead_m: float = 0.0
    left_m: float = 0.0

    def compute_pose(self, base: Pose) -> tuple[Array, Array]:
        """Position [3] and optical rotation [3, 3] in the base's parent frame; z=0 is the floor."""
        position = np.array([*base.to_odom((self.ahead_m, self.left_m)), self.height_m])
        return position, compute_camera_rotation(
            base.yaw + self.yaw_rad, self.tilt_rad, self.roll_rad
        )


@dataclass(frozen=True, eq=False)
class PosedImage:
    """Colour (uint8 [H, W, 3]) or depth (float metres [H, W]), with the base's pose at its stamp.

    Depth is planar for a pinhole and radial for a 360 degree camera. Zero, NaN and Inf are holes.
    """

    pixels: Array
    camera: Camera
    mount: CameraExtrinsics
    base: Pose = ORIGIN
    stamp_s: float = 0.0

    def __post_init__(self) -> None:
        height, width = self.pixels.shape[:2]
        if (width, height) != (self.camera.width, self.camera.height):
            raise SensorError(
                f"An image is {width}x{height}, but its camera is "
                f"{self.camera.width}x{self.camera.height}.",
                "Give the calibration that belongs to this image.",
            )

    @property
    def heading_rad(self) -> float:
        """The yaw of the optical axis in the odometry frame."""
        return self.base.yaw + self.mount.yaw_rad


@dataclass(frozen=True, eq=False)
class RgbdFrame:
    """One camera's colour and depth. They may differ in size, calibration and stamp."""

    colour: PosedImage
    depth: PosedImage

    @classmethod
    def from_images(
        cls,
        rgb: Array,
        depth_m: Array,
        camera: Camera,
        extrinsics: CameraExtrinsics,
        base: Pose = ORIGIN,
    ) -> "RgbdFrame":
        """Pair simultaneous images, each of any size, that have `camera`'s field of view."""
        colour, depth = (
            PosedImage(pixels, camera.with_size(pixels.shape[1], pixels.shape[0]), extrinsics, base)
            for pixels in (rgb, depth_m)
        )
        return cls(colour, depth)


def is_measured(depth_m: Array) -> Array:
    """Return the mask of `depth_m` that is finite and positive."""
    return np.isfinite(depth_m) & (depth_m > 0)
