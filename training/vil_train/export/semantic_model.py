"""Writes the image-text model's directory: `python -m vil_train.export.semantic_model DIR`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save

from vil_nav.atomic_write import create_directory_atomically
from vil_nav.config.migrations import BUNDLE_FORMAT
from vil_nav.geometry import Array
from vil_nav.inference.backbones import download_file
from vil_nav.inference.manifest import (
    TOKENIZER_NAME,
    BaseManifest,
    HubFile,
    OnnxGraphSpec,
    compute_file_sha256,
)
from vil_nav.inference.tokenizer import InstructionTokenizer
from vil_nav.semantics import vocabulary
from vil_nav.semantics.encoder import IMAGE_SIZE_PX, TOKEN_COUNT, VOCABULARY_NAME, tokenize_phrase
from vil_train.backbones.registry import Backbone
from vil_train.backbones.siglip import SiglipImageEncoder, SiglipTextEncoder

SIGLIP_WEIGHTS = HubFile(
    repository="google/siglip-base-patch16-224",
    filename="model.safetensors",
    sha256="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    licence="Apache-2.0",
)
_TOKENIZER = HubFile(
    repository=SIGLIP_WEIGHTS.repository,
    filename=TOKENIZER_NAME,
    sha256="c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
)


def embed_vocabulary(text_encoder: Backbone, tokenizer: InstructionTokenizer) -> dict[str, Array]:
    def embed_phrases(phrases: Iterable[str]) -> Array:
        return np.vstack([text_encoder(tokenize_phrase(tokenizer, phrase)) for phrase in phrases])

    colours = [
        embed_phrases([f"{colour} {name}" for name in vocabulary.COLOURED_OBJECTS]).mean(axis=0)
        for colour in vocabulary.COLOURS
    ]
    return {
        "surfaces": embed_phrases(vocabulary.SURFACES),
        "objects": embed_phrases(vocabulary.OBJECTS),
        "rooms": embed_phrases(vocabulary.ROOMS),
        "colours": np.stack(colours),
    }


def export_semantic_model(output_directory: Path) -> None:
    image = torch.zeros(1, IMAGE_SIZE_PX, IMAGE_SIZE_PX, 3, dtype=torch.uint8)
    token_ids = torch.ones(1, TOKEN_COUNT, dtype=torch.int64)
    backbones = {
        "image": Backbone(SiglipImageEncoder, SIGLIP_WEIGHTS, image, {}),
        "text": Backbone(SiglipTextEncoder, SIGLIP_WEIGHTS, token_ids, {}),
    }
    with create_directory_atomically(output_directory) as directory:
        for name, backbone in backbones.items():
            (directory / f"{name}.onnx").write_bytes(backbone.graph)
        settings = json.loads(download_file(_TOKENIZER).read_bytes())
        (directory / TOKENIZER_NAME).write_text(json.dumps(settings, separators=(",", ":")))
        tokenizer = InstructionTokenizer(directory / TOKENIZER_NAME, TOKEN_COUNT)
        groups = embed_vocabulary(backbones["text"], tokenizer)
        tensors = {name: embeddings.astype(np.float16) for name, embeddings in groups.items()}
        (directory / VOCABULARY_NAME).write_bytes(save(tensors))
        BaseManifest(
            format_version=BUNDLE_FORMAT.current_version,
            name="semantic",
            graphs={
                name: OnnxGraphSpec(file=f"{name}.onnx", weights=SIGLIP_WEIGHTS, int8=True)
                for name in backbones
            },
            sha256={path.name: compute_file_sha256(path) for path in sorted(directory.iterdir())},
            provenance={},
            licences={SIGLIP_WEIGHTS.repository: SIGLIP_WEIGHTS.licence},
        ).write_file(directory)


if __name__ == "__main__":
    export_semantic_model(Path(sys.argv[1]))
