"""Room-to-Room's files: routes with instructions, connectivity graphs and submissions."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, RootModel

from vil_nav.errors import ConfigError
from vil_nav.geometry import Pose
from vil_nav.policy.observation import MAX_PROVIDED_WAYPOINTS
from vil_sim.datasets.episodes import Episode
from vil_sim.datasets.json_files import read_json
from vil_sim.graph.precomputed_features import FeatureStore, convert_heading_to_yaw
from vil_sim.graph.world import GraphWorld

MAX_VIEWPOINTS = 5000
# These of a training file's buildings, sorted by name, are held out for tuning.
_HELD_OUT = np.s_[5::10]
_ROUTES_REMEDY = "With --sim graph, give a Room-to-Room file, such as R2R_val_unseen.json."
_GRAPH_REMEDY = "Give the connectivity directory of the Matterport3D simulator."


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class _Route(_Entry):
    scan: str = Field(pattern=r"^\w[\w.-]*$")
    path_id: str
    path: list[str] = Field(min_length=1, max_length=1000)
    heading: float = Field(ge=-2 * math.tau, le=2 * math.tau)
    instructions: list[str] = Field(min_length=1)


class _Viewpoint(_Entry):
    image_id: str
    pose: list[Annotated[float, Field(ge=-1e6, le=1e6)]] = Field(min_length=16, max_length=16)
    included: bool
    unobstructed: list[bool]


_RouteFile = RootModel[Annotated[list[_Route], Field(min_length=1)]]
_GraphFile = RootModel[Annotated[list[_Viewpoint], Field(min_length=1, max_length=MAX_VIEWPOINTS)]]


@dataclass(frozen=True)
class GraphData:
    """Each episode's `scene_id` is a key of `worlds`. `record` identifies the input files."""

    episodes: list[Episode]
    worlds: dict[str, GraphWorld]
    record: dict[str, Any]


def load_graph_data(
    path: Path,
    scenes: Path | None,
    features: Path | None = None,
    objects: Path | None = None,
    held_out: bool | None = None,
) -> GraphData:
    """`held_out` selects the tuning buildings (True), the training buildings (False) or all."""
    content, sha256 = read_json(path, _RouteFile, _ROUTES_REMEDY)
    if duplicate_ids := [
        name for name, n in Counter(r.path_id for r in content.root).items() if n > 1
    ]:
        raise ConfigError(
            f"{path} has path_id {duplicate_ids[0]} twice.", "Give each route its own."
        )
    scans = sorted({route.scan for route in content.root})
    if held_out is not None:
        scans = [scan for scan in scans if (scan in scans[_HELD_OUT]) == held_out]
    if not scans:
        raise ConfigError(f"{path} has too few buildings to hold any out.", "Drop --split tune.")
    directory = scenes or path.parent / "connectivity"
    files = {scan: directory / f"{scan}_connectivity.json" for scan in scans}
    if missing := [file.name for file in files.values() if not file.is_file()]:
        raise ConfigError(
            f"{directory} lacks {len(missing)} of {len(scans)} graphs: {', '.join(missing[:5])}.",
            _GRAPH_REMEDY,
        )
    feature_store = FeatureStore.from_files(features, objects, set(scans))
    worlds = {scan: _read_graph(file, scan, feature_store) for scan, file in files.items()}
    routes = [route for route in content.root if route.scan in worlds]
    has_goals = any(len(route.path) > 1 for route in routes)
    episodes = [
        episode
        for route in routes
        for episode in _build_episodes(route, worlds[route.scan], has_goals)
    ]
    record = {"file": path.name, "task": "r2r-graph", "sha256": sha256, **feature_store.record}
    return GraphData(episodes, worlds, record | ({"split": "tune"} if held_out else {}))


def _read_graph(path: Path, scan: str, feature_store: FeatureStore) -> GraphWorld:
    viewpoints = read_json(path, _GraphFile, _GRAPH_REMEDY)[0].root
    if any(len(viewpoint.unobstructed) != len(viewpoints) for viewpoint in viewpoints):
        raise ConfigError(
            f"{path}: an unobstructed list is not {len(viewpoints)} long.", _GRAPH_REMEDY
        )
    included_indices = [index for index, viewpoint in enumerate(viewpoints) if viewpoint.included]
    adjacency = np.array([viewpoint.unobstructed for viewpoint in viewpoints])[
        np.ix_(included_indices, included_indices)
    ]
    adjacency |= adjacency.T
    np.fill_diagonal(adjacency, False)
    if adjacency.sum(axis=1).max(initial=0) > MAX_PROVIDED_WAYPOINTS:
        raise ConfigError(
            f"{path}: a viewpoint has over {MAX_PROVIDED_WAYPOINTS} neighbours.",
            "Link nearer ones.",
        )
    positions = np.array([viewpoint.pose for viewpoint in viewpoints])[included_indices][
        :, [3, 7, 11]
    ]
    names = [viewpoints[index].image_id for index in included_indices]
    return GraphWorld(positions, adjacency, names, feature_store.get_scan_features(scan, names))


def _build_episodes(route: _Route, world: GraphWorld, has_goal: bool) -> list[Episode]:
    if unknown := set(route.path) - set(world.names):
        raise ConfigError(
            f"Route {route.path_id} passes {min(unknown)!r}, which scan {route.scan} lacks.",
            _GRAPH_REMEDY,
        )
    path = world.positions[[world.names.index(name) for name in route.path]]
    x, y, z = path[0].tolist()
    start = Pose(x, y, convert_heading_to_yaw(route.heading), z)
    goal = path[-1] if has_goal else None
    return [
        Episode(f"{route.path_id}_{number}", route.scan, text, start, goal, path)
        for number, text in enumerate(route.instructions)
    ]


def build_submission(results: Sequence[Mapping[str, Any]], worlds: Mapping[str, GraphWorld]) -> str:
    """Return the text of a Room-to-Room leaderboard file."""
    entries = []
    for result in results:
        world = worlds[result["scene"]]
        poses = zip(world.find_nearest_nodes(result["path"]), result["yaws_rad"], strict=True)
        steps = [
            (world.names[node], convert_heading_to_yaw(yaw) % math.tau, 0.0) for node, yaw in poses
        ]
        entries.append({"instr_id": result["id"], "trajectory": steps})
    return json.dumps(entries)
