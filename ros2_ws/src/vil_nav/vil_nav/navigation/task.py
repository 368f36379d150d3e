"""The life cycle of an instruction. It needs no robot, so it can begin before one is found."""

from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from vil_nav.config.navigation_thresholds import DEFAULT_THRESHOLDS, TaskThresholds
from vil_nav.geometry import Pose
from vil_nav.language.stop_commands import is_stop_command
from vil_nav.language.task_plan import TaskPlan
from vil_nav.navigation.jobs import get_job_result
from vil_nav.navigation.plan_executor import TaskEvent
from vil_nav.navigation.policy_runner import DecisionRecord
from vil_nav.navigation.task_preparation import PreparedTask, TaskModels, prepare_task
from vil_nav.status import NavigationFault, NavigationState, Status, StatusReason

if TYPE_CHECKING:
    from vil_nav.policy.policy import Policy

STOPPED_BY_INSTRUCTION = Status(
    NavigationState.CANCELLED, StatusReason.CANCELLED, "The instruction was to stop."
)


@dataclass(eq=False)
class NavigationTask:
    """The progress of one instruction.

    `decision_pose` is where the latest decision began, and `decision_record` is its result.
    `events` lists the choices so far. `outcome` is None until the task has ended.
    """

    text: str
    preparation: "Future[PreparedTask]"
    activity: NavigationState = NavigationState.DECIDING
    decision_pose: Pose | None = None
    decision_record: DecisionRecord | None = None
    decision_count: int = 0
    events: list[TaskEvent] = field(default_factory=list)
    outcome: Status | None = None

    @property
    def plan(self) -> TaskPlan | None:
        """None until the text has been parsed, and if it was refused."""
        job = self.preparation
        is_prepared = job.done() and not job.cancelled() and job.exception() is None
        return job.result().plan if is_prepared else None

    def add_event(self, event: TaskEvent) -> None:
        self.events.append(event)

    def set_activity(self, activity: NavigationState) -> None:
        self.activity = activity

    def begin_decision(self, pose: Pose) -> None:
        self.activity, self.decision_pose = NavigationState.DECIDING, pose

    def add_decision(self, record: DecisionRecord) -> None:
        self.decision_record = record
        self.decision_count += 1

    def replace_decision(self, record: DecisionRecord) -> None:
        """The policy's next choice after a rejection does not count as a new decision."""
        self.decision_record = record

    def set_outcome(self, outcome: Status) -> None:
        self.preparation.cancel()
        self.outcome = outcome


class TaskManager:
    """Owns the current `task` and the `status`. `executor` must run one job at a time.

    Without `models`, every text is a route for `policy` alone.
    """

    def __init__(
        self,
        policy: "Policy",
        executor: Executor,
        models: TaskModels | None = None,
        thresholds: TaskThresholds = DEFAULT_THRESHOLDS.task,
    ) -> None:
        self._policy, self._executor, self._thresholds = policy, executor, thresholds
        self._models = models
        self.task: NavigationTask | None = None
        self.status = Status(NavigationState.WAITING)
        self._fault_start_s: float | None = None

    @property
    def active_task(self) -> NavigationTask | None:
        return self.task if self.task and self.task.outcome is None else None

    @property
    def is_busy(self) -> bool:
        return self.active_task is not None

    def start_task(self, text: str) -> NavigationTask:
        """Replace any active task. A stop command returns a task that has already ended."""
        if is_stop_command(text):
            self.cancel_task()
            self.status = STOPPED_BY_INSTRUCTION
            self.task = NavigationTask(text, Future(), outcome=self.status)
            return self.task
        self.cancel_task(replaced=True)
        preparation = self._executor.submit(prepare_task, text, self._policy, self._models)
        self.task = NavigationTask(text, preparation)
        self.status, self._fault_start_s = Status(NavigationState.DECIDING), None
        return self.task

    def cancel_task(self, *, replaced: bool = False) -> None:
        reason = StatusReason.REPLACED if replaced else StatusReason.CANCELLED
        message = f"The instruction was {reason.value}."
        self.finish_task(Status(NavigationState.CANCELLED, reason, message))

    def finish_task(self, outcome: Status) -> None:
        """Does nothing if no task is active."""
        if task := self.active_task:
            task.set_outcome(outcome)
            self.status = outcome

    def report_activity(self) -> None:
        """Set `status` to the active task's activity."""
        if task := self.active_task:
            self.status = Status(task.activity)

    def check_task(self, fault: NavigationFault | None, now_s: float) -> NavigationTask | None:
        """Return the active task if it may proceed. Otherwise `status` gives the reason.

        Raises:
            NavigationFault: The instruction is invalid, or `fault` must end the task.
        """
        if not fault:
            self._fault_start_s = None
        if (task := self.active_task) is None:
            self.status = self._get_idle_status(fault)
            return None
        if task.preparation.done():  # An invalid instruction takes precedence over `fault`.
            get_job_result(task.preparation)
        if not fault:
            return task
        if self._fault_start_s is None:
            self._fault_start_s = now_s
        has_timed_out = now_s - self._fault_start_s > self._thresholds.fault_timeout_s
        if has_timed_out or fault.reason is StatusReason.BAD_MOUNT:
            raise fault
        self.status = fault.to_status(NavigationState.WAITING)
        return None

    def wait_for_robot(self, fault: NavigationFault, now_s: float) -> None:
        """Takes the place of a state machine's step while `fault` explains that there is none."""
        try:
            self.check_task(fault, now_s)
        except NavigationFault as failure:
            self.finish_task(failure.to_status(NavigationState.FAILED))

    def _get_idle_status(self, fault: NavigationFault | None) -> Status:
        if self.task and self.task.outcome:
            return self.task.outcome
        if fault:
            return fault.to_status(NavigationState.WAITING)
        return Status(NavigationState.IDLE, message="Ready for an instruction.")
