"""From the text of an instruction to a TaskPlan."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from vil_nav.language.labels import ClauseKind, Role
from vil_nav.language.plan_builder import AVOIDANCE_ONLY_REASON, build_plan, strip_connective
from vil_nav.language.refusals import FOREIGN_REASON, create_refusal
from vil_nav.language.stop_commands import is_prohibition, is_stop_command
from vil_nav.language.tagger import Clause, ClauseTagger
from vil_nav.language.task_plan import StepKind, TaskPlan, TaskStep

# Below one half, because unrequested motion is worse than a refusal.
_MAX_UNSUPPORTED_PROBABILITY = 0.35
_MAX_QUALIFIER_WORDS = 6


class InstructionParser:
    """`bundle` is a directory from `vil-nav fetch --out`. The default is the built-in model."""

    def __init__(self, bundle: str | Path | None = None) -> None:
        self._tagger = ClauseTagger(bundle)

    def parse_text(self, text: str) -> TaskPlan:
        """Return the plan that `text` asks for.

        Raises:
            InstructionError: `text` is empty or too long.
            UnsupportedInstructionError: Any part of `text` asks for what the robot cannot do.
        """
        if is_prohibition(text):
            raise create_refusal(text, AVOIDANCE_ONLY_REASON)
        if is_stop_command(text):
            return TaskPlan([TaskStep(StepKind.STOP, text)])
        self._tagger.tokenizer.encode_text(text)  # Validates the length.
        clauses = self._tagger.tag_clauses(text)
        for index, clause in enumerate(clauses):
            if index and _is_qualifier(clause, clauses[index - 1], clause is clauses[-1]):
                clauses[index] = replace(clause, kind=ClauseKind.CONTEXT)
            else:
                _check_supported(clause)
        return build_plan(text, clauses)


def _is_qualifier(clause: Clause, previous: Clause, is_last: bool) -> bool:
    """Whether `clause` only locates the goal before it: "at this end of the office"."""
    words = zip(clause.word_texts, clause.roles, strict=True)
    roles = [role for word, role in words if word[0].isalnum()]
    if clause.word_texts[0] not in ("at", "in", "on") or len(roles) > _MAX_QUALIFIER_WORDS:
        return False
    if clause.kind is ClauseKind.ROUTE:
        return is_last and previous.kind is ClauseKind.GO_TO and previous.text[-1].isalnum()
    return clause.kind is ClauseKind.UNSUPPORTED and roles[-1] is Role.ROOM


def _check_supported(clause: Clause) -> None:
    unsupported, foreign = clause.probabilities[[ClauseKind.UNSUPPORTED, ClauseKind.FOREIGN]]
    if (
        clause.kind in (ClauseKind.UNSUPPORTED, ClauseKind.FOREIGN)
        or unsupported + foreign > _MAX_UNSUPPORTED_PROBABILITY
    ):
        reason = FOREIGN_REASON if foreign > unsupported else "is not a navigation task"
        if clause.lacks_goal:
            reason = "names no goal"
        raise create_refusal(strip_connective(clause.text) or clause.text, reason)


@cache
def _get_default_parser() -> InstructionParser:
    return InstructionParser()


def parse_instruction(text: str) -> TaskPlan:
    """Parse `text` with the built-in model, as `InstructionParser.parse_text` does."""
    return _get_default_parser().parse_text(text)
