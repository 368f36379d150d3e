"""The sources of an evaluation's episodes, and of the worlds in which they run."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from vil_sim.datasets.episodes import EPISODES_PER_HOME, Episode, EpisodeMetadata, list_episodes
from vil_sim.datasets.routes import is_route_file
from vil_sim.datasets.vln_ce import Dataset, build_leaderboard_file, load_dataset, locate_scenes
from vil_sim.evaluation.config import EvaluationConfig
from vil_sim.evaluation.results import Record
from vil_sim.gltf.scene_files import SceneFile
from vil_sim.graph.r2r_dataset import build_submission, load_graph_data
from vil_sim.worlds.world import open_simulator

_NO_GOALS_NOTE = "These episodes have no goals, so there are predictions and no scores."


@dataclass(frozen=True)
class EpisodeSource:
    """`selected` are run. The wrong-instruction ablation takes its texts from all of `pool`."""

    task: str
    record: dict[str, Any]
    pool: list[EpisodeMetadata]
    selected: list[EpisodeMetadata]
    # Yields a function from a scene id to a World or, with `--sim graph`, to a GraphWorld.
    open_worlds: Callable[[], AbstractContextManager[Callable[[str], Any]]]
    notes: list[str] = field(default_factory=list)
    # Returns the name and the text of a leaderboard file.
    build_predictions: Callable[[list[Record]], tuple[str, str]] | None = None


def create_source(config: EvaluationConfig) -> EpisodeSource:
    """Return the episodes of `config.dataset`, or generated ones if it is None."""
    if config.dataset is None:
        return _create_generated_source(config)
    if config.sim == "graph":
        return _create_graph_source(config, config.dataset)
    return _create_file_source(config, config.dataset)


def _create_generated_source(config: EvaluationConfig) -> EpisodeSource:
    count = pool_size = config.generated_episode_count
    if config.ablate == "wrong-instruction":  # The instructions come from a second home.
        pool_size = max(count, 2 * EPISODES_PER_HOME)
    pool = list_episodes(config.split, pool_size, config.seed, config.furniture)
    record = {"split": config.split, "furniture": config.furniture}
    open_worlds = partial(open_simulator, config.sim, config.habitat_python)
    return EpisodeSource("r2r", record, pool, pool[:count], open_worlds)


def _create_file_source(config: EvaluationConfig, path: Path) -> EpisodeSource:
    dataset = load_dataset(path, config.ground_truth, config.languages)
    selected = locate_scenes(dataset.episodes[: config.episodes], config.scenes or path.parent)
    config.validate_trial_count(len(selected))
    files = sorted({SceneFile.from_id(episode.scene_id).path for episode in selected})
    source = EpisodeSource(
        dataset.task,
        dataset.record | {"scene_bytes": {file.name: file.stat().st_size for file in files}},
        _list_metadata(dataset.episodes),
        _list_metadata(selected),
        partial(open_simulator, config.sim, config.habitat_python),
    )
    if is_route_file(path):
        return source
    return replace(
        source,
        notes=_list_dataset_notes(dataset, config.is_paper),
        build_predictions=partial(build_leaderboard_file, dataset.task),
    )


def _create_graph_source(config: EvaluationConfig, path: Path) -> EpisodeSource:
    held_out = True if config.split == "tune" else None
    graphs = load_graph_data(path, config.scenes, config.features, config.objects, held_out)
    pool = _list_metadata(graphs.episodes)
    return EpisodeSource(
        "r2r",
        graphs.record,
        pool,
        pool[: config.episodes],
        lambda: nullcontext(graphs.worlds.__getitem__),
        [_NO_GOALS_NOTE] if graphs.episodes[0].goal is None else [],
        lambda results: ("predictions.json", build_submission(results, graphs.worlds)),
    )


def _list_metadata(episodes: list[Episode]) -> list[EpisodeMetadata]:
    return list(map(EpisodeMetadata.from_episode, episodes))


def _list_dataset_notes(dataset: Dataset, is_paper: bool) -> list[str]:
    notes = []
    if is_paper and dataset.task == "r2r" and dataset.record["version"] != "v1-2":
        version = dataset.record["version"] or "of no version that its path names"
        notes.append(f"The paper's figures are for R2R-CE v1-2; this dataset is {version}.")
    if dataset.episodes[0].goal is None:
        notes.append(_NO_GOALS_NOTE)
    elif not dataset.record["ground_truth_sha256"]:
        notes.append("With no ground-truth file, nDTW uses the coarser reference paths.")
    return notes
