"""What the task logic needs of a body. A robot and the simulator's ideal agent both provide it."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Protocol

from vil_nav.geometry import Point, Pose
from vil_nav.navigation.behavior import Behavior, T
from vil_nav.perception.self_filter import CollisionGeometry
from vil_nav.policy.decision import Decision
from vil_nav.search.memory import Capture

if TYPE_CHECKING:
    from vil_nav.policy.policy import PolicySession


class Platform(Protocol):
    """Positions are in the odometry frame."""

    @property
    def body(self) -> CollisionGeometry: ...

    @property
    def pose(self) -> Pose: ...

    @property
    def travelled_m(self) -> float:
        """The path length since the task began."""

    @property
    def elapsed_s(self) -> float:
        """The time since the task began, without pauses for faults."""

    def submit_job(self, job: Callable[[], T]) -> "Future[T]":
        """Queue `job` on the policy's thread."""

    def wait_for_job(self, job: "Future[T]") -> Behavior[T]:
        """Stand still until `job` has finished."""

    def capture_panorama(self, session: "PolicySession | None") -> Behavior[Capture]:
        """Observe the full circle. With `session`, prepare its input for `select_goal`."""

    def select_goal(self) -> Behavior[Decision]:
        """Run the policy on the latest panorama."""

    def reject_goal(self) -> Behavior[Decision]:
        """Return the policy's next choice, because its last one cannot be followed."""

    def follow_decision(self, decision: Decision) -> Behavior[bool]:
        """Drive to the target of `decision`. Return False if it is unreachable."""

    def follow_path(self, points: list[Point]) -> Behavior[bool]:
        """Drive through `points`. Return False at the first that is unreachable."""

    def turn_to_heading(self, heading_rad: float) -> Behavior[None]:
        """Turn on the spot, as far toward `heading_rad` as there is room for."""
