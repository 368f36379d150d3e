"""What an instruction asks for, as a sequence of steps."""

import math
from dataclasses import dataclass, field
from enum import Enum


class StepKind(str, Enum):
    STOP = "stop"
    MOVE = "move"
    TURN = "turn"
    GO_TO = "go_to"
    FOLLOW_ROUTE = "follow_route"
    RETURN = "return"
    SAVE_LOCATION = "save_location"


@dataclass(frozen=True)
class GoalDescription:
    """An object or a room, as lower-case noun phrases without articles.

    "The red sofa by the desk in the study" has the phrase "red sofa", and the anchors "desk" and
    "study": the things that it is near, on or in.
    """

    phrase: str
    anchors: tuple[str, ...] = ()


@dataclass(frozen=True)
class TaskStep:
    """One step of a plan.

    Attributes:
        text: The part of the instruction that asks for it. For a route, the policy's input.
        target: For `go_to`, the goal with its relations, such as "bin by the desk". For
            `save_location`, the name.
        goal: What to find for `go_to`. For a route, its final landmark, if it names one.
        distance_m: For `move`. Negative is backward.
        angle_rad: For `turn`, positive left. For `move`, the turn that precedes it.
    """

    kind: StepKind
    text: str
    target: str | None = None
    goal: GoalDescription | None = None
    distance_m: float = 0.0
    angle_rad: float = 0.0

    def __str__(self) -> str:
        side = "left" if self.angle_rad > 0 else "right"
        turn = f"turn {math.degrees(abs(self.angle_rad)):.0f} degrees {side}"
        move = f"move {abs(self.distance_m):g} m {'back' if self.distance_m < 0 else 'forward'}"
        ending = f" to the {self.goal.phrase}" if self.goal else ""
        return {
            StepKind.STOP: "stop",
            StepKind.MOVE: f"{turn} and {move}" if self.angle_rad else move,
            StepKind.TURN: turn,
            StepKind.GO_TO: f"go to the {self.target}",
            StepKind.FOLLOW_ROUTE: f"follow the route{ending}",
            StepKind.RETURN: "return to the start",
            StepKind.SAVE_LOCATION: f"save this location as {self.target}",
        }[self.kind]


@dataclass(frozen=True)
class TaskPlan:
    """`avoid` holds the noun phrases of the rooms and objects that no step may enter."""

    steps: list[TaskStep]
    avoid: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        avoided = f", avoiding the {' and the '.join(self.avoid)}" if self.avoid else ""
        return ", then ".join(map(str, self.steps)) + avoided
