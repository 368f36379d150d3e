"""Keyframes of embedded patches, in which any phrase can be located."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from vil_nav.geometry import Array, Point
from vil_nav.semantics.encoder import ImageTextEncoder
from vil_nav.semantics.keyframes import SemanticKeyframe
from vil_nav.semantics.phrase_query import PhraseQuery

_MAX_CANDIDATE_COUNT = 16
# A patch on a wall describes only the room in front of it.
_CONTEXT_OFFSET_M = 0.6
_SUPPRESSION_RADIUS_M, _SUPPORT_RADIUS_M = 1.0, 0.7
# The weights of the best, second and third keyframe. One that is missing, or has a poor view, has
# the best's score less the penalty, so a single view is never as convincing as views that agree.
_VIEW_WEIGHTS, _MISSING_VIEW_PENALTY = np.array([0.5, 0.35, 0.15]), 3.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """A position that matches a phrase.

    Attributes:
        point: [3], of the patch at `patch_index` in `keyframe`, which matches best.
        score: Combined over the keyframes that show it.
        view_count: The number of keyframes that agree with the best.
        range_m: From the nearest of those keyframes.
    """

    point: Array
    score: float
    view_count: int
    range_m: float
    keyframe: SemanticKeyframe
    patch_index: int

    @property
    def confidence(self) -> float:
        return float(expit(self.score))

    @property
    def xy(self) -> Point:
        return float(self.point[0]), float(self.point[1])


class SemanticMap:
    def __init__(self, encoder: ImageTextEncoder) -> None:
        self._encoder = encoder
        self.keyframes: list[SemanticKeyframe] = []
        self._queries: dict[str, tuple[PhraseQuery, list[Array]]] = {}
        self._context_scores: dict[str, list[Array]] = {}

    def add_keyframe(self, keyframe: SemanticKeyframe) -> None:
        self.keyframes.append(keyframe)

    def get_query(self, phrase: str) -> PhraseQuery:
        if phrase not in self._queries:
            self._queries[phrase] = PhraseQuery(self._encoder, phrase), []
        return self._queries[phrase][0]

    def score_points(self, phrase: str) -> tuple[Array, Array]:
        """Return every patch's position [N, 3] and score [N]. Each keyframe is scored once."""
        query, scores = self.get_query(phrase), self._queries[phrase][1]
        scores += [query.score_patches(k) for k in self.keyframes[len(scores) :]]
        points = np.vstack([np.zeros((0, 3)), *(keyframe.points for keyframe in self.keyframes)])
        return points, np.concatenate([np.zeros(0), *scores])

    def score_context(self, phrase: str) -> tuple[Array, Array]:
        """Return a position [N, 2] in front of every patch, and its context score [N]."""
        query, scores = self.get_query(phrase), self._context_scores.setdefault(phrase, [])
        scores += [query.score_context(k.embeddings) for k in self.keyframes[len(scores) :]]
        positions = [np.zeros((0, 2))]
        for keyframe in self.keyframes:
            sights = keyframe.position - keyframe.points[:, :2]
            ranges_m = np.linalg.norm(sights, axis=1, keepdims=True).clip(min=_CONTEXT_OFFSET_M)
            positions.append(keyframe.points[:, :2] + sights * _CONTEXT_OFFSET_M / ranges_m)
        return np.vstack(positions), np.concatenate([np.zeros(0), *scores])

    def find_candidates(self, phrase: str) -> list[Candidate]:
        """Return the separate positions that match `phrase` best, in descending order of score."""
        points, scores = self.score_points(phrase)
        patch_counts = [len(keyframe.points) for keyframe in self.keyframes]
        owners = np.repeat(np.arange(len(patch_counts)), patch_counts)
        viewpoints_xy = np.array([keyframe.position for keyframe in self.keyframes])
        remaining, candidates = scores.copy(), list[Candidate]()
        while len(candidates) < _MAX_CANDIDATE_COUNT and np.isfinite(remaining).any():
            peak = int(remaining.argmax())
            distances_m = np.linalg.norm(points[:, :2] - points[peak, :2], axis=1)
            is_support = (distances_m < _SUPPORT_RADIUS_M) & np.isfinite(remaining)
            remaining[distances_m < _SUPPRESSION_RADIUS_M] = -np.inf
            view_scores = np.full(len(patch_counts) + len(_VIEW_WEIGHTS), -np.inf)
            np.maximum.at(view_scores, owners[is_support], scores[is_support])
            floor_score = scores[peak] - _MISSING_VIEW_PENALTY
            best_scores = -np.sort(-view_scores.clip(min=floor_score))[: len(_VIEW_WEIGHTS)]
            seen_from_xy = viewpoints_xy[np.flatnonzero(view_scores > min(floor_score, 0))]
            candidates.append(
                Candidate(
                    points[peak],
                    float(best_scores @ _VIEW_WEIGHTS),
                    len(seen_from_xy),
                    float(np.linalg.norm(seen_from_xy - points[peak, :2], axis=1).min()),
                    self.keyframes[owners[peak]],
                    peak - sum(patch_counts[: owners[peak]]),
                )
            )
        return sorted(candidates, key=lambda candidate: -candidate.score)
