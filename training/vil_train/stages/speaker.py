"""Trains the speaker to generate the instruction of the expert's route."""

from collections import Counter
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vil_nav.inference.tokenizer import InstructionTokenizer
from vil_train.data.collation import pad_arrays
from vil_train.environments.base import EpisodeSampler, TrainingEpisode
from vil_train.networks.speaker import UNKNOWN_WORD, VOCABULARY_SIZE, Speaker
from vil_train.recipe import SpeakerSettings
from vil_train.stages.speaker_augmentation import SpeakerAugmentation
from vil_train.stages.stage import Metrics, MicroBatch, Stage

# The vocabulary consists of the most frequent tokens in this many batches.
_VOCABULARY_BATCH_COUNT = 100


class SpeakerStage(Stage):
    def __init__(
        self,
        speaker: Speaker,
        settings: SpeakerSettings,
        tokenizer: InstructionTokenizer,
        sampler: EpisodeSampler,
        augmentation: SpeakerAugmentation,
    ) -> None:
        self._speaker, self._tokenizer = speaker, tokenizer
        self._sampler, self._augmentation = sampler, augmentation
        self.trained_modules = [speaker]
        if not speaker.has_vocabulary:
            self._build_vocabulary(settings)
        self._word_by_token = {
            token: word for word, token in enumerate(speaker.token_ids.tolist()) if token
        }

    def compute_loss(self, batch: MicroBatch) -> tuple[Tensor, Metrics]:
        episodes = self._sampler.sample_episodes(batch)
        words = pad_arrays(
            [
                np.array([self._word_by_token.get(token, UNKNOWN_WORD) for token in token_ids])
                for token_ids in self._tokenize_instructions(episodes)
            ]
        )
        route_states, mask = self._augmentation.encode_expert_routes(episodes, batch.rng)
        logits = self._speaker(words[:, :-1], route_states, mask).flatten(0, 1)
        loss = F.cross_entropy(logits, words[:, 1:].flatten(), ignore_index=UNKNOWN_WORD)
        return loss, {"words": loss.item()}

    def close(self) -> None:
        self._sampler.close()

    def _tokenize_instructions(self, episodes: list[TrainingEpisode]) -> list[list[int]]:
        texts = [episode.episode.instruction for episode in episodes]
        return [self._tokenizer.encode_text(text, cut=True).tolist() for text in texts]

    def _build_vocabulary(self, settings: SpeakerSettings) -> None:
        batch = MicroBatch(Random(0), settings.batch, 0, 0)
        token_counts = Counter(
            token
            for _ in range(min(_VOCABULARY_BATCH_COUNT, settings.steps))
            for token_ids in self._tokenize_instructions(self._sampler.sample_episodes(batch))
            for token in token_ids[1:-1]
        )
        start_token, *_, end_token = self._tokenizer.encode_text("go")
        frequent_tokens = [token for token, _ in token_counts.most_common(VOCABULARY_SIZE - 3)]
        vocabulary = [0, start_token, end_token, *frequent_tokens]
        self._speaker.token_ids[: len(vocabulary)] = torch.tensor(vocabulary)
