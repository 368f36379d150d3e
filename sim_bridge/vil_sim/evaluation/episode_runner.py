"""The runner that runs and scores every trial, in any environment."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from tqdm import tqdm

from vil_nav.errors import ConfigError
from vil_nav.policy.policy import Policy
from vil_sim.evaluation.environments import Environment
from vil_sim.evaluation.protocol import EvaluationProtocol
from vil_sim.evaluation.records import build_episode_record, trace_floor_outline
from vil_sim.evaluation.results import Record, ResultStore, get_rank_and_world_size
from vil_sim.evaluation.trials import Trial, select_map_trials, select_shard
from vil_sim.rendering.viewpoints import get_standard_viewpoint, sample_viewpoint


@dataclass(frozen=True)
class EpisodeRunner:
    """`open_environment` takes a scene id. `camera_seed` seeds each episode's viewpoint."""

    open_environment: Callable[[str], Environment]
    policy: Policy
    protocol: EvaluationProtocol
    camera_seed: int

    def run_shard(self, trials: Sequence[Trial], store: ResultStore) -> None:
        """Run this process's shard of `trials`, skipping those that `store` already holds."""
        rank, world_size = get_rank_and_world_size()
        shard = select_shard(trials, rank, world_size)
        pending = [index for index in shard if not store.has_result(index)]
        finished_count = len(shard) - len(pending)
        map_trials = select_map_trials(trials)
        for index in tqdm(
            pending, total=len(shard), initial=finished_count, unit="episode", disable=rank > 0
        ):
            store.add_result(index, self.run_trial(trials[index], with_floor=index in map_trials))

    def run_trial(self, trial: Trial, with_floor: bool = False) -> Record:
        """Run and score `trial`. `with_floor` adds the outline of its storey to the record."""
        environment = self.open_environment(trial.episode.scene_id)
        episode = trial.episode.load()
        rng = Random(f"{self.camera_seed}/{episode.id}")
        requested = sample_viewpoint(
            trial.viewpoint, rng, get_standard_viewpoint(self.policy.contract)
        )
        viewpoint = environment.resolve_viewpoint(requested)
        trajectory = environment.run_episode(episode, viewpoint, rng)
        record = build_episode_record(episode, trajectory, environment.world, viewpoint)
        is_truncated = self.protocol.is_paper and self.policy.reader.is_too_long(
            episode.instruction
        )
        record["instruction_cut"] = is_truncated
        if trial.cell:
            record["cell"] = trial.cell
        if with_floor:
            with suppress(ConfigError):  # The scene may exceed MAX_FLOOR_AREA_M2.
                if floor := environment.get_floor_map(trial.episode.start_z_m):
                    record["floor"] = trace_floor_outline(floor)
        return record
