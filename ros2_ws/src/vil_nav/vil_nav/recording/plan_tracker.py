"""Tracks the step of each replayed instruction, and gives the runner that step's session."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from vil_nav.errors import InstructionError, UnsupportedInstructionError
from vil_nav.language.stop_commands import is_stop_command
from vil_nav.language.task_plan import StepKind, TaskPlan, TaskStep
from vil_nav.messages.status_values import ENDED_STATES
from vil_nav.messages.task_messages import EventMessage, PlanMessage
from vil_nav.navigation.task import STOPPED_BY_INSTRUCTION
from vil_nav.recording.replay_runner import ReplayRunner
from vil_nav.status import NavigationState, Status, StatusReason

if TYPE_CHECKING:
    from vil_nav.language.parser import InstructionParser
    from vil_nav.policy.policy import Policy


@dataclass
class ReplayedTask:
    """`events` are as recorded, with times in seconds. `outcome` is recorded, or a refusal."""

    instruction: str
    time_s: float
    plan: PlanMessage | None = None
    step_index: int = 0
    events: list[tuple[float, EventMessage]] = field(default_factory=list)
    outcome: Status | None = None


def plan_instruction(text: str, parser: "InstructionParser | None") -> PlanMessage:
    """Without `parser`, or if the plan has no step for the policy, `text` is one route."""
    if parser:
        plan = PlanMessage.from_plan(parser.parse_text(text))
        if any(step.uses_policy for step in plan.steps):
            return plan
    return PlanMessage.from_plan(TaskPlan([TaskStep(StepKind.FOLLOW_ROUTE, text)]))


class PlanTracker:
    """With `create_plan`, a step ends when the policy stops. Otherwise, recorded events end it."""

    def __init__(
        self,
        policy: "Policy",
        runner: ReplayRunner,
        create_plan: Callable[[str], PlanMessage] | None,
    ) -> None:
        self._policy, self._runner, self._create_plan = policy, runner, create_plan
        self.tasks: list[ReplayedTask] = []

    def start_task(self, text: str, time_s: float) -> None:
        self.tasks.append(task := ReplayedTask(text, time_s))
        self._runner.start_task(text)
        if is_stop_command(text):
            self._runner.abort_task(STOPPED_BY_INSTRUCTION)
        elif self._create_plan:
            try:
                task.plan = self._create_plan(text)
            except InstructionError as error:
                self._refuse_task(error)
                task.outcome = self._runner.failure
            else:
                self._begin_policy_step(0)

    def handle_policy_stop(self) -> None:
        if self._create_plan:
            self._begin_policy_step(self.tasks[-1].step_index + 1)

    def add_recorded_plan(self, plan: PlanMessage) -> None:
        """A latched message from before the bag's first instruction is ignored."""
        if self.tasks:
            self.tasks[-1].plan = plan
            self._begin_step(0)  # A dry run has no events.

    def add_recorded_event(self, event: EventMessage, time_s: float) -> None:
        task = self.tasks[-1] if self.tasks else None
        if task and task.plan and event.step_index < len(task.plan.steps):
            task.events.append((time_s, event))
            if event.step_index != task.step_index:
                self._begin_step(event.step_index)

    def add_recorded_status(self, status: Status) -> None:
        if self.tasks and status.state in ENDED_STATES and self.tasks[-1].outcome is None:
            self.tasks[-1].outcome = status

    def _begin_policy_step(self, first_index: int) -> None:
        """Begin the first step from `first_index` on that uses the policy, if there is one."""
        plan = self.tasks[-1].plan
        assert plan
        for index, step in enumerate(plan.steps[first_index:], first_index):
            if step.uses_policy:
                return self._begin_step(index)

    def _begin_step(self, index: int) -> None:
        task = self.tasks[-1]
        assert task.plan
        task.step_index, step = index, task.plan.steps[index]
        try:
            self._runner.set_session(self._policy.start(step.text) if step.uses_policy else None)
        except InstructionError as error:
            self._runner.set_session(None)
            self._refuse_task(error)

    def _refuse_task(self, error: InstructionError) -> None:
        reason = StatusReason.BAD_INSTRUCTION
        if isinstance(error, UnsupportedInstructionError):
            reason = StatusReason.UNSUPPORTED_INSTRUCTION
        self._runner.abort_task(Status(NavigationState.FAILED, reason, error.cause, error.remedy))
