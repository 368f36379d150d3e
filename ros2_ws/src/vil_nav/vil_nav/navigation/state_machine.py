"""The interface of navigation: an observation goes in, and commands come out."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import TYPE_CHECKING

from vil_nav.config.navigation_thresholds import DEFAULT_THRESHOLDS, NavigationThresholds
from vil_nav.mapping.grid import Grid
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.components import NavigationComponents
from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.goal_follower import ExternalController
from vil_nav.navigation.instruction_behavior import follow_instruction
from vil_nav.navigation.observation import RobotObservation
from vil_nav.navigation.output import NavigationOutput
from vil_nav.navigation.task import NavigationTask, TaskManager
from vil_nav.navigation.task_preparation import TaskModels
from vil_nav.robots.profile import Profile
from vil_nav.status import NavigationFault, NavigationState, Status, StatusReason

if TYPE_CHECKING:
    from vil_nav.policy.policy import Policy

BehaviorFactory = Callable[[NavigationComponents, NavigationTask], Behavior[Status]]


class NavigationStateMachine:
    """Runs one task at a time on one robot. Call `step` at 10 Hz or more.

    Args:
        policy: Called only through `executor`.
        profile: The robot.
        executor: Must run one job at a time.
        config: The user's settings, with which the observation must also have been created.
        models: The parser and the image-text model. Without them, every text is a route for the
            policy alone. They are ignored if `task_manager` is given.
        controller: Plans and steers instead of the built-in path follower.
        task_manager: One that took instructions before the robot was found. Its task continues.
        create_behavior: Returns the behaviour that executes a task.
        thresholds: The components' thresholds and timeouts.
    """

    def __init__(
        self,
        policy: "Policy",
        profile: Profile,
        executor: Executor,
        config: NavigationConfig | None = None,
        *,
        models: TaskModels | None = None,
        controller: ExternalController | None = None,
        task_manager: TaskManager | None = None,
        create_behavior: BehaviorFactory = follow_instruction,
        thresholds: NavigationThresholds = DEFAULT_THRESHOLDS,
    ) -> None:
        self.profile, self.config = profile, config or NavigationConfig()
        self._components = NavigationComponents(
            policy, profile, executor, self.config, controller, thresholds
        )
        self._task_manager = task_manager or TaskManager(policy, executor, models, thresholds.task)
        self._create_behavior = create_behavior
        self._behavior: Behavior[Status] | None = None
        self._fault: NavigationFault | None = None

    @property
    def task(self) -> NavigationTask | None:
        """The latest task, which may have ended."""
        return self._task_manager.task

    @property
    def status(self) -> Status:
        """Unlike an output's, it also reflects a start or a cancellation since the last step."""
        return self._task_manager.status

    @property
    def is_busy(self) -> bool:
        return self._task_manager.is_busy

    @property
    def needs_colour(self) -> bool:
        """Whether the next step uses colour images. A simulator need not render them otherwise."""
        return not self._is_driving or self._is_collecting_frames

    def start_task(self, text: str) -> NavigationTask:
        """Stop the robot, and follow the instruction `text` instead of any other."""
        self._stop_behavior()
        task = self._task_manager.start_task(text)
        if task.outcome is None:
            self._components.head_controller.release_head()
        return task

    def cancel_task(self, *, replaced: bool = False) -> None:
        """Stop the robot. With `replaced`, the outcome's reason is that another task follows."""
        self._stop_behavior()
        self._task_manager.cancel_task(replaced=replaced)

    def step(self, observation: RobotObservation, now_s: float) -> NavigationOutput:
        """Advance to `now_s`, on the clock of the sensors' stamps. It never waits for inference."""
        self._components.context.begin_step(observation, now_s)
        if takeover := observation.interlocks.pop_takeover():
            self._finish_task(takeover.to_status(NavigationState.CANCELLED))
        try:
            self._update_map()
            self._fault = self._find_fault(observation, now_s)
            self._advance_task(now_s)
        except StopIteration as completion:
            self._finish_task(completion.value)
        except NavigationFault as fault:
            self._finish_task(fault.to_status(NavigationState.FAILED))
        return self._build_output(observation)

    def copy_obstacle_grid(self, radius_m: float) -> Grid | None:
        """Return the map within `radius_m` of the robot, or None if there is no odometry yet."""
        context, obstacle_mapper = self._components.context, self._components.obstacle_mapper
        return obstacle_mapper.copy_grid(context.pose.xy, radius_m) if context.has_pose else None

    @property
    def _is_driving(self) -> bool:
        task = self._task_manager.active_task
        return task is not None and task.activity is NavigationState.DRIVING

    @property
    def _is_collecting_frames(self) -> bool:
        components = self._components
        return (
            components.goal_follower.is_arriving and components.panorama_source.uses_approach_frames
        )

    def _update_map(self) -> None:
        has_jumped = self._components.obstacle_mapper.update_map(is_idle=not self.is_busy)
        if has_jumped and self.is_busy:
            raise NavigationFault(
                StatusReason.ODOMETRY_JUMP,
                "The odometry jumped, which invalidates the obstacle map.",
                "Use a continuous odometry source, not a localiser's pose, and instruct again.",
            )

    def _find_fault(self, observation: RobotObservation, now_s: float) -> NavigationFault | None:
        # While driving, colour only shortens the next sweep, so its absence is not a fault.
        fault = observation.sensor_buffer.get_fault(now_s, needs_colour=not self._is_driving)
        fault = fault or self._components.obstacle_mapper.get_fault()
        if fault or self.config.dry_run:
            return fault
        return observation.interlocks.get_fault(is_task_active=self.is_busy)

    def _advance_task(self, now_s: float) -> None:
        components, base_controller = self._components, self._components.base_controller
        if not self._fault:
            components.obstacle_mapper.record_start_pose()
        if (task := self._task_manager.check_task(self._fault, now_s)) is None:
            components.floor_checker.invalidate_check()
            base_controller.stop_base()
            return
        components.context.advance_active_time()
        if base_controller.stop_on_contact():
            return
        if self._is_collecting_frames:
            components.panorama_source.collect_frames()
        if self._behavior is None:
            self._behavior = self._create_behavior(components, task)
        base_controller.command_velocity(next(self._behavior))
        self._task_manager.report_activity()

    def _finish_task(self, outcome: Status) -> None:
        self._stop_behavior()
        self._task_manager.finish_task(outcome)

    def _stop_behavior(self) -> None:
        if self._behavior:
            self._behavior.close()
            self._behavior = None
        if self.is_busy:
            self._components.end_task()

    def _build_output(self, observation: RobotObservation) -> NavigationOutput:
        components, task = self._components, self.task
        may_drive = self.is_busy and not self.config.dry_run
        return NavigationOutput(
            velocity=components.base_controller.velocity,
            velocity_request=components.base_controller.request,
            head_command=components.head_controller.command,
            needs_driving_mode=may_drive and observation.interlocks.may_switch_mode,
            status=self.status,
            fault=self._fault,
            path=components.goal_follower.path,
            decision_pose=task.decision_pose if task else None,
            decision=task.decision_record if task else None,
            panorama_coverage=components.keyframes.coverage,
        )
