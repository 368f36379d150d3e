"""`vil-nav plan`."""

import math
from pathlib import Path
from typing import Annotated, Any, cast, get_args

import cv2
import numpy as np
import typer

from vil_nav.atomic_write import write_atomically
from vil_nav.errors import ConfigError
from vil_nav.geometry import Array, path_length_m
from vil_sim.datasets.episodes import Episode
from vil_sim.datasets.routes import is_route_file, load_routes
from vil_sim.glb import GlbScene
from vil_sim.gltf.scene_files import SceneFile, UpAxis
from vil_sim.rendering.scene import Scene
from vil_sim.scenes import load_scene
from vil_sim.worlds.navigability_map import AGENT_HEIGHT_M, AGENT_RADIUS_M

_MAX_SIDE_PX, _MARGIN_M, _MIN_GRID_SPACING_PX = 1400, 1.0, 40
_WHITE, _GREY, _BLUE, _GREEN = (255, 255, 255), (150, 150, 150), (40, 110, 240), (20, 190, 80)


def main(
    file: Annotated[Path, typer.Argument(help="A GLB scan, or a routes file to check.")],
    out: Annotated[Path, typer.Option(help="The output image, a PNG file.")] = Path("plan.png"),
    up_axis: Annotated[
        str | None, typer.Option(help="y or z: the scan's up axis [default: inferred].")
    ] = None,
    floor_height: Annotated[
        float | None,
        typer.Option(
            help="Metres along the up axis: selects a storey [default: the lowest large]."
        ),
    ] = None,
) -> dict[str, Any]:
    """Draw a scan from above, with the coordinates that a routes file uses."""
    if out.suffix.lower() != ".png":
        raise ConfigError(f"--out is {out}, which is not a PNG file.", "Give --out a .png file.")
    if not (is_route_file(file) or file.suffix.lower() == ".glb"):
        raise ConfigError(
            f"{file} is neither a GLB scan nor a routes file.", "Give a .glb or a .yaml file."
        )
    if is_route_file(file):
        if up_axis is not None or floor_height is not None:
            raise ConfigError(
                "--up-axis and --floor-height apply to a scan, and not to a routes file.",
                f"Set up_axis and floor_height_m in {file}.",
            )
        episodes = load_routes(file)
        scene = load_scene(episodes[0].scene_id)
    else:
        episodes, scene = [], load_scene(_create_scene_id(file, up_axis, floor_height))
    assert isinstance(scene, GlbScene)
    image = cv2.cvtColor(_draw_floor_plan(scene, episodes), cv2.COLOR_RGB2BGR)
    write_atomically(out, cv2.imencode(".png", image)[1].tobytes())
    return {
        "picture": out,
        "free_floor_m2": round(scene.floor.free.sum() * scene.floor.cell_m**2, 1),
        "route_lengths_m": [
            round(path_length_m(episode.reference_path), 1) for episode in episodes
        ],
        "up_axis": scene.up_axis,
        "floor_height_m": round(scene.floor_z_m, 2) + 0,
        "storey_heights_m": [round(height_m, 2) + 0 for height_m in scene.storey_heights_m],
        "levelled_slope_percent": round(100 * scene.floor_slope, 1),
        "notes": scene.notes,
    }


def _create_scene_id(path: Path, up_axis: str | None, floor_height_m: float | None) -> str:
    axis = None if up_axis is None else up_axis.strip().lower()
    if axis not in (None, *get_args(UpAxis)):
        raise ConfigError(f"--up-axis is {up_axis!r}.", "Use y or z.")
    if floor_height_m is not None and not math.isfinite(floor_height_m):
        raise ConfigError(f"--floor-height is {floor_height_m}.", "Give a height in metres.")
    return SceneFile(path, cast(UpAxis | None, axis), floor_height_m).id


def _draw_floor_plan(scene: Scene, episodes: list[Episode]) -> Array:
    """Render a top-down view with x right and y up. Non-navigable floor is dark."""
    floor = scene.floor
    low, high = scene.bounds[0, :2] - _MARGIN_M, scene.bounds[1, :2] + _MARGIN_M
    px_per_m, corner = _MAX_SIDE_PX / (high - low).max(), np.array([low[0], high[1]])

    def to_pixels(points: Any) -> Any:
        return np.rint((points - corner) * (px_per_m, -px_per_m)).astype(np.int32)

    def draw_label(text: str, position_px: Array) -> None:
        for colour, thickness in (((0, 0, 0), 3), (_WHITE, 1)):
            cv2.putText(
                image, text, position_px.tolist(), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, thickness
            )

    width, height = to_pixels(np.array([high[0], low[1]]))
    row, column = np.indices((height, width)).reshape(2, -1)
    points = corner + np.column_stack([column, -row]) / px_per_m
    ray_origins = np.column_stack([points, np.full(len(points), AGENT_HEIGHT_M)])
    colours = scene.shade_hits(
        scene.cast_rays(ray_origins, np.broadcast_to((0, 0, -1), ray_origins.shape))
    )
    is_navigable = floor.clearance_m(points)[:, None] >= AGENT_RADIUS_M
    image = np.where(is_navigable, 140 + colours * 0.45, colours * 0.65).astype(np.uint8)
    image = image.reshape(height, width, 3)
    step_m = math.ceil(_MIN_GRID_SPACING_PX / px_per_m)
    for axis, name in enumerate("xy"):
        for coordinate_m in range(math.ceil(low[axis] + 0.5), math.ceil(high[axis] - 0.5), step_m):
            endpoints = np.array([low, high])
            endpoints[:, axis] = coordinate_m
            cv2.polylines(image, [to_pixels(endpoints)], False, _GREY)
            draw_label(f"{name} {coordinate_m}", to_pixels(endpoints[0]) + np.array([3, -5]))
    for episode in episodes:
        line = to_pixels(episode.reference_path[:, :2])
        cv2.polylines(image, [line], False, _BLUE, 2, cv2.LINE_AA)
        arrow_tip = to_pixels(episode.start.to_odom((0.6, 0.0)))
        cv2.arrowedLine(image, line[0].tolist(), arrow_tip.tolist(), _GREEN, 3, tipLength=0.4)
        cv2.circle(image, line[-1].tolist(), 6, _BLUE, cv2.FILLED)
        draw_label(episode.id, line[0] + 8)
    return image
