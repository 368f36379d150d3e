"""`vil-nav calibrate`."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from vil_nav.commands import common_options
from vil_nav.errors import ConfigError, SensorError
from vil_nav.perception.cameras import Pinhole
from vil_nav.perception.floor_plane import fit_floor
from vil_nav.perception.frames import CameraExtrinsics, PosedImage
from vil_nav.perception.image_io import read_depth_m

_COLLECTION_S = 1.5


def main(
    depth: Annotated[
        Path | None, typer.Option(help="16-bit mm, or float metres [default: the live topics].")
    ] = None,
    intrinsics: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="FX FY CX CY", help="Of the depth image, in pixels."),
    ] = None,
    roll: Annotated[
        float,
        typer.Option(min=-180, max=180, help="The approximate roll of --depth: 90 for Stretch."),
    ] = 0.0,
    robot: common_options.Robot = "auto",
    namespace: common_options.Namespace = "",
    sim: common_options.Sim = False,
) -> dict[str, Any]:
    """Fit the floor, for the camera's height in metres, and its tilt (up) and roll in degrees."""
    if (depth is None) != (intrinsics is None):
        raise ConfigError(
            "--depth and --intrinsics must be given together.", "Give both, or neither."
        )
    if depth and intrinsics:
        images = [_read_depth_file(depth, intrinsics, roll)]
    else:
        images = _collect_depth_images(
            robot, common_options.make_namespace_absolute(namespace), sim
        )
    fits = [fit for image in images if (fit := fit_floor(image.pixels, image.camera, image.mount))]
    if not fits:
        raise SensorError(
            "No floor is in view.",
            "Face the camera toward a few square metres of open floor. For a camera on its side, "
            "give --roll.",
        )
    height_m, *angles_rad = np.median(
        [(fit.height_m, fit.tilt_rad, fit.roll_rad) for fit in fits], axis=0
    )
    tilt_deg, roll_deg = np.degrees(angles_rad).round(1)
    return {"height": round(height_m, 3), "tilt": tilt_deg, "roll": roll_deg}


def _read_depth_file(path: Path, intrinsics: tuple[float, ...], roll_deg: float) -> PosedImage:
    depth_m, (fx, fy, cx, cy) = read_depth_m(path), intrinsics
    height, width = depth_m.shape
    is_focal_plausible = all(width / 20 < focal < width * 20 for focal in (fx, fy))
    if not (is_focal_plausible and 0 < cx < width and 0 < cy < height):
        raise ConfigError(
            f"The intrinsics {fx:g} {fy:g} {cx:g} {cy:g} do not fit a {width}x{height} image.",
            "Give FX FY CX CY in pixels, as in K of its CameraInfo.",
        )
    extrinsics = CameraExtrinsics(0.0, roll_rad=math.radians(roll_deg))
    return PosedImage(depth_m, Pinhole(width, height, fx, fy, cx, cy), extrinsics)


def _collect_depth_images(robot: str, namespace: str, sim: bool) -> list[PosedImage]:
    from vil_nav.ros.topic_monitor import open_topic_monitor  # A file needs no ROS.

    with open_topic_monitor(
        common_options.build_parameters(robot=robot, sim=sim), namespace
    ) as monitor:
        monitor.collect_messages(_COLLECTION_S)
        # The fit needs no odometry, so depth without a pose is usable too.
        images = monitor.depth_images or [
            image for stream in monitor.sensor_buffer.depth for image in stream.images
        ]
        if not images:
            message = f"No depth arrived on {monitor.sensor_buffer.depth[0].topic}."
            raise SensorError(message, "`vil-nav doctor` says why.")
    return images
