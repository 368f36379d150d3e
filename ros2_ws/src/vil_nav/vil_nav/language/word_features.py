"""The tagger's input: the words of a text, and a frozen MiniLM feature vector for each."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vil_nav.geometry import Array
from vil_nav.inference.tokenizer import InstructionTokenizer

# The number of MiniLM's position embeddings.
MAX_TOKENS = 512
_WORD = re.compile(r"'s\b|\w+(?:(?:['\u2019-]|(?<=\d)[.,/](?=\d))\w+)*|[^\w\s]")


class Word(NamedTuple):
    """`text` is in lower case. `start` and `end` are character offsets."""

    text: str
    start: int
    end: int


def split_words(text: str) -> list[Word]:
    """A punctuation mark is a word, except inside one such as "don't", "u-turn" or "1.5"."""
    return [
        Word(match[0].lower().replace("\u2019", "'"), *match.span())
        for match in _WORD.finditer(text)
    ]


def compute_word_features(
    words: list[str], tokenizer: InstructionTokenizer, backbone: Callable[[Array], Array]
) -> Array:
    """Return [words, 384]: the mean of the features of each word's tokens."""
    encodings = [tokenizer.tokenize_text(word) for word in words]
    start_id, end_id = encodings[0][0], encodings[0][-1]
    token_ids = [start_id, *(token for encoding in encodings for token in encoding[1:-1]), end_id]
    features = backbone(tokenizer.encode_text(token_ids)[None])[0, 1:-1]
    word_indices = np.repeat(range(len(words)), [len(encoding) - 2 for encoding in encodings])
    membership = (np.arange(len(words))[:, None] == word_indices).astype(np.float32)
    return membership @ features / membership.sum(axis=1, keepdims=True).clip(min=1)
