"""A robot's behaviour for one instruction: prepare the robot, and execute the plan."""

from vil_nav.language.task_plan import StepKind
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.components import NavigationComponents
from vil_nav.navigation.jobs import wait_for_job
from vil_nav.navigation.plan_executor import PlanExecutor
from vil_nav.navigation.robot_platform import RobotPlatform
from vil_nav.navigation.task import STOPPED_BY_INSTRUCTION, NavigationTask
from vil_nav.navigation.task_preparation import PreparedTask
from vil_nav.status import NavigationState, Status, StatusReason


def follow_instruction(components: NavigationComponents, task: NavigationTask) -> Behavior[Status]:
    """Return the outcome of `task`, or raise the NavigationFault that ends it."""
    context, config = components.context, components.config
    prepared = yield from wait_for_job(task.preparation, context)
    if all(step.kind is StepKind.STOP for step in prepared.plan.steps):
        return STOPPED_BY_INSTRUCTION
    platform, start = RobotPlatform(components, task), context.pose
    yield from platform.prepare_robot()
    if config.dry_run:
        return (yield from _run_dry(platform, prepared))
    previous = components.get_previous_trip()
    executor = PlanExecutor(platform, prepared, start, context.thresholds, task.add_event, previous)
    if executor.trip and any(step.kind is not StepKind.TURN for step in prepared.plan.steps):
        components.set_previous_trip(executor.trip)
    return (yield from executor.run_plan(config))


def _run_dry(platform: RobotPlatform, prepared: PreparedTask) -> Behavior[Status]:
    message = f"The plan is to {prepared.plan}."
    if session := prepared.sessions.get(0):
        yield from platform.capture_panorama(session)
        yield from platform.select_goal()
        message = "The first goal is published."
    return Status(NavigationState.STOPPED, StatusReason.DRY_RUN, message)
