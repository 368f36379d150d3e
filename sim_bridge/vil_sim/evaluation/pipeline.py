"""A complete evaluation, from its config to its summary and result files."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from vil_nav.atomic_write import write_atomically
from vil_nav.errors import ConfigError, VilNavError
from vil_nav.inference.backbones import get_cache_directory
from vil_nav.navigation.task_preparation import TaskModels, load_task_models
from vil_nav.policy.policy import Policy, load_policy
from vil_sim.datasets.episodes import EpisodeMetadata
from vil_sim.evaluation.config import EvaluationConfig
from vil_sim.evaluation.environments import (
    BaselineEnvironment,
    CameraEnvironment,
    Environment,
    GraphEnvironment,
    RobotEnvironment,
)
from vil_sim.evaluation.episode_runner import EpisodeRunner
from vil_sim.evaluation.protocol import EvaluationProtocol
from vil_sim.evaluation.results import RESULTS_NAME, Record, ResultStore, get_rank_and_world_size
from vil_sim.evaluation.sources import EpisodeSource, create_source
from vil_sim.evaluation.summary import summarise_results
from vil_sim.evaluation.trials import Trial, list_grid_trials, swap_instructions

_RESUME_REMEDY = "Finished episodes are kept: run the same command to go on."


def run_evaluation(config: EvaluationConfig) -> Record:
    """Run or resume the evaluation. Rank 0 returns the summary; other ranks return their rank."""
    source = create_source(config)
    episodes = _select_episodes(config, source)
    rank, world_size = get_rank_and_world_size()
    threads = config.threads or (1 if world_size > 1 else None)
    policy, models = _load_ablated_policy(config, threads), None
    if config.resolved_agent == "node":
        models = load_task_models(config.model, config.device, threads)
    protocol = config.build_protocol(source.task)
    trials = _list_trials(config, episodes, policy)
    run_record = _build_run_record(config, policy, source, len(episodes))
    for note in source.notes if rank == 0 else ():
        print(f"Note: {note}", file=sys.stderr)

    run_hash = hashlib.sha256(json.dumps(run_record).encode()).hexdigest()[:16]
    default_directory = get_cache_directory() / "evaluations" / run_hash
    create_environment = _select_environment_factory(config, policy, models, protocol)
    with source.open_worlds() as open_world, FileLock(f"{default_directory}.{rank}.lock"):
        store = ResultStore(config.out or default_directory, run_record)
        runner = EpisodeRunner(
            lambda scene_id: create_environment(open_world(scene_id)),
            policy,
            protocol,
            config.camera_seed,
        )
        try:
            runner.run_shard(trials, store)
            if rank > 0:
                return {"rank": rank}
            results = store.gather_results(len(trials))
        except VilNavError as error:
            raise type(error)(error.cause, f"{error.remedy} {_RESUME_REMEDY}") from error
        summary = summarise_results(results) | {"notes": source.notes}
        store.write_summary(summary, results)
        output_paths = _finalise_output(config, source, results, store.path)
    return summary | {"run": run_record} | output_paths


def _select_episodes(config: EvaluationConfig, source: EpisodeSource) -> list[EpisodeMetadata]:
    episodes = source.selected
    if config.goal_only:
        episodes = [episode for episode in episodes if episode.goal_only]
        if not episodes:
            raise ConfigError("All these episodes name a route.", "Drop --goal-only, or give more.")
    if config.ablate == "wrong-instruction":
        return swap_instructions(episodes, source.pool)
    return episodes


def _load_ablated_policy(config: EvaluationConfig, threads: int | None) -> Policy:
    policy = load_policy(
        config.model,
        precision="fp32" if config.is_paper else config.precision,
        device=config.device,
        threads=threads,
    )
    return policy.without(*config.masked_modalities)


def _list_trials(
    config: EvaluationConfig, episodes: list[EpisodeMetadata], policy: Policy
) -> list[Trial]:
    if config.grid_side:
        return list_grid_trials(episodes, config.grid_side, policy)
    return [Trial(episode, config.viewpoint_protocol) for episode in episodes]


def _select_environment_factory(
    config: EvaluationConfig,
    policy: Policy,
    models: TaskModels | None,
    protocol: EvaluationProtocol,
) -> Callable[[Any], Environment]:
    """Return a function that wraps a world of `config.sim` in its environment."""
    if config.baseline:
        return partial(BaselineEnvironment, baseline=config.baseline)
    if config.sim == "graph":
        return partial(GraphEnvironment, policy=policy, protocol=protocol)
    if config.robot:
        return partial(RobotEnvironment, policy=policy, robot=config.robot, models=models)
    return partial(CameraEnvironment, policy=policy, protocol=protocol, models=models)


def _build_run_record(
    config: EvaluationConfig, policy: Policy, source: EpisodeSource, episode_count: int
) -> Record:
    """Return the stored `run` record. Resuming depends on its keys, their order and its values."""
    return {
        "vil_nav": version("vil-nav"),
        "model": config.baseline or policy.description,
        "data": source.record,
        "episode_count": episode_count,
        "goal_only": config.goal_only or None,
        "protocol": config.protocol,
        "sim": config.sim,
        "viewpoint": config.viewpoint_protocol,
        "robot": config.profile.model_dump(mode="json") if config.profile else config.robot,
        "ablation": config.ablate,
        "seed": config.seed,
        "grid_side": config.grid_side,
        "levelling": None if config.levelling in ("", "trained") else config.levelling,
        "check_waypoints": config.check_waypoints or None,
        "agent": config.resolved_agent,
    }


def _finalise_output(
    config: EvaluationConfig, source: EpisodeSource, results: list[Record], directory: Path
) -> dict[str, Path]:
    """Write any predictions to `directory`, and return the paths of the output files.

    Without `config.out`, only a dataset's run is kept, because it takes hours.
    """
    if not (config.out or config.dataset):
        shutil.rmtree(directory)
        return {}
    paths = {"results": directory / RESULTS_NAME}
    if source.build_predictions and not config.grid_side:
        file_name, text = source.build_predictions(results)
        paths["predictions"] = directory / file_name
        write_atomically(paths["predictions"], text.encode())
    return paths
