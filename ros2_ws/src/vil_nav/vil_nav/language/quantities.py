"""Numbers with units, in digits or in words."""

import math
import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

Dimension = Literal["length", "angle", "time", "count"]


def _index_names(value_by_names: dict[str, float]) -> dict[str, float]:
    return {name: value for names, value in value_by_names.items() for name in names.split()}


_SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {
    **{name: float(value) for value, name in enumerate(_SMALL_NUMBERS.split())},
    **{name: 10.0 * value for value, name in enumerate(_TENS.split(), start=2)},
    **_index_names({"couple": 2, "few several": 3, "dozen": 12}),
}
_MULTIPLIERS = {"hundred": 100, "thousand": 1000, "million": 10**6}
_FRACTIONS = _index_names({"half ½": 0.5, "quarter quarters ¼": 0.25, "third thirds": 1 / 3})
_UNITS: dict[Dimension, dict[str, float]] = {
    "length": _index_names(
        {
            "m meter meters metre metres": 1.0,
            "cm centimeter centimeters centimetre centimetres": 0.01,
            "mm millimeter millimeters millimetre millimetres": 0.001,
            "km kilometer kilometers kilometre kilometres": 1000.0,
            "inch inches": 0.0254,
            "ft foot feet": 0.3048,
            "yd yard yards": 0.9144,
            "mile miles": 1609.344,
            "step steps pace paces": 0.5,
        }
    ),
    "angle": _index_names(
        {
            "° deg degs degree degrees": math.pi / 180,
            "rad radian radians": 1.0,
            "turn turns circle circles rotation rotations revolution revolutions spin": math.tau,
        }
    ),
    "time": _index_names({"s sec secs second seconds min minute minutes hour hours": 1.0}),
    "count": {"times": 1.0},
}
_UNIT_BY_NAME = {
    name: (dimension, scale) for dimension, units in _UNITS.items() for name, scale in units.items()
}
_TOKEN = re.compile(r"(?:(?<!\w)-)?\d*[.,/]?\d+|[a-z]+|[°½¼]")
_KEYWORDS = [*_NUMBERS, *_FRACTIONS, *_UNIT_BY_NAME]
_MIN_SIMILARITY = 0.8


@dataclass(frozen=True)
class Quantity:
    """`value` is in metres or radians. `dimension` is None for a number without a unit."""

    value: float
    dimension: Dimension | None


def split_tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


def find_quantities(text: str) -> list[Quantity]:
    tokens = [*map(_correct_spelling, split_tokens(text)), ""]
    quantities = []
    index = 0
    while index < len(tokens) - 1:
        value, end = _read_number(tokens, index)
        if end == index and tokens[index] in ("a", "an", "another", "full"):
            end += 1 + (tokens[index + 1] in ("small", "big", "little", "single"))
            dimension, _ = _UNIT_BY_NAME.get(tokens[end], (None, 0.0))
            # "A turn" has no size, but "a full turn" has.
            is_one = dimension is not None and (dimension != "angle" or tokens[index] == "full")
            value, end = (1.0, end) if is_one else (0.0, index)
        if end > index:
            dimension, scale = _UNIT_BY_NAME.get(tokens[end], (None, 1.0))
            if tokens[end + 1 : end + 4] == ["and", "a", "half"]:
                value, end = value + 0.5, end + 4
            quantities.append(Quantity(value * scale, dimension))
        index = max(end, index + 1)
    return quantities


def _correct_spelling(token: str) -> str:
    if len(token) < 5 or token in _KEYWORDS:
        return token
    candidates = [name for name in _KEYWORDS if name[0] == token[0] and len(name) >= 5]
    return next(iter(get_close_matches(token, candidates, 1, _MIN_SIMILARITY)), token)


def _parse_digits(token: str) -> float:
    numerator, _, denominator = re.sub(r",(?=\d{3}$)", "", token).replace(",", ".").partition("/")
    divisor = float(denominator or 1)
    return float(numerator or 1) / divisor if divisor else math.inf


def _read_number(tokens: list[str], start: int) -> tuple[float, int]:
    """Return the number at `start` and the index after it. `tokens` ends with an empty string."""
    value, index = 0.0, start
    while token := tokens[index]:
        following, has_number = tokens[index + 1], index > start
        if token[-1].isdigit() and (not has_number or "/" in token):
            value += _parse_digits(token)
        elif token in _NUMBERS:
            # "One eighty" is 180.
            value = value * (100 if value < 10 and _NUMBERS[token] >= 20 else 1) + _NUMBERS[token]
        elif token in _MULTIPLIERS:
            value = (value or 1) * _MULTIPLIERS[token]
        elif token in _FRACTIONS:
            is_addend = tokens[index - 1] == "a" or not token.isascii()
            value = value + _FRACTIONS[token] if is_addend else (value or 1) * _FRACTIONS[token]
        elif token == "point" and following in _NUMBERS:
            scale = 1.0
            while tokens[index + 1] in _NUMBERS:
                index, scale = index + 1, scale / 10
                value += _NUMBERS[tokens[index]] * scale
        elif not (has_number and token in ("and", "a", "an", "of", "more", "full", "small", "big")):
            break
        index += 1
    return value, index
