"""Labelled training texts: clauses from the grammar, composed into instructions, with noise."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from string import ascii_lowercase

from vil_nav.language.labels import Boundary, ClauseKind, Role
from vil_nav.language.word_features import split_words
from vil_train.language import motion_rules, noun_rules, other_rules
from vil_train.language.grammar import Grammar

_RULE_NAMES_BY_KIND = {
    ClauseKind.CONTEXT: "context mention statement exclusion purpose",
    ClauseKind.UNSUPPORTED: "manipulation other_task chat deferral condition vague_goal",
    ClauseKind.FOREIGN: "foreign",
    ClauseKind.GO_TO: """go_to bare_goal next_goal earlier_goal later_goal first_goal refer
    either_goal""",
    ClauseKind.FIND: "find",
    ClauseKind.ARRIVE: "arrive",
    ClauseKind.ROUTE: "route route_end open_door reversal",
    ClauseKind.APPROACH: "approach",
    ClauseKind.CUE: "cue",
    ClauseKind.HALT: "halt retraction",
    ClauseKind.MOVE: "move",
    ClauseKind.TURN: "turn turn_side",
    ClauseKind.RETURN: "return",
    ClauseKind.SAVE_LOCATION: "save_location",
    ClauseKind.AVOID: "avoid while_avoiding",
}
_KIND_BY_RULE_NAME = {
    name: kind for kind, names in _RULE_NAMES_BY_KIND.items() for name in names.split()
}
# A search for a phone is a task that the robot can do.
_EXCLUDED_INTENTS = {"find_phone"}
_CONTEXT_INTENTS = {"greeting", "goodbye", "thank_you", "yes", "no", "maybe"}
_DECLARATIVE = re.compile(r"(my|i am|i'm|i have|i just|i think|i was|the|it's|there|someone) ")
_REQUEST = re.compile(
    r"\b(want|need|like|can|could|please|wh\w+|how|you|tell|let|know|help|should|wondering|if)\b"
)
_PUNCTUATION = set(".,!?;:-")
_GOAL_RULES = "go_to go_to go_to find arrive"
_ROUTE_RULES = "route route route route route approach approach turn turn move go_to cue"
_ENDING_RULES = "arrive arrive arrive arrive arrive route_end halt go_to go_to find"
_CORRECTED_RULES = (
    *[(_GOAL_RULES, "next_goal next_goal go_to find")] * 4,
    *[(_GOAL_RULES + " move turn return", "retraction")] * 2,
    ("turn", "turn turn_side"),
    ("move turn", "move move turn"),
    ("go_to return move", "go_to return"),
)
_TASK_RULES = "manipulation manipulation manipulation other_task"


@dataclass
class Example:
    words: list[str] = field(default_factory=list)
    kinds: list[ClauseKind] = field(default_factory=list)
    boundaries: list[Boundary] = field(default_factory=list)
    roles: list[Role] = field(default_factory=list)

    def append_clause(
        self, words: list[tuple[str, Role]], kind: ClauseKind, boundary: Boundary = Boundary.START
    ) -> None:
        """Leading punctuation joins the previous clause."""
        for word, role in words:
            if word == "'s" and self.words:
                self.words[-1] += word
                continue
            is_trailing = word in _PUNCTUATION and bool(self.words)
            self.words.append(word)
            self.roles.append(role)
            self.kinds.append(self.kinds[-1] if is_trailing else kind)
            self.boundaries.append(Boundary.INSIDE if is_trailing else boundary)
            boundary = boundary if is_trailing else Boundary.INSIDE

    def remove_punctuation(self) -> None:
        indices = [index for index, word in enumerate(self.words) if word not in _PUNCTUATION]
        for name, values in vars(self).items():
            setattr(self, name, [values[index] for index in indices] or values)


def load_clinc_requests(path: Path) -> list[tuple[str, ClauseKind]]:
    """Return the texts of CLINC's training split, each with the kind that it is trained as."""
    splits = json.loads(path.read_bytes())
    requests = []
    for text, intent in splits["train"] + splits["oos_train"]:
        is_statement = _DECLARATIVE.match(text) and not _REQUEST.search(text)
        is_context = is_statement or intent in _CONTEXT_INTENTS
        if intent not in _EXCLUDED_INTENTS:
            requests.append((text, ClauseKind.CONTEXT if is_context else ClauseKind.UNSUPPORTED))
    return requests


class ExampleGenerator:
    """`requests` are texts for another assistant, and `vocabulary` is a list of English words."""

    def __init__(
        self, seed: int, requests: list[tuple[str, ClauseKind]], vocabulary: list[str]
    ) -> None:
        self._rng = Random(seed)
        self._grammar = Grammar(
            noun_rules.RULES
            | motion_rules.RULES
            | other_rules.RULES
            | {"word": "|".join(vocabulary)}
        )
        self._requests = requests
        self._statements = [text for text, kind in requests if kind is ClauseKind.CONTEXT]
        self._vocabulary = vocabulary
        self._example = Example()

    def sample_example(self) -> Example:
        weight_by_composer: dict[Callable[[], None], float] = {
            self._compose_goal: 21,
            self._compose_goal_sequence: 8,
            self._compose_reference: 4,
            self._compose_correction: 6,
            self._compose_alternative: 1.5,
            self._compose_condition: 3,
            self._compose_route: 16,
            self._compose_steps: 10,
            self._compose_avoidance: 6,
            self._compose_other_task: 15,
            self._compose_chat: 8,
            self._compose_foreign_text: 2,
            self._compose_gibberish: 2,
            self._compose_request: 11 if self._requests else 0,
        }
        self._example = example = Example()
        self._rng.choices(list(weight_by_composer), list(weight_by_composer.values()))[0]()
        if self._is_drawn(0.55):
            ending = self._rng.choice("......!?")
            example.append_clause([(ending, Role.NONE)], example.kinds[-1])
        if self._is_drawn(0.2):
            example.remove_punctuation()
        if self._is_drawn(0.12):
            example.words = [self._add_typo(word) for word in example.words]
        return example

    def _is_drawn(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _add_clause(
        self,
        rule_names: str,
        link: str | None = None,
        politeness: float = 0.0,
        boundary: Boundary = Boundary.START,
    ) -> None:
        """Add a clause from one of `rule_names`, after the rule `link` unless it is the first."""
        name = self._rng.choice(rule_names.split())
        parts = [link] if link and self._example.words else []
        parts += ["prefix"] * self._is_drawn(politeness) + [name]
        parts += ["suffix"] * self._is_drawn(politeness / 2.5)
        words = [word for part in parts for word in self._grammar.sample_words(part, self._rng)]
        self._example.append_clause(words, _KIND_BY_RULE_NAME[name], boundary)

    def _add_text(self, text: str, kind: ClauseKind, link: str = "pause") -> None:
        words = self._grammar.sample_words(link, self._rng) if self._example.words else []
        words += [(word.text, Role.NONE) for word in split_words(text)]
        self._example.append_clause(words, kind)

    def _add_context(self, probability: float) -> None:
        if not self._is_drawn(probability):
            return
        if self._statements and self._is_drawn(0.25):
            self._add_text(self._rng.choice(self._statements), ClauseKind.CONTEXT)
        else:
            self._add_clause("context context context statement", "pause")

    def _compose_goal(self) -> None:
        if self._is_drawn(0.06):
            self._add_clause("bare_goal")
            if self._is_drawn(0.3):
                self._add_text("please", ClauseKind.CONTEXT)
            return
        self._add_context(0.17)
        self._add_clause(_GOAL_RULES + " find", "pause", 0.35)
        if self._is_drawn(0.15):
            self._add_clause("halt", "route_link")
        elif self._is_drawn(0.06):
            self._add_clause("exclusion purpose purpose deferral")
        self._add_context(0.06)

    def _compose_goal_sequence(self) -> None:
        if self._is_drawn(0.07):
            self._add_clause("later_goal")
            self._add_clause("go_to find", "pause", boundary=Boundary.EARLIER)
            return
        if self._is_drawn(0.15):
            self._add_clause("first_goal bare_goal")
        else:
            self._add_clause(_GOAL_RULES, politeness=0.25)
            if self._is_drawn(0.12):
                self._add_clause("earlier_goal", boundary=Boundary.EARLIER)
                return
        for _ in range(self._rng.choice((1, 1, 1, 2))):
            if self._is_drawn(0.4):
                self._add_clause("next_goal", "list_link")
            else:
                self._add_clause("go_to go_to find arrive arrive return", "sequence")

    def _compose_reference(self) -> None:
        if self._is_drawn(0.15):
            self._add_clause("refer", politeness=0.3)
            self._add_clause("mention", "pause")
        else:
            self._add_clause("mention mention mention mention find cue")
            self._add_clause("refer", "pause", 0.3)

    def _compose_correction(self) -> None:
        if self._is_drawn(0.15):
            self._add_clause("go_to route move")
        first, second = self._rng.choice(_CORRECTED_RULES)
        self._add_clause(first, "sequence", 0.15)
        link = "pause" if second == "retraction" else "correction"
        self._add_clause(second, link, boundary=Boundary.CORRECTION)
        if second != "retraction" and self._is_drawn(0.15):
            self._add_clause("go_to arrive return halt", "sequence")

    def _compose_alternative(self) -> None:
        self._add_clause("go_to go_to find arrive either_goal", politeness=0.2)
        self._add_clause("next_goal next_goal go_to", "disjunction", boundary=Boundary.ALTERNATIVE)

    def _compose_condition(self) -> None:
        names = ["condition", _GOAL_RULES + " move turn return"]
        for name in self._rng.sample(names, 2):
            self._add_clause(name, "comma")

    def _compose_route(self) -> None:
        self._add_context(0.03)
        for _ in range(self._rng.choice((1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 5))):
            names = "open_door reversal avoid" if self._is_drawn(0.05) else _ROUTE_RULES
            self._add_clause(names, "route_link", 0.04)
        if self._is_drawn(0.85):
            self._add_clause(_ENDING_RULES, "route_link")
        if self._is_drawn(0.1):
            self._add_clause("halt halt cue", "route_link")

    def _compose_steps(self) -> None:
        self._add_context(0.06)
        for index in range(self._rng.choice((1, 1, 1, 2, 2, 3))):
            names = "move move move turn turn turn return save_location"
            names += " go_to halt" if index else ""
            self._add_clause(names, "sequence", 0.05 if index else 0.3)

    def _compose_avoidance(self) -> None:
        is_leading = self._is_drawn(0.5)
        if is_leading:
            self._add_context(0.15)
            self._add_clause("avoid", "pause")
            if self._is_drawn(0.2):
                return
        self._add_clause(_GOAL_RULES + " go_to route return", "contrast", 0.2)
        if self._is_drawn(0.15):
            self._add_clause("next_goal", "list_link")
        if not is_leading and self._is_drawn(0.5):
            self._add_clause("while_avoiding")
        elif not is_leading:
            self._add_clause("avoid", "contrast")
            self._add_context(0.15)

    def _compose_other_task(self) -> None:
        self._add_context(0.06)
        if self._is_drawn(0.4):
            self._add_clause("go_to go_to go_to go_to find find route turn move", "pause", 0.25)
            link = self._rng.choice(("conjunction", "conjunction", "sequence", "infinitive"))
            self._add_clause(_TASK_RULES, link, 0.05)
        else:
            self._add_clause(_TASK_RULES, "pause", 0.35)
        if self._is_drawn(0.15):
            self._add_clause("manipulation go_to return", "sequence")

    def _compose_chat(self) -> None:
        self._add_clause("chat chat chat chat chat chat statement statement statement vague_goal")

    def _compose_foreign_text(self) -> None:
        for _ in range(self._rng.choice((1, 1, 2))):
            self._add_clause("foreign", "pause")

    def _compose_gibberish(self) -> None:
        rng = self._rng
        word_count = rng.choice((1, 1, 2, 3, 4, 6))
        words = (
            rng.choices(self._vocabulary, k=word_count)
            if self._is_drawn(0.5)
            else [
                "".join(rng.choices(ascii_lowercase, k=rng.randint(1, 8)))
                for _ in range(word_count)
            ]
        )
        self._add_text(" ".join(words), ClauseKind.UNSUPPORTED)

    def _compose_request(self) -> None:
        if self._is_drawn(0.06):
            self._add_clause("go_to")
        self._add_text(*self._rng.choice(self._requests), link="sequence")

    def _add_typo(self, word: str) -> str:
        if len(word) < 3 or not word.isalpha() or not self._is_drawn(0.15):
            return word
        index = self._rng.randrange(1, len(word) - 1)
        first, second = word[index], word[index + 1]
        random_letter = self._rng.choice(ascii_lowercase)
        replacements = (second, first, second + first, 2 * first + second, random_letter + second)
        return word[:index] + self._rng.choice(replacements) + word[index + 2 :]
