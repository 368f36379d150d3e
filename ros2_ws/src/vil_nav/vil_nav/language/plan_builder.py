"""From labelled clauses to the steps of a plan."""

import re
from dataclasses import replace

from vil_nav.language.corrections import apply_corrections, check_exclusions
from vil_nav.language.goal_phrases import GoalPhrase, extract_goals
from vil_nav.language.labels import Boundary, ClauseKind
from vil_nav.language.motion_steps import create_move_step, create_turn_step
from vil_nav.language.quantities import find_quantities
from vil_nav.language.refusals import create_refusal
from vil_nav.language.tagger import Clause
from vil_nav.language.task_plan import GoalDescription, StepKind, TaskPlan, TaskStep

AVOIDANCE_ONLY_REASON = "says what to avoid, but not where to go"
_GOAL_KINDS = (ClauseKind.GO_TO, ClauseKind.FIND, ClauseKind.ARRIVE)
_RELATIVE_KINDS = (ClauseKind.MOVE, ClauseKind.TURN)
_PASSIVE_KINDS = (ClauseKind.CONTEXT, ClauseKind.CUE, ClauseKind.HALT, ClauseKind.AVOID)
_ROUTE_KINDS = (ClauseKind.ROUTE, ClauseKind.APPROACH)
# Above one half, because unrequested motion is worse than a refusal.
_MIN_ACTION_PROBABILITY = 0.7
_REFERENCE_WORDS = {"it", "them", "there", "inside", "in"}
_SEQUENCE_WORDS = {"then", "after", "afterwards", "finally", "later"}
_LEADING_CONNECTIVE = re.compile(
    r"^(?:(?:and|but|then|so|next(?! to)|after that|afterwards|finally)\b[ ,]*)+", re.IGNORECASE
)


def build_plan(text: str, spoken_clauses: list[Clause]) -> TaskPlan:
    clauses = apply_corrections(spoken_clauses)
    avoid = list(dict.fromkeys(name for clause in clauses for name in _list_avoided(clause)))
    if not any(map(_requests_action, clauses)):
        if any(clause.kind is ClauseKind.HALT for clause in clauses):
            return TaskPlan([TaskStep(StepKind.STOP, text)])
        raise create_refusal(text, AVOIDANCE_ONLY_REASON if avoid else "asks for no motion")
    groups = _split_groups([clause for clause in clauses if not _list_avoided(clause)])
    steps = [
        step
        for group in groups
        for step in ([_create_route_step(group)] if _is_route(group) else _create_steps(group))
    ]
    if not steps:
        raise create_refusal(text, "names no goal")
    for step in steps:
        if step.kind is StepKind.GO_TO and step.target in avoid:
            raise create_refusal(text, f"names the {step.target} both as a goal and as avoided")
        check_exclusions(step, text)
    if len(steps) == 1 and not avoid and len(clauses) == len(spoken_clauses):
        steps = [replace(steps[0], text=text)]
    return TaskPlan(steps, avoid)


def strip_connective(text: str) -> str:
    return _LEADING_CONNECTIVE.sub("", text).strip(" ,;")


def _requests_action(clause: Clause) -> bool:
    inactive_kinds = [*_PASSIVE_KINDS, ClauseKind.UNSUPPORTED, ClauseKind.FOREIGN]
    probability = 1 - clause.probabilities[inactive_kinds].sum()
    return clause.kind not in inactive_kinds and probability >= _MIN_ACTION_PROBABILITY


def _list_avoided(clause: Clause) -> list[str]:
    goals = extract_goals(clause) if clause.kind is ClauseKind.AVOID else []
    return [goal.description.phrase for goal in goals if not goal.is_generic]


def _split_groups(clauses: list[Clause]) -> list[list[Clause]]:
    """Isolate the clauses that cannot be part of a route."""
    groups: list[list[Clause]] = [[]]
    for index, clause in enumerate(clauses):
        # "Go back, and take the first door" is a route.
        starts_route = any(later.kind in _ROUTE_KINDS for later in clauses[index:])
        is_return = clause.kind is ClauseKind.RETURN and not starts_route
        if is_return or clause.kind is ClauseKind.SAVE_LOCATION:
            groups += [[clause], []]
        else:
            groups[-1].append(clause)
    return [group for group in groups if group]


def _is_route(clauses: list[Clause]) -> bool:
    """A goal makes a route of the moves and turns before it, unless each has an amount."""
    kinds = [clause.kind for clause in clauses]
    if all(kind in _PASSIVE_KINDS for kind in kinds):
        return False
    has_relative_motion = any(kind in _RELATIVE_KINDS for kind in kinds)
    if {*_ROUTE_KINDS} & {*kinds} or (ClauseKind.CUE in kinds and has_relative_motion):
        return True
    return any(
        clause.kind in _RELATIVE_KINDS
        and not find_quantities(clause.text)
        and any(kind in _GOAL_KINDS for kind in kinds[index:])
        for index, clause in enumerate(clauses)
    )


def _sort_by_execution(clauses: list[Clause]) -> list[Clause]:
    ordered: list[Clause] = []
    for clause in clauses:
        ordered.insert(len(ordered) - (clause.boundary is Boundary.EARLIER), clause)
    return ordered


def _create_route_step(clauses: list[Clause]) -> TaskStep:
    text = strip_connective(" ".join(clause.text for clause in clauses))
    return TaskStep(StepKind.FOLLOW_ROUTE, text, goal=_find_final_landmark(clauses))


def _find_final_landmark(clauses: list[Clause]) -> GoalDescription | None:
    """Search backward, past the clauses that refer to an earlier one: "stop next to it"."""
    has_halt = has_pronoun = False
    remaining = _sort_by_execution(clauses)
    while remaining:
        clause = remaining.pop()
        goals, words = extract_goals(clause), set(clause.word_texts)
        is_destination = clause.kind in (*_GOAL_KINDS, ClauseKind.APPROACH)
        is_antecedent = has_pronoun or (has_halt and clause.kind is ClauseKind.CUE)
        if goals and (is_destination or is_antecedent):
            goal = goals[-1]
            if clause.kind is ClauseKind.ARRIVE and remaining and not goal.is_room:
                goal = _add_entered_room(goal, remaining[-1])
            return None if goal.is_generic else goal.description
        if clause.kind is ClauseKind.HALT or (is_destination and words & _REFERENCE_WORDS):
            has_halt, has_pronoun = True, has_pronoun or bool(words & {"it", "them"})
        elif clause.kind not in _PASSIVE_KINDS:
            break
    return None


def _add_entered_room(goal: GoalPhrase, previous: Clause) -> GoalPhrase:
    """In "turn into the study and stop by the desk", the desk is in the study."""
    is_entry = (
        previous.kind in (ClauseKind.GO_TO, ClauseKind.APPROACH) or "into" in previous.word_texts
    )
    room = (extract_goals(previous) or [goal])[-1]
    is_named_room = is_entry and room.is_room and not room.is_generic
    return goal.add_anchor(room.description.phrase) if is_named_room else goal


def _create_steps(clauses: list[Clause]) -> list[TaskStep]:
    mentions = [
        goal
        for clause in clauses
        if clause.kind in (ClauseKind.CONTEXT, ClauseKind.CUE)
        for goal in extract_goals(clause)
    ]
    has_explicit_goal = any(extract_goals(c) for c in clauses if c.kind in _GOAL_KINDS)
    steps: list[TaskStep] = []
    previous_room = None
    for clause in _sort_by_execution(clauses):
        if clause.kind is ClauseKind.AVOID:
            raise create_refusal(strip_connective(clause.text), "names no room or object to avoid")
        if clause.kind in _PASSIVE_KINDS:
            continue
        if clause.kind not in _GOAL_KINDS:
            steps.append(_create_goalless_step(clause))
            previous_room = None
            continue
        goals = extract_goals(clause)
        if not goals and not has_explicit_goal:
            if not mentions:
                raise create_refusal(strip_connective(clause.text), "names no goal")
            goals = mentions[-1:]
        for goal in goals:
            if previous_room and not goal.is_room and _refines_room(clause):
                goal = goal.add_anchor(previous_room)
                if clause.kind is ClauseKind.ARRIVE:
                    steps.pop()
            step = _create_go_to_step(goal)
            if not steps or steps[-1].goal != step.goal:
                steps.append(step)
            previous_room = goal.description.phrase if goal.is_room else None
    return steps


def _refines_room(clause: Clause) -> bool:
    """In "go to the kitchen and wait by the sink", the sink is in the kitchen."""
    return clause.kind is not ClauseKind.GO_TO and not _SEQUENCE_WORDS & set(clause.word_texts)


def _create_go_to_step(goal: GoalPhrase) -> TaskStep:
    rooms = [f" in the {name}" for name in goal.description.anchors if name not in goal.target]
    text = f"Go to the {goal.target}{''.join(rooms)}."
    return TaskStep(StepKind.GO_TO, text, goal.target, goal.description)


def _create_goalless_step(clause: Clause) -> TaskStep:
    text = strip_connective(clause.text)
    if clause.kind is ClauseKind.MOVE:
        return create_move_step(text)
    if clause.kind is ClauseKind.TURN:
        return create_turn_step(text)
    if clause.kind is ClauseKind.RETURN:
        return TaskStep(StepKind.RETURN, text)
    if not (names := extract_goals(clause)):
        raise create_refusal(text, "gives no name for the location")
    return TaskStep(StepKind.SAVE_LOCATION, text, names[-1].target)
