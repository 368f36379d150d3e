"""From an instruction to token ids."""

import json
import operator
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from vil_nav.errors import BundleError, InstructionError
from vil_nav.geometry import Array

MAX_CHARACTERS = 10_000
_MAX_ENGLISH_VOCABULARY_SIZE = 100_000
_SPLIT_REMEDY = "Shorten it, or send it in parts, each when the robot has stopped."


class InstructionTokenizer:
    def __init__(self, path: Path, max_tokens: int) -> None:
        try:
            settings = json.loads(path.read_bytes()) | {"truncation": None, "padding": None}
            loaded: Any = Tokenizer.from_str(json.dumps(settings))
            # tokenizers 1 needs this step. Python 3.10, as on ROS 2 Humble, has only earlier ones.
            self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
        except Exception as error:  # The library raises nothing more specific.
            raise BundleError(f"{path} cannot be read: {error}.", "Export again.") from None
        self._max_tokens = max_tokens

    @property
    def is_multilingual(self) -> bool:
        """XLM-RoBERTa's vocabulary has 250,002 tokens, and the English ones about 30,000."""
        return bool(self._tokenizer.get_vocab_size() > _MAX_ENGLISH_VOCABULARY_SIZE)

    def is_too_long(self, text: str) -> bool:
        return len(self.tokenize_text(text[:MAX_CHARACTERS])) > self._max_tokens

    def encode_text(self, instruction: str | Iterable[int], *, cut: bool = False) -> Array:
        """Return token ids. `cut` truncates as the published benchmarks do; callers report it."""
        token_ids = (
            self._validate_and_tokenize(instruction)
            if isinstance(instruction, str)
            else self._validate_token_ids(instruction)
        )
        if len(token_ids) > self._max_tokens and not cut:
            raise InstructionError(
                f"The instruction has {len(token_ids)} tokens; "
                f"this model reads {self._max_tokens}.",
                _SPLIT_REMEDY,
            )
        return np.array(token_ids[: self._max_tokens], np.int64)

    def decode_tokens(self, token_ids: list[int]) -> str:
        return str(self._tokenizer.decode(token_ids))

    def _validate_and_tokenize(self, text: str) -> list[int]:
        if len(text) > MAX_CHARACTERS:
            raise InstructionError(
                f"The instruction has {len(text)} characters; the limit is {MAX_CHARACTERS}.",
                _SPLIT_REMEDY,
            )
        if not any(map(str.isalpha, text)):
            raise InstructionError(
                "The instruction has no words." if text.strip() else "The instruction is empty.",
                'Say where to go, such as "Leave the bedroom and stop by the sofa."',
            )
        return self.tokenize_text(text)

    def tokenize_text(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text.encode(errors="replace").decode()).ids)

    def _validate_token_ids(self, tokens: Iterable[int]) -> list[int]:
        vocabulary_size = self._tokenizer.get_vocab_size()
        try:
            token_ids = [] if isinstance(tokens, bytes) else list(map(operator.index, tokens))
        except TypeError:
            token_ids = []
        if not token_ids or not all(0 <= token < vocabulary_size for token in token_ids):
            raise InstructionError(
                "The instruction is neither text nor token ids.",
                f"Pass a string, or integers from 0 to {vocabulary_size - 1}.",
            )
        return token_ids
