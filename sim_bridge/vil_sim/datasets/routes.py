"""A user's own instructions in a scan of their building, as a YAML file."""

import math
import os
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, StringConstraints

from vil_nav.config.yaml_loader import FormatVersion, StrictConfig, read_yaml, validate_config
from vil_nav.errors import ConfigError
from vil_nav.geometry import Array, Point, Pose
from vil_sim.datasets.episodes import Episode, resample_path
from vil_sim.gltf.scene_files import SceneFile, UpAxis
from vil_sim.scenes import load_scene
from vil_sim.worlds.navigability_map import FloorMap

MAX_ROUTES_BYTES = 2**20
# A point read from an image may miss the navigable floor by this much, and is snapped to it.
_MAX_SNAP_DISTANCE_M = 0.3


def _reject_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it is not a number")
    return value


def _normalise_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6), BeforeValidator(_reject_boolean)]
_Point = tuple[_Coordinate, _Coordinate]


class _Route(StrictConfig):
    instruction: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    start: _Point
    heading_deg: float = Field(ge=-360, le=360)
    via: list[_Point] = Field(default=[], max_length=50)
    goal: _Point | None  # Required, so that only an explicit null means an absent target.
    goal_only: bool = False


class _RouteFile(StrictConfig):
    format_version: FormatVersion = 1
    scene: str
    up_axis: Annotated[UpAxis | None, BeforeValidator(_normalise_case)] = None
    floor_height_m: _Coordinate | None = None
    routes: list[Any] = Field(min_length=1)


def is_route_file(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def load_routes(path: Path, scene_path: Path | None = None) -> list[Episode]:
    """The reference path is the shortest through each route's points.

    `scene_path` overrides the file's `scene` key.
    """
    values = read_yaml(path, MAX_ROUTES_BYTES)
    if scene_path:
        values["scene"] = str(scene_path.absolute())
    content = validate_config(_RouteFile, values, str(path))
    scene_path = (path.parent / os.path.expanduser(content.scene.replace("\\", "/"))).absolute()
    if not (scene_path.suffix.lower() == ".glb" and scene_path.is_file()):
        raise ConfigError(
            f"{path}: there is no GLB file {scene_path}.",
            "Give its path from this file's directory.",
        )
    sources = [f"{path}, route {n}" for n in range(1, len(content.routes) + 1)]
    routes = [
        validate_config(_Route, *route_and_source)
        for route_and_source in zip(content.routes, sources, strict=True)
    ]
    scene_id = SceneFile(scene_path, content.up_axis, content.floor_height_m).id
    scene, episodes = load_scene(scene_id), []
    for number, (route, source) in enumerate(zip(routes, sources, strict=True), 1):
        points = [
            _snap_to_floor(point, scene.floor, source)
            for point in (route.start, *route.via, route.goal)
            if point
        ]
        segments = [
            _find_segment_path(start, end, scene.floor, source) for start, end in pairwise(points)
        ]
        path_xy = resample_path(np.vstack(segments or points))
        reference_path = np.pad(path_xy, ((0, 0), (0, 1)), constant_values=scene.floor_z_m)
        start = Pose(*points[0], math.radians(route.heading_deg), scene.floor_z_m)
        text = route.instruction
        episodes.append(
            Episode(
                str(number),
                scene_id,
                text,
                start,
                reference_path[-1] if route.goal else None,
                reference_path,
                route.goal_only,
                is_target_absent=route.goal is None,
            )
        )
    return episodes


def _snap_to_floor(point: Point, floor: FloorMap, source: str) -> Point:
    node, gap_m = floor.find_nearest_node(point)
    x, y = floor.node_positions[node].tolist()
    if gap_m > _MAX_SNAP_DISTANCE_M:
        raise ConfigError(
            f"{source}: a robot cannot stand at {list(point)}, which is {gap_m:.2f} m from free "
            f"floor (limit {_MAX_SNAP_DISTANCE_M} m).",
            f"The nearest free floor is at [{x:.1f}, {y:.1f}]; `vil-nav plan` draws it.",
        )
    return x, y


def _find_segment_path(start: Point, end: Point, floor: FloorMap, source: str) -> Array:
    distance_field = floor.distances_to(end)
    if not np.isfinite(distance_field.get_distances_m(start)):
        raise ConfigError(
            f"{source}: no path leads from {np.round(start, 1)} to {np.round(end, 1)}.",
            "Look for a closed door, or a hole in the scanned floor, with `vil-nav plan`.",
        )
    return distance_field.find_path_from(start)
