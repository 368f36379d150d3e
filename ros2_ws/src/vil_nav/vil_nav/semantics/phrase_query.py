"""Scores patches for one phrase, in contrast to the common things that it could be mistaken for."""

import re

import numpy as np
from scipy.special import logsumexp, softmax

from vil_nav.geometry import Array
from vil_nav.semantics.encoder import ImageTextEncoder
from vil_nav.semantics.keyframes import SemanticKeyframe
from vil_nav.semantics.vocabulary import COLOURS, OBJECTS, OBJECTS_BY_ROOM, ROOMS, SURFACES

_LOGIT_SCALE = 100.0
# Cosine similarities above which any phrase, or the most similar one, is a synonym.
_SYNONYM_SIMILARITY, _NEAREST_SYNONYM_SIMILARITY = 0.95, 0.88
# A colour is followed by a noun, unlike in "an orange".
_COLOUR = re.compile(rf"\b(?:(?:dark|light|pale|bright) )?({'|'.join(COLOURS)}) (?:and )?(?=\w)")
_COLOURED_PHRASE_WEIGHT = 0.25
# Similar colours, such as white and grey, differ by up to 2 logits.
_PENALTY_BY_COLOUR_DEFICIT = (0.0, 2.0, 4.0), (0.0, 2.0, 8.0)
# The model can miss a contradiction that the pixels show, such as red for a blue sofa.
_PENALTY_BY_PIXEL_FRACTION = (0.02, 0.15), (5.0, 0.0)
_POOLING_SCALE = 8.0
_IS_TYPICAL = np.array(
    [[name in OBJECTS_BY_ROOM.get(room, ()) for room in ROOMS] for name in OBJECTS]
)
_IS_TYPICAL[~_IS_TYPICAL.any(axis=1)] = True
_ROOM_PRIORS = _IS_TYPICAL / _IS_TYPICAL.sum(axis=1, keepdims=True)
_TEXT_SCALE = 60.0


class PhraseQuery:
    """`is_room` is whether `phrase` names a room and not an object.

    The model scores any red thing highly for "red sofa". Therefore a phrase with a colour is mainly
    scored without it, and patches of another colour are penalised.
    """

    def __init__(self, encoder: ImageTextEncoder, phrase: str) -> None:
        phrase, vocabulary = re.sub(r"\bgray\b", "grey", phrase.lower()), encoder.vocabulary
        self._colour_indices = [COLOURS.index(colour) for colour in _COLOUR.findall(phrase)]
        self._colours = vocabulary["colours"]
        noun = encoder.encode_phrase(noun_text := _COLOUR.sub("", phrase))
        embedding = noun + _COLOURED_PHRASE_WEIGHT * (encoder.encode_phrase(phrase) - noun)
        rooms, objects = vocabulary["rooms"], vocabulary["objects"]
        self.is_room = bool((rooms @ noun).max() > (objects @ noun).max())
        contrasts = np.vstack([vocabulary["surfaces"], rooms if self.is_room else objects])
        similarities = contrasts @ noun
        is_synonym = similarities > _SYNONYM_SIMILARITY
        is_synonym[similarities.argmax()] = similarities.max() > _NEAREST_SYNONYM_SIMILARITY
        names = SURFACES + (ROOMS if self.is_room else OBJECTS)
        # A bunk bed is a bed.
        is_hyponym = np.char.endswith(names, f" {noun_text.removesuffix('s')}")
        self._matches = np.vstack([embedding, contrasts[is_hyponym]])
        self._contrasts = contrasts[~is_synonym & ~is_hyponym]
        # A phrase is expected in the rooms of the most similar phrases of the vocabulary.
        self._rooms = rooms
        self._room_prior = (
            softmax(_TEXT_SCALE * rooms @ noun)
            if self.is_room
            else softmax(_TEXT_SCALE * objects @ noun) @ _ROOM_PRIORS
        )

    def score_context(self, embeddings: Array) -> Array:
        """Return how likely the phrase is in each patch's room, relative to an unknown room."""
        room_logits = _LOGIT_SCALE * embeddings.astype(np.float32) @ self._rooms.T
        if not len(room_logits):
            return np.zeros(0)
        return np.asarray(softmax(room_logits, axis=1) @ self._room_prior * len(ROOMS))

    def score_patches(self, keyframe: SemanticKeyframe) -> Array:
        """Return each patch's log-odds [N] of the phrase against its contrasts."""
        scaled = _LOGIT_SCALE * keyframe.embeddings.astype(np.float32)
        scores = (scaled @ self._matches.T).max(axis=1)
        scores -= logsumexp(scaled @ self._contrasts.T, axis=1)
        if self._colour_indices and len(scaled):
            # Some patches of an object encode no colour, so each takes that of similar patches.
            weights = softmax(
                _POOLING_SCALE * (scaled @ scaled.T) / _LOGIT_SCALE**2 + scores, axis=1
            )
            logits = weights @ (scaled @ self._colours.T)
            deficits = logits.max(axis=1) - logits[:, self._colour_indices].max(axis=1)
            scores -= np.interp(deficits, *_PENALTY_BY_COLOUR_DEFICIT)
            fractions = weights @ keyframe.colour_fractions[:, self._colour_indices].sum(axis=1)
            scores -= np.interp(fractions, *_PENALTY_BY_PIXEL_FRACTION)
        return np.asarray(scores)
