"""The navigator node, which connects the state machine to the robot's and the operator's topics."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rclpy.node import Node
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

import vil_nav
from vil_nav.language.stop_commands import is_stop_command
from vil_nav.navigation.behavior import T
from vil_nav.navigation.output import NavigationOutput
from vil_nav.navigation.state_machine import NavigationStateMachine
from vil_nav.navigation.task import NavigationTask, TaskManager
from vil_nav.navigation.task_preparation import TaskModels, load_task_models
from vil_nav.ros import NODE_NAME
from vil_nav.ros.instruction_debouncer import InstructionDebouncer
from vil_nav.ros.middleware import enable_graph_discovery
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.ros.node_runner import run_node
from vil_nav.ros.recorder import Recorder
from vil_nav.ros.robot_discovery import RobotDiscovery
from vil_nav.ros.robot_interface import RobotInterface
from vil_nav.ros.status_publisher import StatusPublisher
from vil_nav.ros.task_publisher import TaskPublisher
from vil_nav.ros.visualization_publisher import VisualizationPublisher
from vil_nav.status import NavigationFault, NavigationState, StatusReason

if TYPE_CHECKING:
    from vil_nav.policy.policy import Policy

CONTROL_PERIOD_S = 0.05
_REPORT_PERIOD_S = 0.5
_MAX_TIMER_GAP_S = 1.0
_MAX_LOGGED_LENGTH = 400


class _PolicyExecutor(ThreadPoolExecutor):
    """The policy's thread, which calls `on_done` after each job."""

    def __init__(self, on_done: Callable[[], None]) -> None:
        super().__init__(max_workers=1, thread_name_prefix="policy")
        self._on_done, self._is_open = on_done, True

    def submit(self, job: Callable[..., T], /, *arguments: Any, **keywords: Any) -> "Future[T]":
        future = super().submit(job, *arguments, **keywords)
        future.add_done_callback(lambda _: self._on_done() if self._is_open else None)
        return future

    def close(self) -> None:
        self._is_open = False
        self.shutdown(wait=False, cancel_futures=True)


class NavigatorNode:
    """Until a robot is found, a TaskManager accepts instructions. The state machine adopts it.

    Without `policy`, it loads the policy and the task models that `parameters` select. With
    `policy` and no `models`, every instruction is a route for that policy alone.
    """

    def __init__(
        self,
        node: Node,
        parameters: NodeParameters,
        policy: "Policy | None" = None,
        models: TaskModels | None = None,
    ) -> None:
        self._node, self._parameters, self._logger = node, parameters, node.get_logger()
        self._discovery = RobotDiscovery(node, parameters)
        self._discovery.find_profile()  # Rejects an invalid profile before the model is loaded.
        if policy is None:
            bundle, device = parameters.model or None, parameters.device
            threads, precision = parameters.threads or None, parameters.precision
            policy = vil_nav.load_policy(
                bundle, precision=precision, device=device, threads=threads
            )
            models = models or load_task_models(bundle, device, threads)
        self._policy = policy
        self._logger.info(f"Model: {policy.description}")
        self._executor = _PolicyExecutor(node.create_guard_condition(self._on_job_done).trigger)
        self._task_manager = TaskManager(policy, self._executor, models)
        self._robot: RobotInterface | None = None
        self._state_machine: NavigationStateMachine | None = None
        self._output: NavigationOutput | None = None
        self._fault: NavigationFault | None = None
        record = parameters.record
        self._recorder = Recorder(Path(record), self._logger) if record else None
        self._status_publisher = StatusPublisher(node)
        self._visualization = VisualizationPublisher(node, self._record_message)
        self._task_publisher = TaskPublisher(node, self._record_message)
        self._debouncer = InstructionDebouncer()
        # A clock that omits stalls of this process, which would look like a publisher's pause.
        self._responsive_s, self._timer_s = 0.0, time.monotonic()
        self._has_logged_correction = False

        # Volatile, so that a restarted node never receives an old instruction.
        node.create_subscription(String, "~/instruction", self._on_instruction, 10)
        node.create_service(Trigger, "~/cancel", self._on_cancel)
        self._action = None
        if find_spec("vil_nav_interfaces"):
            from vil_nav.ros.action import InstructionAction

            self._action = InstructionAction(
                node,
                start_task=self._start_task,
                cancel_task=lambda: self._tasks.cancel_task(),
                get_status=lambda: self._tasks.status,
                make_header=lambda: self._robot.make_header() if self._robot else Header(),
            )
        self._find_robot()
        node.create_timer(CONTROL_PERIOD_S, self._on_control_timer)
        node.create_timer(_REPORT_PERIOD_S, self._on_report_timer)

    def close(self) -> None:
        """The last command that the base receives is zero."""
        for timer in self._node.timers:
            timer.cancel()
        for subscription in list(self._node.subscriptions):
            self._node.destroy_subscription(subscription)
        self._tasks.cancel_task()
        robot, self._robot = self._robot, None
        if robot:
            robot.close()
        self._publish_status()
        if self._action:
            self._action.wake_goals()
        if self._recorder:
            self._recorder.close()
        self._executor.close()

    @property
    def _tasks(self) -> NavigationStateMachine | TaskManager:
        return self._state_machine or self._task_manager

    def _find_robot(self) -> None:
        if (profile := self._discovery.find_profile()) is None:
            return
        config = self._parameters.build_navigation_config()
        self._robot = RobotInterface(self._node, profile, self._parameters, self._record_message)
        self._state_machine = NavigationStateMachine(
            self._policy,
            profile,
            self._executor,
            config,
            controller=self._robot.external_controller,
            task_manager=self._task_manager,
        )
        if self._recorder:
            self._recorder.start_recording(profile, self._parameters, self._policy.description)
        self._logger.info(f"Robot: {self._discovery.name}")
        if not (config.fit_height or config.fit_tilt):
            self._log_camera_pose("Camera", profile.rig.height_m, profile.rig.tilt_deg)

    def _log_camera_pose(self, label: str, height_m: float, tilt_deg: float) -> None:
        self._logger.info(f"{label}: {height_m:.2f} m high, tilted {tilt_deg:.1f} degrees")
        min_m, max_m = self._policy.contract.height_range_m
        if not min_m <= height_m <= max_m:
            self._logger.warning(f"The model was trained at heights of {min_m:g} to {max_m:g} m.")

    def _log_correction(self, robot: RobotInterface) -> None:
        correction, rig = robot.extrinsics_correction, robot.profile.rig
        if correction and not self._has_logged_correction:
            self._has_logged_correction = True
            tilt_deg = rig.tilt_deg + math.degrees(correction.tilt_rad)
            height_m = rig.height_m + correction.height_m
            self._log_camera_pose("Camera, by the floor", height_m, tilt_deg)

    def _on_instruction(self, message: String) -> None:
        text, task, is_busy = message.data, self._tasks.task, self._tasks.is_busy
        is_running = bool(is_busy and task and task.text == text)
        is_new = self._debouncer.is_new(text, self._responsive_s, is_running=is_running)
        if is_new or (is_busy and is_stop_command(text)):
            self._start_task(text)

    def _start_task(self, text: str) -> NavigationTask:
        """The base stops first, whatever `text` is."""
        if self._robot:
            self._robot.stop_base()
        summary = text
        if len(text) > _MAX_LOGGED_LENGTH:
            summary = f"{text[:_MAX_LOGGED_LENGTH]}... ({len(text)} characters)"
        self._logger.info(f"Instruction: {summary!r}")
        if is_stop_command(text):
            # A stop is acknowledged even if the status does not change.
            self._status_publisher.invalidate_status()
        else:
            self._tasks.cancel_task(replaced=True)
            self._publish_status()
        task = self._tasks.start_task(text)
        self._record_message(self._node.resolve_topic_name("~/instruction"), String(data=text))
        self._publish_status()
        return task

    def _on_cancel(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._robot:
            self._robot.stop_base()
        response.success = True
        response.message = "Cancelled." if self._tasks.is_busy else "Nothing was running."
        self._tasks.cancel_task()
        self._run_step()
        return response

    def _on_control_timer(self) -> None:
        self._status_publisher.count_step()
        now_s = time.monotonic()
        self._responsive_s += min(now_s - self._timer_s, _MAX_TIMER_GAP_S)
        self._timer_s, next_step_s = now_s, now_s + CONTROL_PERIOD_S
        self._run_step()
        if not self._tasks.is_busy:
            # A wake-up costs rclpy more than a message does, so an idle node reads them in batches.
            time.sleep(max(0.0, next_step_s - time.monotonic()))

    def _on_job_done(self) -> None:
        """Act on a decision at once, instead of at the next period."""
        if self._tasks.status.state is NavigationState.DECIDING:
            self._run_step()

    def _run_step(self) -> None:
        if self._robot and self._state_machine:
            self._control_robot(self._robot, self._state_machine)
        elif not self._state_machine:
            error = self._discovery.error
            self._fault = NavigationFault(StatusReason.NO_ROBOT, error.cause, error.remedy)
            self._task_manager.wait_for_robot(self._fault, self._get_time_s())
        self._publish_status()
        if self._action:
            self._action.wake_goals()

    def _control_robot(self, robot: RobotInterface, state_machine: NavigationStateMachine) -> None:
        try:
            observation = robot.get_observation(is_busy=state_machine.is_busy)
        except NavigationFault as fault:
            robot.stop_base()
            self._status_publisher.publish_fatal_fault(fault)
            raise
        output = state_machine.step(observation, self._get_time_s())
        robot.send_action(output)
        self._output, self._fault = output, output.fault
        if task := state_machine.task:
            # Before the decision, so that a replay knows the step to which the decision belongs.
            self._task_publisher.publish_progress(task)
            self._visualization.publish_task(task, robot.make_header)
        self._visualization.publish_decision(output, robot.make_header)

    def _on_report_timer(self) -> None:
        if (robot := self._robot) and (state_machine := self._state_machine):
            robot.check_connections()
            if self._output:
                self._visualization.publish_map(
                    self._output.path,
                    state_machine.copy_obstacle_grid,
                    robot.make_header(),
                    is_busy=state_machine.is_busy,
                )
            self._log_correction(robot)
        else:
            self._find_robot()
        header = Header(stamp=self._node.get_clock().now().to_msg())
        stamps_s = self._robot.get_newest_stamps() if self._robot else {}
        status = self._tasks.status
        self._status_publisher.publish_diagnostics(header, status, self._fault, stamps_s)

    def _get_time_s(self) -> float:
        return float(self._node.get_clock().now().nanoseconds * 1e-9)

    def _publish_status(self) -> None:
        if message := self._status_publisher.publish_if_changed(self._tasks.status):
            self._record_message(self._status_publisher.topic, message)

    def _record_message(self, topic: str, message: Any) -> None:
        if self._recorder:
            now_ns = self._node.get_clock().now().nanoseconds
            self._recorder.record_message(topic, message, now_ns, is_busy=self._tasks.is_busy)


def main() -> None:
    enable_graph_discovery()
    run_node(NODE_NAME, NavigatorNode)


if __name__ == "__main__":
    main()
