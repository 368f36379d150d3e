"""A sampler for context-free grammars whose words carry a role.

In a rule, `|` separates alternatives, `(a|b|)` is a nested choice, `{name}` expands another rule,
and `{name:role}` also gives all of its words that role. Words in `[...]` that have no other role
have the role `link`.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random

from vil_nav.language.labels import Role
from vil_nav.language.word_features import split_words

_SYMBOL = re.compile(r"\{[\w:]+\}|[()\[\]|]|[^(){}\[\]|]+")


@dataclass(frozen=True)
class _Reference:
    name: str
    role: Role | None


@dataclass(frozen=True)
class _Choice:
    alternatives: list[list["_Choice | _Reference | str"]]
    is_link: bool


def _parse_choice(symbols: Iterator[str], is_link: bool = False) -> _Choice:
    alternatives: list[list[_Choice | _Reference | str]] = [[]]
    for symbol in symbols:
        if symbol in ")]":
            break
        if symbol == "|":
            alternatives.append([])
        elif symbol in "([":
            alternatives[-1].append(_parse_choice(symbols, is_link=symbol == "["))
        elif symbol.startswith("{"):
            name, _, role = symbol[1:-1].partition(":")
            alternatives[-1].append(_Reference(name, Role[role.upper()] if role else None))
        else:
            alternatives[-1] += [word.text for word in split_words(symbol)]
    return _Choice(alternatives, is_link)


class Grammar:
    def __init__(self, rules: Mapping[str, str]) -> None:
        self._rules = {
            name: _parse_choice(iter(_SYMBOL.findall(rule))) for name, rule in rules.items()
        }

    def sample_words(self, rule_name: str, rng: Random) -> list[tuple[str, Role]]:
        return list(self._expand_choice(self._rules[rule_name], rng, Role.NONE, None))

    def _expand_choice(
        self, choice: _Choice, rng: Random, default_role: Role, forced_role: Role | None
    ) -> Iterator[tuple[str, Role]]:
        default_role = Role.LINK if choice.is_link else default_role
        for item in rng.choice(choice.alternatives):
            if isinstance(item, str):
                yield item, default_role if forced_role is None else forced_role
            elif isinstance(item, _Choice):
                yield from self._expand_choice(item, rng, default_role, forced_role)
            else:
                role = item.role if forced_role is None else forced_role
                yield from self._expand_choice(self._rules[item.name], rng, default_role, role)
