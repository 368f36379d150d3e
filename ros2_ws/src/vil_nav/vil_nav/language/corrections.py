"""Clauses that withdraw or qualify what was said before them."""

import re

from vil_nav.language.labels import Boundary, ClauseKind
from vil_nav.language.refusals import create_refusal
from vil_nav.language.tagger import Clause
from vil_nav.language.task_plan import StepKind, TaskStep
from vil_nav.semantics.vocabulary import COLOURS

_COLOUR = rf"(?:{'|'.join(COLOURS)}|gray)\b"
_NEGATION = r"(?:\bnot|n['\u2019]t|\bexcept)"
_EXCLUDED_COLOUR = re.compile(rf"{_NEGATION} (?:the |a )?{_COLOUR}", re.IGNORECASE)


def apply_corrections(clauses: list[Clause]) -> list[Clause]:
    """Omit the clauses that a later one replaces, and all alternatives but the first."""
    retained: list[Clause] = []
    for clause in clauses:
        indices = [
            i for i, earlier in enumerate(retained) if earlier.kind is not ClauseKind.CONTEXT
        ]
        if indices and clause.boundary is Boundary.ALTERNATIVE:
            if retained[indices[-1]].kind is not ClauseKind.AVOID:
                continue
        elif indices and _is_retraction(clause):
            retained = [earlier for earlier in retained if earlier.kind is ClauseKind.AVOID]
        elif indices and _is_replacement(clause, retained[indices[-1]]):
            del retained[indices[-1]]
        retained.append(clause)
    return retained


def _is_retraction(clause: Clause) -> bool:
    """A goal is cancelled by "wait, stop", whereas "and stop" follows it."""
    is_interjection = clause.word_texts[:2] == ["wait", ","]
    return clause.kind is ClauseKind.HALT and (
        is_interjection or clause.boundary is Boundary.CORRECTION
    )


def _is_replacement(clause: Clause, previous: Clause) -> bool:
    """A correction never lifts a prohibition, and one that names nothing replaces nothing."""
    is_empty = clause.kind is ClauseKind.CONTEXT or clause.lacks_goal
    is_correction = clause.boundary is Boundary.CORRECTION
    return is_correction and not is_empty and previous.kind is not ClauseKind.AVOID


def check_exclusions(step: TaskStep, text: str) -> None:
    """Refuse "the sofa, not the red one", for which a search would accept the red sofa."""
    exclusion = _EXCLUDED_COLOUR.search(text)
    is_search = step.kind is StepKind.GO_TO
    if exclusion and is_search and step.goal and not re.search(_COLOUR, step.goal.phrase):
        raise create_refusal(text, "gives the colour that the goal lacks, not the one that it has")
