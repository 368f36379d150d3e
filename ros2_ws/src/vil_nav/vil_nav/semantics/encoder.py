"""The frozen image-text model, which embeds image patches and phrases in one space."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from vil_nav.geometry import Array
from vil_nav.inference.auxiliary_models import open_auxiliary_model
from vil_nav.inference.manifest import TOKENIZER_NAME
from vil_nav.inference.tokenizer import InstructionTokenizer

IMAGE_SIZE_PX, PATCH_GRID_SIZE, TOKEN_COUNT = 224, 14, 64
EMBEDDING_SIZE = 768
VOCABULARY_NAME = "vocabulary.safetensors"
_END_TOKEN = 1


def tokenize_phrase(tokenizer: InstructionTokenizer, phrase: str) -> Array:
    """Return the caption of `phrase` as token ids [1, TOKEN_COUNT]."""
    token_ids = tokenizer.encode_text(f"a photo of a {phrase}", cut=True)
    return np.pad(token_ids, (0, TOKEN_COUNT - len(token_ids)), constant_values=_END_TOKEN)[None]


class ImageTextEncoder:
    """All embeddings have unit length.

    Attributes:
        vocabulary: For each group in `semantics.vocabulary`, its embeddings [N, D].
    """

    def __init__(
        self, bundle: str | Path | None = None, threads: int = 1, device: str = "cpu"
    ) -> None:
        model = open_auxiliary_model("semantic", bundle)
        self._tokenizer = InstructionTokenizer(model.directory / TOKENIZER_NAME, TOKEN_COUNT)
        self._text_session = model.create_session("text", threads, device)
        self._image_session = model.create_session("image", threads, device)
        self.vocabulary = {
            group: embeddings.astype(np.float32)
            for group, embeddings in load_file(model.directory / VOCABULARY_NAME).items()
        }
        self.encode_phrase = lru_cache(maxsize=256)(self._encode_phrase)

    def encode_image(self, rgb: Array) -> Array:
        """Map uint8 [IMAGE_SIZE_PX, IMAGE_SIZE_PX, 3] to embeddings [patches, D], in row order."""
        return np.asarray(self._image_session(input=rgb[None])[0])

    def _encode_phrase(self, phrase: str) -> Array:
        return np.asarray(self._text_session(input=tokenize_phrase(self._tokenizer, phrase))[0])
