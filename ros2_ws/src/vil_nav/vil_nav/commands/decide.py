"""`vil-nav decide`."""

import math
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer

from vil_nav.atomic_write import write_atomically
from vil_nav.commands.common_options import Model, describe_decision
from vil_nav.errors import ConfigError, SensorError
from vil_nav.geometry import Array, Pose
from vil_nav.perception.cameras import Equirectangular
from vil_nav.perception.coverage import project_from_base
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics, RgbdFrame, is_measured
from vil_nav.perception.image_io import (
    check_equirectangular,
    check_plot_path,
    read_depth_m,
    read_rgb,
)
from vil_nav.perception.reprojection import reproject_frames
from vil_nav.policy.decision import Decision
from vil_nav.policy.policy import load_policy
from vil_nav.policy.waypoints import CELL_OFFSETS_M
from vil_nav.visualization.labels import draw_label

_PLOT_CAMERA = Equirectangular(1536, 768)
_WHITE, _GREEN, _ORANGE = (255, 255, 255), (60, 220, 90), (255, 150, 30)


def main(
    rgb: Annotated[Path, typer.Option(help="A level, equirectangular image.")],
    depth: Annotated[Path, typer.Option(help="Its radial depth: 16-bit mm, or float metres.")],
    instruction: Annotated[str, typer.Option(help="The navigation instruction.")],
    heading: Annotated[
        float, typer.Option(help="Degrees that the robot faces left of the image's centre.")
    ] = 0.0,
    model: Model = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or tensorrt.")] = "auto",
    out: Annotated[Path, typer.Option(help="The output plot, a PNG file.")] = Path("decision.png"),
) -> dict[str, Any]:
    """Make one decision on a 360 degree image. Positions are metres ahead and to the left."""
    if not math.isfinite(heading):
        raise ConfigError(f"The heading is {heading}.", "Give a finite angle in degrees.")
    check_plot_path(out, rgb, depth)
    colour, depth_m = read_rgb(rgb), read_depth_m(depth)
    check_equirectangular(rgb, colour)
    check_equirectangular(depth, depth_m)
    if not is_measured(depth_m).any():
        raise SensorError(f"{depth} holds no depth: every pixel is a hole.", "Check its export.")
    policy = load_policy(model, device=device)
    session = policy.start(instruction)
    extrinsics = CameraExtrinsics(
        _estimate_camera_height_m(depth_m), yaw_rad=-math.radians(heading)
    )
    panorama = reproject_frames(
        [RgbdFrame.from_images(colour, depth_m, _PLOT_CAMERA, extrinsics)], policy.contract, ORIGIN
    )
    decision = session.step(panorama, Pose(0.0, 0.0, 0.0))
    plot_bgr = cv2.cvtColor(_draw_decision(colour, extrinsics, decision), cv2.COLOR_RGB2BGR)
    write_atomically(out, cv2.imencode(".png", plot_bgr)[1].tobytes())
    return describe_decision(decision) | {"picture": out}


def _estimate_camera_height_m(depth_m: Array) -> float:
    """Estimate for the plot only: the floor is the lowest surface 20 degrees below the horizon."""
    depression_rad = (np.arange(len(depth_m)) + 0.5) / len(depth_m) * math.pi - math.pi / 2
    below_camera_m = (depth_m * np.sin(depression_rad)[:, None])[depression_rad > math.radians(20)]
    below_camera_m = below_camera_m[is_measured(below_camera_m)]
    return float(np.percentile(below_camera_m, 90)) if len(below_camera_m) else 1.25


def _draw_decision(colour: Array, extrinsics: CameraExtrinsics, decision: Decision) -> Array:
    def project_to_pixels(points: Array) -> list[list[int]]:
        column, row, _ = project_from_base(
            _PLOT_CAMERA, extrinsics, np.pad(points, ((0, 0), (0, 1)))
        )
        return list(np.rint(np.column_stack([column, row])).astype(int).tolist())

    image = cv2.resize(
        colour, (_PLOT_CAMERA.width, _PLOT_CAMERA.height), interpolation=cv2.INTER_AREA
    )
    intensities = decision.heatmap.ravel() / decision.heatmap.max()
    for pixel, intensity in zip(
        project_to_pixels(CELL_OFFSETS_M.reshape(-1, 2)), intensities, strict=True
    ):
        if intensity > 0.05:
            cv2.circle(image, pixel, 1 + round(5 * intensity), _ORANGE, -1, cv2.LINE_AA)
    for option in decision.options[1:]:
        ((x, y),) = project_to_pixels(np.array([option.position]))
        is_target = option.position == decision.target
        cv2.circle(image, (x, y), 16, _GREEN if is_target else _WHITE, 5 if is_target else 2)
        draw_label(image, f"{option.probability:.0%}", (x - 20, y - 24))
    ((x, _),) = project_to_pixels(np.array([[1.0, 0.0]]))
    cv2.line(image, (x, 40), (x, 90), _WHITE, 2)
    draw_label(image, "ahead", (x + 8, 72))
    draw_label(image, f"stop: {decision.options[0].probability:.0%}", (16, 32))
    return image
