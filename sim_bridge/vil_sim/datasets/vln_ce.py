"""R2R-CE and RxR-CE: their episode and ground-truth files, and their leaderboards' formats."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, RootModel

from vil_nav.errors import ConfigError
from vil_nav.geometry import Pose
from vil_sim.datasets.episodes import Episode
from vil_sim.datasets.json_files import read_json
from vil_sim.datasets.routes import is_route_file, load_routes
from vil_sim.gltf.scene_files import SceneFile, is_file_id
from vil_sim.rendering.axes import from_y_up, to_y_up

_REMEDY = "Give an R2R-CE or RxR-CE file: JSON in UTF-8, gzipped or not. R2R needs --sim graph."
_SCENE_PREFIX = "data/scene_datasets/"
_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
_Position = tuple[_Coordinate, _Coordinate, _Coordinate]


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class _Instruction(_Entry):
    instruction_text: str
    instruction_id: int | None = None
    language: str | None = None


class _Goal(_Entry):
    position: _Position


class _Episode(_Entry):
    episode_id: str
    scene_id: str
    start_position: _Position
    start_rotation: tuple[float, float, float, float]
    instruction: _Instruction
    goals: list[_Goal] | None = None
    reference_path: list[_Position] | None = None


class _EpisodeFile(_Entry):
    episodes: list[_Episode] = Field(min_length=1)


class _GroundTruth(_Entry):
    locations: list[_Position] = Field(min_length=1)


_GroundTruthFile = RootModel[dict[str, _GroundTruth]]


@dataclass(frozen=True)
class Dataset:
    """`task` is r2r or rxr. `record` identifies the input files in results.json."""

    episodes: list[Episode]
    task: str
    record: dict[str, Any]


def load_dataset(path: Path, ground_truth: Path | None = None, languages: str = "") -> Dataset:
    """Ground truth defaults to the `_gt` file beside the episodes. Scenes are not yet located."""
    if is_route_file(path):
        if ground_truth or languages:
            raise ConfigError(f"{path} has no ground truth or languages.", "Drop those options.")
        return _load_routes_dataset(path)
    content, sha256 = read_json(path, _EpisodeFile, _REMEDY)
    entries = content.episodes
    if duplicate_ids := [
        name for name, n in Counter(e.episode_id for e in entries).items() if n > 1
    ]:
        raise ConfigError(
            f"{path} has episode {duplicate_ids[0]!r} twice.", "Give each its own id."
        )
    task = "rxr" if entries[0].instruction.instruction_id is not None else "r2r"
    entries = _filter_languages(entries, languages)
    stem = re.sub(r"(?i)(\.json)?(\.gz)?$", "", path.name, count=1)
    default_paths = [path.with_name(f"{stem}_gt{suffix}") for suffix in (".json.gz", ".json")]
    ground_truth = ground_truth or next(filter(Path.exists, default_paths), None)
    paths = {entry.episode_id: entry.reference_path for entry in entries}
    ground_truth_sha256 = None
    if ground_truth:
        ground_truth_file, ground_truth_sha256 = read_json(ground_truth, _GroundTruthFile, _REMEDY)
        if missing := [name for name in paths if name not in ground_truth_file.root]:
            raise ConfigError(
                f"{ground_truth} has no path for episode {missing[0]!r}.",
                "Give the ground truth of the same split and version.",
            )
        paths = {name: ground_truth_file.root[name].locations for name in paths}
    version = re.search(r"(?i)v1[-_.]([23])", "/".join(path.resolve().parts[-3:]))
    record = {
        "file": path.name,
        "task": task,
        "version": version and f"v1-{version[1]}",
        "sha256": sha256,
        "ground_truth_sha256": ground_truth_sha256,
        "languages": languages,
    }
    return Dataset(
        [_convert_episode(entry, paths[entry.episode_id]) for entry in entries], task, record
    )


def _load_routes_dataset(path: Path) -> Dataset:
    episodes = load_routes(path)
    content = [
        (e.instruction, e.goal_only, e.start.yaw, e.reference_path.round(2).tolist())
        for e in episodes
    ]
    sha256 = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    return Dataset(episodes, "r2r", {"file": path.name, "task": "routes", "sha256": sha256})


def _filter_languages(entries: list[_Episode], languages: str) -> list[_Episode]:
    """Keep entries in `languages`. `en` matches `en-US`, `en-IN` and R2R's untagged entries."""
    requested = [
        tag.strip().lower().replace("_", "-") for tag in languages.split(",") if tag.strip()
    ]
    tags = [(entry.instruction.language or "en").lower() for entry in entries]
    available = {*tags, *(tag.split("-")[0] for tag in tags)}
    if missing := [tag for tag in requested if tag not in available]:
        raise ConfigError(
            f"No instruction is in {missing[0]!r}.", f"Use some of: {', '.join(sorted(available))}."
        )
    pairs = zip(entries, tags, strict=True)
    return [
        e for e, tag in pairs if not requested or tag in requested or tag.split("-")[0] in requested
    ]


def _convert_episode(entry: _Episode, path: Sequence[_Position] | None) -> Episode:
    x, y, z = from_y_up(entry.start_position).tolist()
    _, quaternion_y, _, quaternion_w = entry.start_rotation
    goal = from_y_up(entry.goals[0].position) if entry.goals else None
    endpoints = [
        entry.start_position,
        *(goal_entry.position for goal_entry in (entry.goals or [])[:1]),
    ]
    return Episode(
        entry.episode_id,
        entry.scene_id,
        entry.instruction.instruction_text,
        Pose(x, y, 2 * math.atan2(quaternion_y, quaternion_w), z),
        goal,
        from_y_up(path or endpoints),
        instruction_id=entry.instruction.instruction_id,
    )


def locate_scenes(episodes: Sequence[Episode], directory: Path) -> list[Episode]:
    """Resolve each `scene_id` to a file. `directory` may be at any level of that id's path."""
    scene_paths = {
        scene_id: _locate_scene(scene_id, directory)
        for scene_id in dict.fromkeys(episode.scene_id for episode in episodes)
    }
    if missing := [scene_id for scene_id, path in scene_paths.items() if path is None]:
        raise ConfigError(
            f"{directory} lacks {len(missing)} of {len(scene_paths)} scenes: "
            f"{', '.join(missing[:20])}.",
            "Point --scenes at the directory that contains these GLB files.",
        )
    return [replace(episode, scene_id=str(scene_paths[episode.scene_id])) for episode in episodes]


def _locate_scene(scene_id: str, directory: Path) -> str | None:
    if not is_file_id(scene_id):
        return None
    file = SceneFile.from_id(scene_id.replace("\\", "/").removeprefix(_SCENE_PREFIX))
    parts = file.path.parts
    candidates = (directory.joinpath(*parts[skipped:]) for skipped in range(len(parts)))
    return next((replace(file, path=path).id for path in candidates if path.is_file()), None)


def build_leaderboard_file(task: str, results: Sequence[Mapping[str, Any]]) -> tuple[str, str]:
    """Return the file name and the text of a submission for `task`."""
    if task == "rxr":
        ordered = sorted(results, key=lambda result: result["instruction_id"])
        lines = [
            {"instruction_id": r["instruction_id"], "path": to_y_up(r["path"]).tolist()}
            for r in ordered
        ]
        return "predictions.jsonl", "".join(json.dumps(line) + "\n" for line in lines)
    states = {}
    for result in results:
        poses = zip(to_y_up(np.array(result["path"])).tolist(), result["yaws_rad"], strict=True)
        steps = [{"position": point, "heading": yaw, "stop": False} for point, yaw in poses]
        states[result["id"]] = [*steps, steps[-1] | {"stop": True}]
    return "predictions.json", json.dumps(states)
