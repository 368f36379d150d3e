"""Typing errors: dropped, swapped and doubled letters, changed case and missing punctuation."""

import re
from random import Random

_WORD = re.compile(r"[a-zA-Z]{3,}")
# A typo in these can change or remove the direction, so they get a quarter of the rate.
_DIRECTION_WORDS = {"left", "right"}


def add_typos(text: str, rng: Random) -> str:
    typo_rate = rng.choice((0.0, 0.0, 0.02, 0.08))

    def corrupt_word(match: re.Match[str]) -> str:
        word = match[0]
        if rng.random() >= typo_rate / (4 if word.lower() in _DIRECTION_WORDS else 1):
            return word
        index = rng.randrange(1, len(word) - 1)
        prefix = word[:index]
        letter = word[index]
        next_letter = word[index + 1]
        suffix = word[index + 2 :]
        replacement = rng.choice((next_letter, next_letter + letter, 2 * letter + next_letter))
        return prefix + replacement + suffix

    text = _WORD.sub(corrupt_word, text)
    if rng.random() < 0.08:
        text = re.sub(r"[.,]", "", text)
    return rng.choices((text, text.lower(), text.upper()), (8, 2, 1))[0]
