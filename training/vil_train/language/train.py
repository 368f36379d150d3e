"""Trains the instruction parser's tagger: `python -m vil_train.language.train --out DIR`."""

import argparse
import json
import re
import shutil
from collections import defaultdict
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vil_nav.atomic_write import create_directory_atomically
from vil_nav.config.migrations import BUNDLE_FORMAT
from vil_nav.geometry import Array
from vil_nav.inference.manifest import (
    TOKENIZER_NAME,
    BaseManifest,
    OnnxGraphSpec,
    compute_file_sha256,
    get_default_bundle,
)
from vil_nav.inference.tokenizer import InstructionTokenizer
from vil_nav.language.labels import LABEL_COUNTS
from vil_nav.language.word_features import MAX_TOKENS, compute_word_features
from vil_train.backbones.registry import MINILM_WEIGHTS, get_text_backbone
from vil_train.language.examples import Example, ExampleGenerator, load_clinc_requests
from vil_train.language.network import WordTagger, export_tagger

_WORDS_PER_BATCH = 384
_LEARNING_RATE = 5e-3
# Features [words, batch, 384] in fp16, and labels [words, batch, 3].
Batch = tuple[Tensor, Tensor]


def generate_examples(count: int, seed: int, clinc_path: Path | None) -> list[Example]:
    tokens = json.loads((get_default_bundle() / TOKENIZER_NAME).read_bytes())["model"]["vocab"]
    vocabulary = [token for token in tokens if re.fullmatch("[a-z]{4,}", token)]
    requests = load_clinc_requests(clinc_path) if clinc_path else []
    generator = ExampleGenerator(seed, requests, vocabulary)
    return [generator.sample_example() for _ in range(count)]


def encode_batches(examples: list[Example]) -> list[Batch]:
    """The texts of a batch have the same number of words, so the LSTM needs no padding."""
    tokenizer = InstructionTokenizer(get_default_bundle() / TOKENIZER_NAME, MAX_TOKENS)

    @cache
    def encode_words(*words: str) -> Array:
        return compute_word_features(list(words), tokenizer, get_text_backbone()).astype(np.float16)

    examples_by_length = defaultdict(list)
    for example in examples:
        examples_by_length[len(example.words)].append(example)
    batches = []
    for length, group in examples_by_length.items():
        batch_size = max(1, _WORDS_PER_BATCH // length)
        for start in range(0, len(group), batch_size):
            members = group[start : start + batch_size]
            features = [encode_words(*member.words) for member in members]
            labels = torch.tensor([[m.kinds, m.boundaries, m.roles] for m in members])
            batches.append((torch.tensor(np.stack(features, 1)), labels.permute(2, 0, 1)))
    return batches


def train_tagger(batches: list[Batch], epoch_count: int, seed: int) -> WordTagger:
    torch.manual_seed(seed)
    rng, tagger = Random(seed), WordTagger()
    optimizer = torch.optim.AdamW(tagger.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, epoch_count * len(batches), pct_start=0.1
    )
    for epoch in range(epoch_count):
        total_loss = 0.0
        for features, labels in rng.sample(batches, len(batches)):
            logits = tagger(features.float()).flatten(0, 1).split(list(LABEL_COUNTS), dim=1)
            losses = [
                F.cross_entropy(values, targets, reduction="sum", label_smoothing=0.01)
                for values, targets in zip(logits, labels.flatten(0, 1).T, strict=True)
            ]
            loss = torch.stack(losses).sum() / _WORDS_PER_BATCH
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(tagger.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            total_loss += loss.item()
        print(f"epoch {epoch + 1}: loss {total_loss / len(batches):.4f}", flush=True)
    return tagger.eval()


def write_model(tagger: WordTagger, directory: Path, provenance: dict[str, Any]) -> None:
    (directory / "tagger.onnx").write_bytes(export_tagger(tagger))
    # The default policy's graph, so that both use one entry of the graph cache.
    for name in ("text_backbone.onnx", TOKENIZER_NAME):
        shutil.copyfile(get_default_bundle() / name, directory / name)
    BaseManifest(
        format_version=BUNDLE_FORMAT.current_version,
        name="language",
        graphs={
            "text_backbone": OnnxGraphSpec(
                file="text_backbone.onnx", weights=MINILM_WEIGHTS, int8=True
            ),
            "tagger": OnnxGraphSpec(file="tagger.onnx"),
        },
        sha256={path.name: compute_file_sha256(path) for path in sorted(directory.iterdir())},
        provenance=provenance,
        licences={"weights": "Apache-2.0", MINILM_WEIGHTS.repository: MINILM_WEIGHTS.licence},
    ).write_file(directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="A new or empty directory.")
    parser.add_argument("--clinc", type=Path, help="CLINC's JSON; its training split is used.")
    parser.add_argument("--examples", type=int, default=40_000)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    provenance = {name: getattr(options, name) for name in ("examples", "epochs", "seed")}
    provenance["clinc_sha256"] = options.clinc and compute_file_sha256(options.clinc)
    with create_directory_atomically(options.out) as directory:
        batches = encode_batches(generate_examples(options.examples, options.seed, options.clinc))
        write_model(train_tagger(batches, options.epochs, options.seed), directory, provenance)


if __name__ == "__main__":
    main()
