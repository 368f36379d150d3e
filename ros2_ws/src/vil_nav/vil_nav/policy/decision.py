"""The result of one policy step."""

from dataclasses import dataclass
from enum import Enum

from vil_nav.geometry import Array, Point


class DecisionReason(Enum):
    GO = "go"
    STOP_CHOSEN = "stop_chosen"
    NO_WAYPOINTS = "no_waypoints"
    DECISION_LIMIT = "decision_limit"


@dataclass(frozen=True)
class ActionCandidate:
    """An action that the planner scored: move to `position`, or stop if that is None."""

    position: Point | None
    probability: float


@dataclass(frozen=True, eq=False)
class Decision:
    """Positions are in the odometry frame.

    `route` holds the visited nodes on the path to `target`. On a stop, `target` is the node that
    the bundle's stop rule selects, and the route ends there. `heatmap` is probabilities [120, 12]:
    row a lies 3a degrees clockwise, and column c is 0.25 (c + 1) m away. `progress` is a progress
    monitor's estimate of the completed fraction of the route, from 0 to 1.
    """

    stop: bool
    target: Point
    route: list[Point]
    waypoints: list[Point]
    options: list[ActionCandidate]
    heatmap: Array
    reason: DecisionReason
    progress: float | None = None
