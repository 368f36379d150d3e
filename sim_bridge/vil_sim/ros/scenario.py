"""The episode of a demo or a simulator node: in a generated home, or in the user's own GLB."""

import os
from pathlib import Path

from vil_nav.errors import ConfigError
from vil_nav.geometry import Pose
from vil_nav.ros.node_parameters import NodeParameters
from vil_sim.datasets.episodes import Episode, generate_episodes
from vil_sim.datasets.routes import is_route_file, load_routes
from vil_sim.scenes import load_scene


def select_episode(settings: NodeParameters) -> Episode:
    """Return the episode that `scene`, `routes` and `route` name, or else the one of `seed`.

    With `scene` alone, the episode has no goal and an empty instruction.
    """
    scene_path = _find_file("scene", settings.scene)
    routes_path = _find_file("routes", settings.routes)
    if scene_path and scene_path.suffix.lower() != ".glb":
        raise ConfigError(f"scene {scene_path} is not a GLB file.", "Give a .glb file.")
    if routes_path:
        return _select_route(routes_path, settings.route, scene_path)
    if scene_path:
        return _create_free_episode(scene_path)
    return generate_episodes(split="val_unseen", count=1, seed=settings.seed)[0]


def _find_file(parameter: str, value: str) -> Path | None:
    if not value:
        return None
    path = Path(os.path.expanduser(value)).absolute()
    if not path.is_file():
        raise ConfigError(f"{parameter} {path} is not a file.", "Check the path.")
    return path


def _select_route(path: Path, index: int, scene_path: Path | None) -> Episode:
    if not is_route_file(path):
        raise ConfigError(f"routes {path} is not a routes file.", "Give a .yaml file.")
    episodes = load_routes(path, scene_path)
    if index >= len(episodes):
        raise ConfigError(
            f"route {index} is out of range for {path}.",
            f"Give a zero-based index from 0 to {len(episodes) - 1}.",
        )
    return episodes[index]


def _create_free_episode(scene_path: Path) -> Episode:
    """The start is the floor position with the largest clearance, facing along x."""
    scene = load_scene(str(scene_path))
    positions = scene.floor.node_positions
    x, y = positions[scene.floor.clearance_m(positions).argmax()].tolist()
    start = Pose(x, y, 0.0, scene.floor_z_m)
    return Episode(scene_path.stem, str(scene_path), "", start, None, start.xyz[None])
