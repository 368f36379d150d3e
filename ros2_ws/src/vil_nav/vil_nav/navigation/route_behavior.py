"""Following the policy: capture a panorama, select a goal and drive, until it stops."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from vil_nav.config.navigation_thresholds import TaskThresholds
from vil_nav.geometry import Point
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.platform import Platform
from vil_nav.policy.decision import Decision, DecisionReason
from vil_nav.search.memory import Capture
from vil_nav.status import NavigationFault, NavigationState, Status, StatusReason

if TYPE_CHECKING:
    from vil_nav.policy.policy import PolicySession

# The faults that mean that the policy is lost, not that the robot cannot drive.
POLICY_FAILURES = (
    StatusReason.NO_PROGRESS,
    StatusReason.NO_WAYPOINTS,
    StatusReason.DECISION_LIMIT,
    StatusReason.UNREACHABLE,
)


class RouteSupervisor(Protocol):
    def review_decision(self, capture: Capture, decision: Decision) -> Behavior[bool]:
        """Return whether the policy keeps control, after its `decision` on `capture`."""

    def is_allowed(self, decision: Decision) -> bool:
        """Whether the robot may drive to the target of `decision`."""


def follow_policy(
    platform: Platform,
    session: "PolicySession",
    thresholds: TaskThresholds,
    supervisor: RouteSupervisor | None = None,
) -> Behavior[Decision | None]:
    """Return the decision to stop, without driving to its target, or None if `supervisor` ends it.

    Raises:
        NavigationFault: With one of POLICY_FAILURES, or any fault of the platform.
    """
    decision_positions: list[Point] = []
    revisit_count = 0
    while revisit_count < thresholds.max_revisit_count:
        capture = yield from platform.capture_panorama(session)
        decision = yield from platform.select_goal()
        keeps_control = (
            (yield from supervisor.review_decision(capture, decision)) if supervisor else True
        )
        if keeps_control:
            is_allowed = supervisor.is_allowed if supervisor else lambda _: True
            decision = yield from _drive_to_goal(platform, decision, is_allowed, thresholds)
        if decision.stop or not keeps_control:
            return decision if decision.stop else None
        decision_positions.append(capture.pose.xy)
        distance_m = min(math.dist(platform.pose.xy, xy) for xy in decision_positions)
        revisit_count = revisit_count + 1 if distance_m < thresholds.revisit_radius_m else 0
    raise NavigationFault(
        StatusReason.NO_PROGRESS,
        f"No progress: {thresholds.max_revisit_count} consecutive decisions ended within "
        f"{thresholds.revisit_radius_m:g} m of an earlier position.",
        "Reword the instruction, or start from another position.",
    )


def complete_route(
    platform: Platform,
    session: "PolicySession",
    thresholds: TaskThresholds,
    supervisor: RouteSupervisor | None = None,
) -> Behavior[Status]:
    """Follow the policy to its stop, and return the outcome or raise the reason for failure."""
    decision = yield from follow_policy(platform, session, thresholds, supervisor)
    assert decision, "The supervisor must leave the policy in control."
    if not (yield from platform.follow_decision(decision)):
        raise _create_unreachable_fault()
    if decision.reason is DecisionReason.NO_WAYPOINTS:
        raise NavigationFault(
            StatusReason.NO_WAYPOINTS,
            "The policy has no remaining waypoint that is reachable over mapped floor.",
            "Open doors and clear the path, or tilt the cameras down to observe more of the floor.",
        )
    if decision.reason is DecisionReason.DECISION_LIMIT:
        raise NavigationFault(
            StatusReason.DECISION_LIMIT,
            "The policy used all its decisions and did not choose to stop.",
            "Reword the instruction, or split it into parts.",
        )
    return Status(
        NavigationState.STOPPED, StatusReason.POLICY_STOPPED, "The policy chose to stop here."
    )


def _drive_to_goal(
    platform: Platform,
    decision: Decision,
    is_allowed: Callable[[Decision], bool],
    thresholds: TaskThresholds,
) -> Behavior[Decision]:
    """Drive to the target of `decision`, or of the policy's next choice, and return that choice."""
    failure_count = 0
    while failure_count < thresholds.max_rejection_count:
        if decision.stop:
            return decision
        if is_allowed(decision):
            if (yield from platform.follow_decision(decision)):
                return decision
            failure_count += 1
        decision = yield from platform.reject_goal()
    raise _create_unreachable_fault()


def _create_unreachable_fault() -> NavigationFault:
    return NavigationFault(
        StatusReason.UNREACHABLE,
        "No path over mapped floor leads to the policy's goal.",
        "Clear the path, or tilt the cameras down so that they observe more of the floor.",
    )
