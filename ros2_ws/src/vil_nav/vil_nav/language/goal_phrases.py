"""The goals that a clause names, from the roles of its words."""

import re
from dataclasses import dataclass, replace
from itertools import groupby

from vil_nav.language.labels import Role
from vil_nav.language.tagger import Clause
from vil_nav.language.task_plan import GoalDescription

_DETERMINER = re.compile(r"^(?:(?:the|a|an|my|your|our|his|her|their|this|that|some|any|of) )+")
# Every building has many of these, so seeing one confirms no position.
_GENERIC_NOUN = re.compile(
    r"(?:^| )(?:doorframe|entrance|entry|exit|opening|arch|archway|threshold|end|corner|wall|floor"
    r"|landing|top|bottom|side|middle|cent(?:er|re)|left|right|way|step|one|it|there|here)$"
    r"|^(?:(?:next|other|first|second|third|last|same|open|closed|double|empty|small|large) )*"
    r"(?:room|area|space|house|door|doorway|door frame)s?$|(?:room|closet|kitchen) door(?:way)?$"
)


@dataclass(frozen=True)
class GoalPhrase:
    """`target` is the text of the goal with its relations."""

    target: str
    description: GoalDescription
    is_room: bool

    @property
    def is_generic(self) -> bool:
        return bool(_GENERIC_NOUN.search(self.description.phrase))

    def add_anchor(self, anchor: str) -> "GoalPhrase":
        anchors = tuple(dict.fromkeys((*self.description.anchors, anchor)))
        return replace(self, description=replace(self.description, anchors=anchors))


def _join_words(words: list[str]) -> str:
    text = " ".join(word for word in words if any(map(str.isalnum, word)))
    return _DETERMINER.sub("", text)


def _mark_linked_anchors(roles: list[Role]) -> list[Role]:
    """A phrase has one head. In "the sink at the end of the office", the office is an anchor."""
    marked, has_head = [], False
    for role, run in groupby(roles):
        is_head = role in (Role.OBJECT, Role.ROOM)
        marked += [Role.ANCHOR if is_head and has_head else role for _ in run]
        has_head = is_head or (has_head and role is not Role.NONE)
    return marked


def extract_goals(clause: Clause) -> list[GoalPhrase]:
    """An anchor belongs to the goal before it, or to the first goal if it precedes them all."""
    words, roles = clause.word_texts, _mark_linked_anchors(clause.roles)
    runs = [list(run) for _, run in groupby(range(len(words)), roles.__getitem__)]
    phrases = [(run, _join_words([words[index] for index in run])) for run in runs]
    heads = [
        (run, phrase)
        for run, phrase in phrases
        if phrase and roles[run[0]] in (Role.OBJECT, Role.ROOM)
    ]
    limits = [0, *(run[0] for run, _ in heads[1:]), len(words)]
    goals = []
    for (head, phrase), lower, upper in zip(heads, limits, limits[1:], strict=False):
        start, end = head[0], head[-1] + 1
        while start > lower and roles[start - 1] is not Role.NONE:
            start -= 1
        while end < upper and roles[end] is not Role.NONE:
            end += 1
        anchors = tuple(
            anchor.removesuffix("'s")
            for run, anchor in phrases
            if anchor and roles[run[0]] is Role.ANCHOR and lower <= run[0] < upper
        )
        is_room = roles[head[0]] is Role.ROOM
        if phrase == "room" and anchors:  # "The room with the piano" is recognised by the piano.
            phrase, anchors, is_room = anchors[0], anchors[1:], False
        description = GoalDescription(phrase, anchors)
        goals.append(GoalPhrase(_join_words(words[start:end]), description, is_room))
    return goals
