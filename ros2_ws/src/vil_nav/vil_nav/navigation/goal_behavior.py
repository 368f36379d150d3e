"""Reaching a named goal: the policy leads, the semantic map supervises, and then a search."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from vil_nav.config.navigation_thresholds import NavigationThresholds
from vil_nav.geometry import Array
from vil_nav.language.task_plan import StepKind, TaskStep
from vil_nav.mapping.grid import CELL_M
from vil_nav.navigation.behavior import Behavior, T
from vil_nav.navigation.jobs import get_job_result
from vil_nav.navigation.platform import Platform
from vil_nav.navigation.route_behavior import POLICY_FAILURES, complete_route, follow_policy
from vil_nav.policy.decision import Decision, DecisionReason
from vil_nav.search.goal_search import ActionKind, GoalSearch, SearchAction
from vil_nav.search.memory import Capture, TaskMemory
from vil_nav.search.path_planner import simplify_path
from vil_nav.status import NavigationFault, NavigationState, Sighting, Status, StatusReason

if TYPE_CHECKING:
    from vil_nav.policy.policy import PolicySession

# Takes the kind of action, why it was chosen, its target, and the candidate that it concerns.
ReportEvent = Callable[[str, str, Array | None, Sighting | None], None]
_BLOCKED_OFFSET_M = 0.35
_MAX_FAILED_ARRIVALS = 3


def run_job(platform: Platform, job: Callable[[], T]) -> Behavior[T]:
    return platform.wait_for_job(platform.submit_job(job))


def follow_planned_path(platform: Platform, memory: TaskMemory, path: Array) -> Behavior[bool]:
    """Drive along `path` [N, 2]. If that fails, block the part ahead, so that plans avoid it."""
    if len(path) < 2 or (yield from platform.follow_path(simplify_path(path))):
        return True
    index = np.linalg.norm(path - platform.pose.xy, axis=1).argmin()
    offset = round((_BLOCKED_OFFSET_M + platform.body.radius_m) / CELL_M)
    blocked_xy = path[min(index + offset, len(path) - 1)]
    yield from run_job(platform, lambda: memory.grid.mark_blocked(blocked_xy))
    return False


class GoalBehavior:
    """Executes one `go_to` or `follow_route` step."""

    def __init__(
        self,
        platform: Platform,
        memory: TaskMemory,
        step: TaskStep,
        thresholds: NavigationThresholds,
        report_event: ReportEvent,
    ) -> None:
        self._platform, self._memory, self._step = platform, memory, step
        self._thresholds, self._report_event = thresholds, report_event
        self._is_route = step.kind is StepKind.FOLLOW_ROUTE
        self._search = GoalSearch(memory, step.goal, thresholds.search) if step.goal else None
        self._start_m, self._idle_count = platform.travelled_m, 0
        self._encoding_job: Future[bool] | None = None
        self._is_keep_out: Array | None = None

    def run_step(self, session: "PolicySession") -> Behavior[Status]:
        platform, search = self._platform, self._search
        if not search:
            return (yield from complete_route(platform, session, self._thresholds.task, self))
        # The policy cannot pause in a doorway to recognise the room behind it.
        if self._memory.avoid and not self._is_route:
            yield from self._capture_keyframe()
        elif action := (yield from self._run_policy(search, session)):
            if outcome := (yield from self._execute_action(action)):
                return outcome
            yield from self._capture_keyframe(action.sighting)
        return (yield from self._run_search(search))

    def review_decision(self, capture: Capture, decision: Decision) -> Behavior[bool]:
        platform, memory, search = self._platform, self._memory, self._search
        may_interrupt = search is not None and not self._is_route
        thresholds, travelled_m = self._thresholds.search, platform.travelled_m - self._start_m

        def review_map() -> bool:
            if self._encoding_job:
                get_job_result(self._encoding_job)
            memory.add_capture(capture)
            if memory.avoid:
                memory.encode_capture_near(capture.pose.xy)
                self._is_keep_out = memory.compute_keep_out_mask()
            is_idle = memory.new_area_m2 < thresholds.min_gain_m2
            self._idle_count = self._idle_count + 1 if is_idle else 0
            is_lost = (
                self._idle_count >= thresholds.max_idle_decision_count
                or len(decision.route) >= thresholds.max_backtrack_node_count
                or travelled_m >= thresholds.max_policy_distance_m
            )
            return not (may_interrupt and search and (is_lost or search.has_strong_candidate()))

        keeps_control = yield from run_job(platform, review_map)
        if may_interrupt and keeps_control:  # This runs while the robot drives.
            self._encoding_job = platform.submit_job(memory.encode_novel_capture)
        return keeps_control

    def is_allowed(self, decision: Decision) -> bool:
        if self._is_keep_out is None:
            return True
        points = np.array([self._platform.pose.xy, *decision.route, decision.target])
        legs = np.linspace(points[:-1], points[1:], 20)
        is_inside = self._is_keep_out[self._memory.grid.to_indices(legs)]
        return bool(is_inside[0, 0] or not is_inside.any())

    def _run_policy(
        self, search: GoalSearch, session: "PolicySession"
    ) -> Behavior[SearchAction | None]:
        """Return the arrival, if the views from where the policy stopped confirm the goal."""
        platform, memory, limits = self._platform, self._memory, self._thresholds.search
        self._report_event("follow_policy", "The route policy leads.", None, None)
        try:
            stop = yield from follow_policy(platform, session, self._thresholds.task, self)
        except NavigationFault as fault:
            if fault.reason not in POLICY_FAILURES:
                raise
            stop = None
        position = platform.pose.xy
        if self._is_route:
            self._start_m = platform.travelled_m

        if stop and stop.reason is DecisionReason.STOP_CHOSEN:
            search.set_policy_stop(stop.target, ends_route=self._is_route)
            range_m = limits.inspection_range_m
            yield from self._repeat_job(partial(memory.encode_capture_near, stop.target, range_m))
            if action := (
                yield from run_job(platform, partial(search.confirm_candidate, position))
            ):
                return action
        yield from self._repeat_job(partial(memory.encode_capture_near, position))
        yield from self._repeat_job(memory.encode_novel_capture)
        return None

    def _repeat_job(self, job: Callable[[], bool]) -> Behavior[None]:
        while (yield from run_job(self._platform, job)):
            pass

    def _run_search(self, search: GoalSearch) -> Behavior[Status]:
        platform, failure_count = self._platform, 0
        limit_m = self._thresholds.search.max_landmark_search_m if self._is_route else math.inf
        while failure_count < _MAX_FAILED_ARRIVALS:
            position, travelled_m = platform.pose.xy, platform.travelled_m - self._start_m
            action = yield from run_job(
                platform,
                partial(search.select_action, position, travelled_m, travelled_m < limit_m),
            )
            if outcome := (yield from self._execute_action(action)):
                return outcome
            failure_count += action.kind is ActionKind.ARRIVE
            yield from self._capture_keyframe(action.sighting)
        return Status(
            NavigationState.FAILED,
            StatusReason.UNREACHABLE,
            f"The {search.goal.phrase} was found, but {failure_count} paths to it were blocked.",
            "Clear the path.",
            action.sighting,
        )

    def _capture_keyframe(self, focus: Sighting | None = None) -> Behavior[None]:
        """Add a keyframe here. One of its views is centred on `focus`."""
        capture = yield from self._platform.capture_panorama(None)
        if focus:
            dx, dy = np.subtract(focus.position[:2], capture.pose.xy)
            capture = replace(capture, pose=replace(capture.pose, yaw=math.atan2(dy, dx)))
        yield from run_job(self._platform, partial(self._memory.add_keyframe, capture))

    def _execute_action(self, action: SearchAction) -> Behavior[Status | None]:
        """Return the outcome of the step, if `action` ends it."""
        platform, sighting = self._platform, action.sighting
        target_xy = action.path[-1] if len(action.path) else None
        self._report_event(action.kind.value, action.reason, target_xy, sighting)
        is_at_end = yield from follow_planned_path(platform, self._memory, action.path)
        if action.kind is ActionKind.GIVE_UP:
            return self._describe_failure(sighting)
        if action.kind is not ActionKind.ARRIVE:
            return None
        assert sighting
        dx, dy = np.subtract(sighting.position[:2], platform.pose.xy)
        distance_m = math.hypot(dx, dy)
        if not is_at_end and distance_m > self._thresholds.search.max_arrival_distance_m:
            return None
        yield from platform.turn_to_heading(math.atan2(dy, dx))
        message = (
            f"The {sighting.phrase} is {distance_m:.1f} m away, with a confidence of "
            f"{sighting.confidence:.2f}."
        )
        return Status(NavigationState.STOPPED, StatusReason.ARRIVED, message, sighting=sighting)

    def _describe_failure(self, sighting: Sighting | None) -> Status:
        assert self._step.goal
        memory = self._memory
        message = (
            f"No {self._step.target or self._step.goal.phrase} was confirmed in "
            f"{memory.grid.seen_area_m2:.0f} square metres, seen from {len(memory.visited_xy)} "
            "viewpoints."
        )
        if sighting:
            x, y, _ = sighting.position
            message += (
                f" The best candidate is at ({x:.1f}, {y:.1f}), with a confidence of "
                f"{sighting.confidence:.2f}."
            )
        remedy = "Open the doors on the way, or describe the goal in other words."
        return Status(NavigationState.FAILED, StatusReason.NOT_FOUND, message, remedy, sighting)
