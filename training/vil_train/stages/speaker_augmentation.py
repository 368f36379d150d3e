"""Data augmentation with instructions that the speaker generates for the expert's routes."""

from dataclasses import replace
from random import Random

import numpy as np
import torch
from torch import Tensor

from vil_nav.errors import ConfigError
from vil_nav.inference.tokenizer import InstructionTokenizer
from vil_train.data.collation import build_presence_mask
from vil_train.distributed import as_tensor
from vil_train.environments.base import TrainingEpisode
from vil_train.networks.blocks import build_key_mask
from vil_train.networks.policy import PolicyNetwork
from vil_train.networks.recurrent import HIDDEN_SIZE
from vil_train.networks.speaker import Speaker
from vil_train.recipe import RolloutSettings
from vil_train.stages.observations import EpisodeObserver

_MAX_GENERATED_TOKENS = 60


def get_speaker(network: PolicyNetwork) -> Speaker:
    if network.speaker is None:
        raise ConfigError(
            f"The {network.config.conventions.planner} planner has no speaker.",
            "Set planner to speaker_follower.",
        )
    return network.speaker


class SpeakerAugmentation:
    def __init__(
        self,
        network: PolicyNetwork,
        settings: RolloutSettings,
        tokenizer: InstructionTokenizer,
        observer: EpisodeObserver,
    ) -> None:
        self._network, self._settings, self._speaker = network, settings, get_speaker(network)
        self._tokenizer, self._observer = tokenizer, observer

    @torch.no_grad()
    def replace_instructions(self, episodes: list[TrainingEpisode], rng: Random) -> None:
        """Give each of `episodes` an instruction from the speaker, and reset it."""
        route_states, mask = self.encode_expert_routes(episodes, rng)
        generated = self._speaker.sample_token_ids(route_states, mask, _MAX_GENERATED_TOKENS)
        for episode, token_ids in zip(episodes, generated, strict=True):
            text = self._tokenizer.decode_tokens(token_ids)
            has_words = any(map(str.isalpha, text))
            episode.episode = replace(episode.episode, instruction=text if has_words else "go")
            episode.reset()

    def encode_expert_routes(
        self, episodes: list[TrainingEpisode], rng: Random
    ) -> tuple[Tensor, Tensor]:
        """Run the expert. Returns the speaker's states [B, steps, HIDDEN_SIZE] and their mask."""
        speaker, active_indices = self._speaker, list(range(len(episodes)))
        hidden_states: list[Tensor] = []
        state = as_tensor(np.zeros((len(episodes), 2, HIDDEN_SIZE), np.float32))
        while active_indices and len(hidden_states) < self._settings.max_decisions:
            active = [episodes[index] for index in active_indices]
            inputs = self._observer.observe_episodes(active, rng).panorama_inputs
            features = self._network.gather_token_features(
                inputs["rgb"], inputs["depth"], inputs["view"]
            )
            views = speaker.views(*features, inputs["angle"], inputs["is_waypoint"])
            actions = [
                int(episode.get_expert_action(self._settings).argmax()) for episode in active
            ]
            # Selects the panorama token of each action. The row of STOP is zero.
            one_hot = np.zeros((len(active), 1, views.shape[1]), np.float32)
            for row, episode, action in zip(one_hot, active, actions, strict=True):
                if action:
                    row[0, episode.map.ghosts[action - 1 - len(episode.map.poses)].tokens[-1]] = 1
                    episode.apply_action(action)
            rows = as_tensor(np.array(active_indices))
            next_state = speaker.encode_route_step(
                views, inputs["mask"], (as_tensor(one_hot) @ views)[:, 0], state[rows]
            )
            state = state.index_copy(0, rows, next_state.float())
            hidden_states.append(state[:, 0])
            active_indices = [
                index for index, action in zip(active_indices, actions, strict=True) if action
            ]
        step_counts = [len(episode.map.poses) for episode in episodes]
        return torch.stack(hidden_states, dim=1), build_key_mask(build_presence_mask(step_counts))
