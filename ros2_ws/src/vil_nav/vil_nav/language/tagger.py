"""Segmentation of a text into labelled clauses, by the trained tagger."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from vil_nav.geometry import Array
from vil_nav.inference.auxiliary_models import open_auxiliary_model
from vil_nav.inference.manifest import TOKENIZER_NAME
from vil_nav.inference.tokenizer import InstructionTokenizer
from vil_nav.language.labels import LABEL_COUNTS, Boundary, ClauseKind, Role
from vil_nav.language.word_features import MAX_TOKENS, Word, compute_word_features, split_words


@dataclass(frozen=True)
class Clause:
    """`probabilities` has the mean over the words for each `ClauseKind`."""

    kind: ClauseKind
    text: str
    words: list[Word]
    roles: list[Role]
    probabilities: Array
    boundary: Boundary

    @property
    def lacks_goal(self) -> bool:
        return self.kind is ClauseKind.GO_TO and set(self.roles) == {Role.NONE}

    @property
    def word_texts(self) -> list[str]:
        return [word.text for word in self.words]


class ClauseTagger:
    def __init__(self, bundle: str | Path | None = None) -> None:
        model = open_auxiliary_model("language", bundle)
        self.tokenizer = InstructionTokenizer(model.directory / TOKENIZER_NAME, MAX_TOKENS)
        self._backbone = model.create_session("text_backbone")
        self._tagger = model.create_session("tagger")

    def tag_clauses(self, text: str) -> list[Clause]:
        words = split_words(text)
        features = compute_word_features(
            [word.text for word in words], self.tokenizer, lambda ids: self._backbone(input=ids)
        )
        logits = self._tagger(features=features[:, None])[:, 0]
        kinds, boundaries, roles = (
            log_softmax(values, axis=1)
            for values in np.split(logits, np.cumsum(LABEL_COUNTS)[:-1], axis=1)
        )
        return [
            Clause(
                kind=ClauseKind(kinds[start:end].sum(axis=0).argmax()),
                text=text[words[start].start : words[end - 1].end],
                words=words[start:end],
                roles=_decode_roles(roles[start:end]),
                probabilities=np.exp(kinds[start:end]).mean(axis=0),
                boundary=_decode_boundary(boundaries[start]) if start else Boundary.START,
            )
            for start, end in pairwise([*_find_clause_starts(kinds, boundaries), len(words)])
        ]


def _find_clause_starts(kinds: Array, boundaries: Array) -> list[int]:
    """Viterbi decoding of log probabilities, in which the kind changes only at a boundary."""
    scores = kinds[0]
    starts_by_kind = [[0]] * len(ClauseKind)
    for index in range(1, len(kinds)):
        continued = scores + boundaries[index, Boundary.INSIDE]
        restarted = scores.max() + np.logaddexp.reduce(boundaries[index, Boundary.START :])
        new_starts = [*starts_by_kind[scores.argmax()], index]
        starts_by_kind = [
            starts if score >= restarted else new_starts
            for starts, score in zip(starts_by_kind, continued, strict=True)
        ]
        scores = np.maximum(continued, restarted) + kinds[index]
    return starts_by_kind[scores.argmax()]


def _decode_boundary(log_probabilities: Array) -> Boundary:
    return Boundary(Boundary.START + int(log_probabilities[Boundary.START :].argmax()))


def _decode_roles(log_probabilities: Array) -> list[Role]:
    """OBJECT and ROOM compete with the other roles together, and a run of them gets one role."""
    probabilities = np.exp(log_probabilities)
    room_margins = probabilities[:, Role.ROOM] - probabilities[:, Role.OBJECT]
    probabilities[:, Role.OBJECT] += probabilities[:, Role.ROOM]
    probabilities[:, Role.ROOM] = 0.0
    roles: list[Role] = []
    for role, run in groupby(map(Role, probabilities.argmax(axis=1))):
        length = len(list(run))
        is_room = role is Role.OBJECT and room_margins[len(roles) :][:length].sum() > 0
        roles += [Role.ROOM if is_room else role] * length
    return roles
