"""Finished runs, read back from their results.json."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from vil_nav.config.migrations import RESULTS_FORMAT
from vil_nav.errors import ConfigError
from vil_nav.status import StatusReason
from vil_sim.datasets.json_files import read_json
from vil_sim.evaluation.results import RESULTS_NAME, Record
from vil_sim.evaluation.summary import summarise_results

MAX_RUNS = 200
_REMEDY = "Give a directory that `vil-nav eval --out` wrote."
_REQUIRED_SCORES = {"sr", "sr_1m", "osr", "spl", "ndtw", "sdtw", "ne", "path_length", "collisions"}
_BROWSER_ONLY_KEYS = {"path", "reference", "steps", "plan", "events", "outcome"}
_Xy = tuple[float, float]


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Step(_Entry):
    at: _Xy
    target: _Xy
    stop_probability: float
    options: list[tuple[float, float, float]]


class _Plan(_Entry):
    steps: list[str]
    avoid: list[str]


class _Sighting(_Entry):
    phrase: str
    confidence: float
    position: _Xy


class _Event(_Entry):
    step_index: int
    kind: str
    reason: str
    at: _Xy
    target: _Xy | None
    sighting: _Sighting | None


class _Outcome(_Entry):
    message: str
    sighting: _Sighting | None


class _Episode(_Entry):
    """The keys with defaults are missing from the results of earlier releases."""

    id: str
    instruction: str
    instruction_cut: bool
    goal_only: bool
    camera: dict[str, float]
    ending: str
    scores: dict[str, float] | None
    path: list[tuple[float, float, float]] = Field(min_length=1)
    scene: str | None = None
    map: str | None = None
    floor: list[list[_Xy]] | None = None
    cell: _Xy | None = None
    failure: str | None = None
    goal: _Xy | None = None
    reference: list[_Xy] = []
    reference_m: float | None = None
    steps: list[_Step] = []
    target_absent: bool = False
    plan: _Plan | None = None
    events: list[_Event] = []
    outcome: _Outcome | None = None


class _Conditions(_Entry):
    model: str
    data: dict[str, Any]
    seed: int
    protocol: str
    sim: str
    viewpoint: str
    robot: dict[str, Any] | None
    ablation: str
    levelling: str | None = None
    check_waypoints: bool | None = None
    agent: str = "policy"


class _Results(_Entry):
    format_version: int
    run: _Conditions
    episodes: list[_Episode] = Field(min_length=1)

    @field_validator("format_version")
    @classmethod
    def _check_format_version(cls, version: int) -> int:
        if version != RESULTS_FORMAT.current_version:
            raise ValueError(f"version {version} is from a later release; upgrade vil_nav")
        return version

    @model_validator(mode="after")
    def _check_completeness(self) -> "_Results":
        keys = {frozenset(episode.scores) for episode in self.episodes if episode.scores}
        if len(keys) > 1 or not all(score_keys >= _REQUIRED_SCORES for score_keys in keys):
            raise ValueError("some episodes lack some scores")
        cells = Counter(episode.cell for episode in self.episodes)
        if set(cells) != {None}:
            sides = [len({cell[axis] for cell in cells if cell}) for axis in (0, 1)]
            if min(sides) < 2 or len(cells) != sides[0] * sides[1] or len(set(cells.values())) > 1:
                raise ValueError("the grid's cells do not all hold the same episodes")
        return self


@dataclass(frozen=True, eq=False)
class EvaluationRun:
    name: str
    conditions: Record
    # Worst first. Only the first `max_browsed_episodes` keep their paths and decisions.
    episodes: list[Record]
    max_browsed_episodes: int

    @cached_property
    def summary(self) -> Record:
        return summarise_results(self.episodes)


def load_runs(paths: Sequence[Path], max_browsed_episodes: int) -> list[EvaluationRun]:
    """Load `paths`. Each run is named by the shortest suffix of its path that is unique."""
    if len(paths) > MAX_RUNS:
        raise ConfigError(
            f"{len(paths)} runs exceed the limit of {MAX_RUNS}.", "Write several reports."
        )
    files = list(dict.fromkeys(_find_results_file(path).resolve() for path in paths))
    parts = [(f.parent if f.name == RESULTS_NAME else f.with_suffix("")).parts for f in files]
    name_depth = 1
    while len({path_parts[-name_depth:] for path_parts in parts}) < len(set(parts)):
        name_depth += 1
    runs = []
    for file, path_parts in zip(files, parts, strict=True):
        content, _ = read_json(file, _Results, _REMEDY)
        episodes = [
            episode.model_dump(exclude=None if index < max_browsed_episodes else _BROWSER_ONLY_KEYS)
            for index, episode in enumerate(sorted(content.episodes, key=_get_sort_key))
        ]
        runs.append(
            EvaluationRun(
                "/".join(path_parts[-name_depth:]),
                content.run.model_dump(),
                episodes,
                max_browsed_episodes,
            )
        )
    return runs


def _get_sort_key(episode: _Episode) -> tuple[float, ...]:
    scores = episode.scores
    if episode.target_absent:  # A miss sorts after the other failures, and before any success.
        return (2,) if episode.ending == StatusReason.NOT_FOUND else (0.5,)
    return (scores["sr"], scores["spl"], -scores["ne"]) if scores else (2,)


def _find_results_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    if (path / "unfinished").is_dir() and not (path / RESULTS_NAME).exists():
        raise ConfigError(f"The run in {path} is unfinished.", "Run its eval command again.")
    if not (path / RESULTS_NAME).exists():
        is_bag = any(file.suffix in (".mcap", ".db3", ".zstd") for file in path.iterdir())
        detail = " It holds a recording, which `vil-nav replay` reads." if is_bag else ""
        raise ConfigError(f"{path} has no {RESULTS_NAME}.{detail}", _REMEDY)
    return path / RESULTS_NAME
