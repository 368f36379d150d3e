"""Runs a batch of episodes under a mixture of the expert and the planner, and records it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vil_nav.geometry import Array
from vil_nav.policy.position_features import describe_map
from vil_sim.evaluation.metrics import SUCCESS_M
from vil_train.data.collation import build_presence_mask, pad_arrays, pad_by_key
from vil_train.data.instruction_encoder import InstructionEncoder
from vil_train.distributed import as_tensor
from vil_train.environments.base import TrainingEpisode
from vil_train.networks.blocks import MASKED, build_key_mask
from vil_train.networks.planner import PlannerContext, PlannerOutput
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import RolloutSettings
from vil_train.stages.observations import EpisodeObserver, TensorBatch
from vil_train.stages.stage import MicroBatch


@dataclass(frozen=True)
class RolloutStep:
    """One decision of the B episodes that are still running, over N map tokens."""

    output: PlannerOutput
    # [B, N], False at padding.
    is_present: Tensor
    # [B, N], over STOP and the ghost nodes.
    log_probabilities: Tensor
    expert_probabilities: Tensor
    # One array for each episode whose world has them.
    auxiliary_targets: list[Array]
    progress_targets: Array


@dataclass(frozen=True)
class Rollout:
    steps: list[RolloutStep]
    success_rate: float


class RolloutCollector:
    def __init__(
        self,
        network: PolicyNetwork,
        settings: RolloutSettings,
        instruction_encoder: InstructionEncoder,
        observer: EpisodeObserver,
    ) -> None:
        self._network, self._settings = network, settings
        self._instruction_encoder, self._observer = instruction_encoder, observer

    def collect_rollout(self, episodes: list[TrainingEpisode], batch: MicroBatch) -> Rollout:
        """Run each of `episodes` until it stops or reaches `settings.max_decisions`."""
        instructions = [episode.episode.instruction for episode in episodes]
        context = self._instruction_encoder.encode_instructions(instructions, batch.rng)
        expert_probability = self._settings.compute_expert_probability(batch.step)
        # The panorama tokens of all decisions so far, and how many each decision added.
        tokens = as_tensor(np.zeros((len(episodes), 0, self._network.config.block.width), "f4"))
        token_counts, steps, active = [], [], episodes
        for _ in range(self._settings.max_decisions):
            observation = self._observer.observe_episodes(active, batch.rng)
            views = self._network.encode_panorama(**observation.panorama_inputs)
            tokens = torch.cat([tokens, views], dim=1)
            token_counts.append(views.shape[1])
            pooling = [episode.map.build_pooling_matrix(token_counts) for episode in active]
            inputs = observation.planner_inputs | {
                "features": pad_arrays(pooling) @ tokens,
                "views": views,
                "view_mask": observation.panorama_inputs["mask"],
            }
            step = self._run_planner(active, context, inputs)
            steps.append(step)

            actions = _sample_actions(step, expert_probability)
            context = context.apply_actions(step.output, actions)
            moves = {index: action for index, action in enumerate(actions.tolist()) if action}
            if not moves:
                break
            for index, action in moves.items():
                active[index].apply_action(action)
            if len(moves) < len(active):
                active, indices = [active[index] for index in moves], as_tensor(np.array([*moves]))
                context, tokens = context.select_episodes(indices), tokens.index_select(0, indices)
        success_rate = float(np.mean([episode.error_m <= SUCCESS_M for episode in episodes]))
        return Rollout(steps, success_rate)

    def _run_planner(
        self, episodes: list[TrainingEpisode], context: PlannerContext, inputs: TensorBatch
    ) -> RolloutStep:
        maps = [describe_map(episode.map) for episode in episodes]
        is_present = build_presence_mask([len(features["step_id"]) for features in maps])
        inputs = inputs | pad_by_key(maps) | {"node_mask": build_key_mask(is_present)}
        output = self._network.vln_bert.score_actions(context, inputs)
        is_selectable = is_present & (inputs["step_id"] == 0)
        auxiliary_targets = [episode.get_auxiliary_targets() for episode in episodes]
        return RolloutStep(
            output,
            is_present,
            output.scores.float().masked_fill(~is_selectable, MASKED).log_softmax(-1),
            pad_arrays([episode.get_expert_action(self._settings) for episode in episodes]),
            [targets for targets in auxiliary_targets if targets is not None],
            np.array([episode.progress for episode in episodes], np.float32),
        )


def _sample_actions(step: RolloutStep, expert_probability: float) -> Tensor:
    """One token index for each episode, from the expert or from the planner. Index 0 is STOP."""
    expert = step.expert_probabilities
    uses_expert = torch.rand_like(expert[:, :1]) < expert_probability
    probabilities = torch.where(uses_expert, expert, step.log_probabilities.detach().exp())
    return torch.multinomial(probabilities, 1)[:, 0]
