"""Encodes a batch of instructions as the planner's initial context."""

from random import Random

import numpy as np

from vil_nav.geometry import Array
from vil_train.backbones.registry import create_tokenizer, get_text_backbone
from vil_train.data.collation import build_presence_mask, pad_arrays, stack_arrays
from vil_train.networks.blocks import build_key_mask, drop_features
from vil_train.networks.planner import PlannerContext
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import RolloutSettings

# The range of the most common English words in BERT's vocabulary.
_COMMON_WORD_IDS = (1996, 5000)
_LENGTH_GROUPS = 4


class InstructionEncoder:
    def __init__(self, network: PolicyNetwork, settings: RolloutSettings) -> None:
        self._network, self._settings = network, settings
        self.tokenizer = create_tokenizer(network.config)
        self.backbone = get_text_backbone() if network.config.text_backbone == "minilm" else None

    def encode_instructions(self, texts: list[str], rng: Random) -> PlannerContext:
        """Texts over `max_tokens` are truncated, as in the published training."""
        max_tokens = self._network.config.conventions.max_tokens
        words = [
            self._add_word_noise(self.tokenizer.encode_text(text, cut=True), rng)[:max_tokens]
            for text in texts
        ]
        lengths = [len(token_ids) for token_ids in words]
        if self.backbone:
            # Grouping texts of similar length avoids most of the backbone's padding.
            for group in np.array_split(np.argsort(lengths), min(_LENGTH_GROUPS, len(words))):
                encoded = self.backbone(stack_arrays([words[index] for index in group]))
                for index, row in zip(group, encoded, strict=True):
                    words[index] = row[: lengths[index]]
        mask, batch = build_key_mask(build_presence_mask(lengths)), pad_arrays(words)
        if self.backbone:
            batch = drop_features(batch, self._settings.text_dropout)
        return self._network.vln_bert.encode_text(batch, mask)

    def _add_word_noise(self, token_ids: Array, rng: Random) -> Array:
        """Insert and substitute random words, since real instructions go beyond the templates."""
        rate, noisy_ids = self._settings.stray_words * rng.choice((0.0, 0.4, 1.0)), [token_ids[0]]
        for token in token_ids[1:-1]:
            if rng.random() < rate:
                noisy_ids.append(rng.randrange(*_COMMON_WORD_IDS))
            noisy_ids.append(rng.randrange(*_COMMON_WORD_IDS) if rng.random() < rate / 3 else token)
        return np.array([*noisy_ids, token_ids[-1]], np.int64)
