"""The navigator's state, and a named reason for every wait and every termination."""

from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING

from vil_nav.errors import VilNavError

if TYPE_CHECKING:
    from vil_nav.geometry import Array


class NavigationState(str, Enum):
    WAITING = "waiting"
    IDLE = "idle"
    LOOKING = "looking"
    DECIDING = "deciding"
    DRIVING = "driving"
    STOPPED = "stopped"
    CANCELLED = "cancelled"
    FAILED = "failed"


class StatusReason(str, Enum):
    NONE = ""
    ARRIVED = "arrived"
    COMPLETED = "completed"
    POLICY_STOPPED = "policy_stopped"
    DRY_RUN = "dry_run"
    CANCELLED = "cancelled"
    REPLACED = "replaced"
    RUN_STOP = "run_stop"
    GAMEPAD = "gamepad"
    TAKEN_OVER = "taken_over"
    WHEEL_DROP = "wheel_drop"
    BASE_IN_USE = "base_in_use"
    BAD_INSTRUCTION = "bad_instruction"
    UNSUPPORTED_INSTRUCTION = "unsupported_instruction"
    NOT_FOUND = "not_found"
    LIMIT_REACHED = "limit_reached"
    NO_ROBOT = "no_robot"
    NOT_READY = "not_ready"
    NO_DATA = "no_data"
    BAD_DATA = "bad_data"
    NO_BASE = "no_base"
    ODOMETRY_JUMP = "odometry_jump"
    BAD_MOUNT = "bad_mount"
    HEAD_STUCK = "head_stuck"
    BLIND_RIG = "blind_rig"
    BLIND_START = "blind_start"
    BOXED_IN = "boxed_in"
    UNREACHABLE = "unreachable"
    STUCK = "stuck"
    CONTACT = "contact"
    NO_PROGRESS = "no_progress"
    NO_WAYPOINTS = "no_waypoints"
    DECISION_LIMIT = "decision_limit"
    MODEL_ERROR = "model_error"


@dataclass(frozen=True)
class Sighting:
    """Where a goal was detected. `image` is the RGB view [H, W, 3] that shows it best."""

    phrase: str
    confidence: float
    position: tuple[float, float, float]
    image: "Array" = field(compare=False, repr=False)


@dataclass(frozen=True)
class Status:
    """`sighting` is the goal for `arrived`, and the best candidate, if any, for `not_found`."""

    state: NavigationState
    reason: StatusReason = StatusReason.NONE
    message: str = ""
    remedy: str = ""
    sighting: Sighting | None = None

    def __str__(self) -> str:
        reason = f" ({self.reason.value})" if self.reason.value else ""
        return f"{self.state.value}{reason}: {self.message} {self.remedy}".rstrip(": ")


class NavigationFault(VilNavError):
    """A condition that forbids motion, with its status `reason`."""

    def __init__(self, reason: StatusReason, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.reason = reason

    def to_status(self, state: NavigationState) -> Status:
        return Status(state, self.reason, self.cause, self.remedy)
