"""The distance and the angle of a clause that the tagger classified as a move or a turn."""

import math
import re
from difflib import get_close_matches
from itertools import pairwise

from vil_nav.language.quantities import Dimension, find_quantities, split_tokens
from vil_nav.language.refusals import create_refusal
from vil_nav.language.task_plan import StepKind, TaskStep

MAX_DISTANCE_M = 10.0
MAX_ANGLE_RAD = math.tau
_DEFAULT_DISTANCE_M = 0.5
_SMALL_DISTANCE_M = 0.25
_SMALL_ANGLE_RAD = math.radians(20)

_SIGN_BY_SIDE = {
    **dict.fromkeys(("left", "leftward", "counterclockwise", "anticlockwise", "ccw"), 1),
    **dict.fromkeys(("right", "rightward", "clockwise", "cw"), -1),
}
_FORWARD_WORDS = {"forward", "forwards", "ahead", "straight", "advance", "closer", "onward"}
_BACKWARD_WORDS = {"back", "backward", "backwards", "reverse", "retreat", "backup"}
_REVERSAL_WORDS = {"around", "round", "u", "back", "behind", "opposite", "other", "reverse"}
_SMALL_WORDS = {"bit", "little", "slightly", "slight", "tad", "touch", "smidge", "inch", "nudge"}
_KEYWORDS = [*_SIGN_BY_SIDE, *_FORWARD_WORDS, *_BACKWARD_WORDS, "around", "slightly"]
# Phrases in which "right" is no side. In "turn right now" and "to the right now", it is one.
_ADVERBIAL_RIGHT = re.compile(
    r"^(?:all )?right,|\ball right\b|\bright (?=away|back|ahead|a?round\b(?! \w))"
    r"|(?<!turn )(?<!the )(?<!your )(?<!go )\bright now"
)


def create_move_step(text: str) -> TaskStep:
    words = _split_and_correct(text)
    distance_m = _read_amount(text, "length")
    if distance_m is None:
        distance_m = _SMALL_DISTANCE_M if _SMALL_WORDS & {*words} else _DEFAULT_DISTANCE_M
        if not {*words} & {*_KEYWORDS, "step", "steps"}:
            raise create_refusal(text, "has neither a direction nor a distance")
    if abs(distance_m) > MAX_DISTANCE_M:
        raise create_refusal(
            text, f"asks for {abs(distance_m):g} m, which exceeds the limit of {MAX_DISTANCE_M:g} m"
        )
    side_sign = _read_side_sign(text, words)
    is_backward = bool(_BACKWARD_WORDS & {*words})
    is_diagonal = is_backward or "forward" in words or "diagonally" in words
    angle_rad = side_sign * math.pi / (4 if is_diagonal else 2)
    if is_backward:
        distance_m, angle_rad = -distance_m, 0.0 - angle_rad
    return TaskStep(StepKind.MOVE, text, distance_m=distance_m, angle_rad=angle_rad)


def create_turn_step(text: str) -> TaskStep:
    words = _split_and_correct(text)
    side_sign = _read_side_sign(text, words)
    angle_rad = _read_amount(text, "angle")
    if angle_rad is None:
        if _SMALL_WORDS & {*words}:
            angle_rad = _SMALL_ANGLE_RAD
        elif "circle" in words or ("spin" in words and "once" in words):
            angle_rad = math.tau
        elif _REVERSAL_WORDS & {*words} and ("back" not in words or not side_sign):
            angle_rad = math.pi
        elif side_sign:
            angle_rad = math.pi / 2
        elif "about" in words:
            angle_rad = math.pi
        else:
            raise create_refusal(text, "has neither a direction nor an angle")
    if abs(angle_rad) > MAX_ANGLE_RAD + 1e-6:
        raise create_refusal(
            text,
            f"asks for {math.degrees(abs(angle_rad)):g} degrees, which exceeds the limit of "
            f"{math.degrees(MAX_ANGLE_RAD):g} degrees",
        )
    return TaskStep(StepKind.TURN, text, angle_rad=angle_rad * (side_sign or 1))


def _split_and_correct(text: str) -> list[str]:
    def correct_word(word: str) -> str:
        candidates = [name for name in _KEYWORDS if name[0] == word[0]]
        anagrams = [name for name in candidates if sorted(name) == sorted(word)]
        return next(iter(anagrams or get_close_matches(word, candidates, 1, 0.85)), word)

    return [correct_word(word) for word in split_tokens(_ADVERBIAL_RIGHT.sub("", text.lower()))]


def _read_side_sign(text: str, words: list[str]) -> int:
    """Return 1 for left, -1 for right, and 0 if `words` name no side."""
    signs = {
        -_SIGN_BY_SIDE[word] if previous in ("counter", "anti") else _SIGN_BY_SIDE[word]
        for previous, word in pairwise(["", *words])
        if word in _SIGN_BY_SIDE
    }
    if len(signs) > 1:
        raise create_refusal(text, "names both left and right")
    return sum(signs)


def _read_amount(text: str, dimension: Dimension) -> float | None:
    """Return metres or radians. An angle without a unit is in degrees, or below 1 in turns."""
    quantities = find_quantities(text)
    if not quantities:
        return None
    if dimension == "angle" and len(quantities) == 1 and quantities[0].dimension is None:
        value = quantities[0].value
        return value * math.tau if abs(value) < 1 else math.radians(value)
    is_compound = all(0 < smaller.value < larger.value for larger, smaller in pairwise(quantities))
    if not is_compound or any(quantity.dimension != dimension for quantity in quantities):
        units = "metres, feet or steps" if dimension == "length" else "degrees"
        raise create_refusal(text, f"does not give one amount in {units}")
    return sum(quantity.value for quantity in quantities)
