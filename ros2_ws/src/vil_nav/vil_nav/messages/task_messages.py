"""A task's plan and events as JSON, for the `plan` and `events` topics and for recordings."""

from pydantic import BaseModel, ConfigDict, Field

from vil_nav.language.task_plan import StepKind, TaskPlan
from vil_nav.navigation.plan_executor import TaskEvent


class _Message(BaseModel):
    """Unknown keys are ignored, so that a later release can add some."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class StepMessage(_Message):
    """`text` is the step's part of the instruction, which is the policy's input."""

    kind: StepKind
    description: str
    text: str

    @property
    def uses_policy(self) -> bool:
        return self.kind in (StepKind.GO_TO, StepKind.FOLLOW_ROUTE)


class PlanMessage(_Message):
    steps: list[StepMessage] = Field(min_length=1)
    avoid: list[str]

    @classmethod
    def from_plan(cls, plan: TaskPlan) -> "PlanMessage":
        steps = [
            StepMessage(kind=step.kind, description=str(step), text=step.text)
            for step in plan.steps
        ]
        return cls(steps=steps, avoid=plan.avoid)


class SightingMessage(_Message):
    phrase: str
    confidence: float
    position: tuple[float, float, float]


class EventMessage(_Message):
    """The fields of `TaskEvent`, without the sighting's image."""

    step_index: int = Field(ge=0)
    kind: str
    reason: str
    position: tuple[float, float]
    target: tuple[float, float] | None
    sighting: SightingMessage | None

    @classmethod
    def from_event(cls, event: TaskEvent) -> "EventMessage":
        return cls.model_validate(event, from_attributes=True)
