"""Trains the planner by imitation, on a mixture of episode sources."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

import torch
from torch import Tensor

from vil_train.environments.base import EpisodeSampler, TrainingEpisode
from vil_train.recipe import NavigatorSettings
from vil_train.stages.imitation import ImitationLoss
from vil_train.stages.rollouts import RolloutCollector
from vil_train.stages.speaker_augmentation import SpeakerAugmentation
from vil_train.stages.stage import Metrics, MicroBatch, Stage


class NavigatorStage(Stage):
    """A sampler or `speaker_augmentation` is None if `settings` gives it no part of the batch."""

    def __init__(
        self,
        settings: NavigatorSettings,
        collector: RolloutCollector,
        imitation_loss: ImitationLoss,
        sampler: EpisodeSampler | None,
        graph_sampler: EpisodeSampler | None,
        speaker_augmentation: SpeakerAugmentation | None,
    ) -> None:
        self._settings, self._collector, self._imitation_loss = settings, collector, imitation_loss
        self._sampler, self._graph_sampler = sampler, graph_sampler
        self._speaker_augmentation = speaker_augmentation
        self.trained_modules = imitation_loss.trained_modules

    def compute_loss(self, batch: MicroBatch) -> tuple[Tensor, Metrics]:
        losses: list[Tensor] = []
        metrics: Metrics = {}
        for prefix, episodes in self._sample_groups(batch):
            rollout = self._collector.collect_rollout(episodes, batch)
            loss, group_metrics = self._imitation_loss(rollout)
            losses.append(loss * len(episodes) / batch.size)
            metrics |= {prefix + key: value for key, value in group_metrics.items()}
        return torch.stack(losses).sum(), metrics

    def close(self) -> None:
        for sampler in filter(None, (self._sampler, self._graph_sampler)):
            sampler.close()

    def _sample_groups(self, batch: MicroBatch) -> Iterator[tuple[str, list[TrainingEpisode]]]:
        """Yield the episodes of each source, with the prefix of that source's metrics."""
        settings, rng = self._settings, batch.rng
        graph_count = round(settings.graph_share * batch.size)
        speaker_count = min(round(settings.spoken_share * batch.size), batch.size - graph_count)
        if plain_count := batch.size - graph_count - speaker_count:
            assert self._sampler is not None
            episodes = self._sampler.sample_episodes(replace(batch, size=plain_count))
            _mask_vision(episodes, settings.blind_share, rng)
            yield "", episodes
        if speaker_count:
            assert self._sampler is not None and self._speaker_augmentation is not None
            first_slot = batch.first_slot + plain_count
            episodes = self._sampler.sample_episodes(
                replace(batch, size=speaker_count, first_slot=first_slot, is_text_generated=True)
            )
            self._speaker_augmentation.replace_instructions(episodes, rng)
            _mask_vision(episodes, settings.blind_share, rng)
            yield "spoken_", episodes
        if graph_count:
            assert self._graph_sampler is not None
            yield "graph_", self._graph_sampler.sample_episodes(replace(batch, size=graph_count))


def _mask_vision(episodes: list[TrainingEpisode], probability: float, rng: Random) -> None:
    """Goal-only episodes cannot be solved without vision, so they are never masked."""
    if probability:
        for episode in episodes:
            episode.is_vision_masked = not episode.episode.goal_only and rng.random() < probability
