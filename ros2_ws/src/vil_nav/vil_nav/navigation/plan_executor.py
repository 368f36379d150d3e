"""Executes the steps of a plan in order, on any platform."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from vil_nav.config.navigation_thresholds import NavigationThresholds
from vil_nav.geometry import Array, Point, Pose
from vil_nav.language.task_plan import StepKind, TaskStep
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.goal_behavior import GoalBehavior
from vil_nav.navigation.motion_behavior import move_by, return_to, turn_by
from vil_nav.navigation.platform import Platform
from vil_nav.navigation.route_behavior import complete_route
from vil_nav.navigation.task_preparation import PreparedTask
from vil_nav.search.memory import TaskMemory
from vil_nav.status import NavigationState, Sighting, Status, StatusReason

_COMPLETED = Status(NavigationState.STOPPED, StatusReason.COMPLETED, "The motion is complete.")


@dataclass(frozen=True)
class TaskEvent:
    """One choice within the plan's step at `step_index`.

    Attributes:
        kind: `begin_step`, `follow_policy`, `explore`, `inspect`, `arrive` or `give_up`.
        reason: Why it was chosen, as a sentence.
        position: Where the robot was, in the odometry frame.
        target: Where it then drove.
        sighting: The candidate that it concerns.
    """

    step_index: int
    kind: str
    reason: str
    position: Point
    target: Point | None = None
    sighting: Sighting | None = None


@dataclass(frozen=True)
class Trip:
    """Where a task began, and what it has seen since."""

    origin: Pose
    memory: TaskMemory


class PlanExecutor:
    """`start` is the pose at which the instruction was given. The robot may have turned since.

    A plan that begins with `return` continues `previous_trip`, that of the last task that moved.

    Attributes:
        trip: None if the route policy runs alone.
    """

    def __init__(
        self,
        platform: Platform,
        task: PreparedTask,
        start: Pose,
        thresholds: NavigationThresholds,
        on_event: Callable[[TaskEvent], None],
        previous_trip: Trip | None = None,
    ) -> None:
        self._platform, self._task, self._thresholds = platform, task, thresholds
        self._on_event, self._start = on_event, start
        self.trip: Trip | None = None
        if previous_trip and task.plan.steps[0].kind is StepKind.RETURN:
            self.trip = previous_trip
            self.trip.memory.set_avoided_phrases(task.plan.avoid)
        elif task.models:
            encoder, avoid = task.models.encoder, task.plan.avoid
            self.trip = Trip(start, TaskMemory(encoder, platform.body, avoid, thresholds.search))

    def run_plan(self, config: NavigationConfig) -> Behavior[Status]:
        """Return the outcome of the last step, of the first that fails, or of a reached limit."""
        platform = self._platform
        with closing(self._run_steps()) as behavior:
            while (
                platform.travelled_m < config.max_distance_m
                and platform.elapsed_s < config.max_duration_s
            ):
                try:
                    yield next(behavior)
                except StopIteration as completion:
                    return completion.value
        return Status(
            NavigationState.FAILED,
            StatusReason.LIMIT_REACHED,
            f"The task is unfinished after {platform.travelled_m:.0f} m and "
            f"{platform.elapsed_s:.0f} s. The limits are max_distance_m={config.max_distance_m:g} "
            f"and max_duration_s={config.max_duration_s:g}.",
            "Start nearer to the goal, give directions to it, or raise the limit.",
        )

    def _run_steps(self) -> Behavior[Status]:
        steps, outcome, pose = self._task.plan.steps, _COMPLETED, self._start
        for index, step in enumerate(steps):
            if step.kind is StepKind.STOP:
                continue
            label = f"Step {index + 1} of {len(steps)}"
            self._report_event(index, "begin_step", f"{label}: {step}.", None, None)
            outcome = yield from self._run_step(index, step, pose)
            if outcome.state is not NavigationState.STOPPED:
                prefix = f"{label} failed. " * (len(steps) > 1)
                return replace(outcome, message=prefix + outcome.message)
            pose = self._platform.pose
        return outcome

    def _run_step(self, index: int, step: TaskStep, pose: Pose) -> Behavior[Status]:
        platform, trip, thresholds = self._platform, self.trip, self._thresholds
        session = self._task.sessions.get(index)
        if session and trip and (step.goal or trip.memory.avoid or len(self._task.plan.steps) > 1):
            report_event = partial(self._report_event, index)
            behavior = GoalBehavior(platform, trip.memory, step, thresholds, report_event)
            return (yield from behavior.run_step(session))
        if session:
            return (yield from complete_route(platform, session, thresholds.task))
        assert trip
        if step.kind is StepKind.TURN:
            yield from turn_by(platform, pose.yaw, step.angle_rad)
        elif step.kind is StepKind.MOVE:
            heading = replace(pose, yaw=pose.yaw + step.angle_rad)
            yield from move_by(platform, trip.memory, heading, step.distance_m)
        else:
            yield from return_to(platform, trip.memory, trip.origin)
        return _COMPLETED

    def _report_event(
        self, index: int, kind: str, reason: str, target_xy: Array | None, sighting: Sighting | None
    ) -> None:
        target = None if target_xy is None else (float(target_xy[0]), float(target_xy[1]))
        self._on_event(TaskEvent(index, kind, reason, self._platform.pose.xy, target, sighting))
