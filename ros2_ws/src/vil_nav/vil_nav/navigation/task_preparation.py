"""The models that a task needs, and the checks of an instruction that precede any motion."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vil_nav.errors import UnsupportedInstructionError, UnsupportedLanguageError
from vil_nav.inference.sessions import get_default_thread_count, load_on_first_device
from vil_nav.language.parser import InstructionParser
from vil_nav.language.task_plan import StepKind, TaskPlan, TaskStep
from vil_nav.semantics.encoder import ImageTextEncoder

if TYPE_CHECKING:
    from vil_nav.policy.policy import Policy, PolicySession


@dataclass(frozen=True)
class TaskModels:
    parser: InstructionParser
    encoder: ImageTextEncoder


def load_task_models(
    bundle: str | Path | None = None, device: str = "auto", threads: int | None = None
) -> TaskModels:
    """The arguments are those of `load_policy`. `vil-nav fetch --out` adds these to `bundle`."""
    # Encoding runs while the robot drives, so it leaves a core to the control loop.
    thread_count = threads or get_default_thread_count(reserved_core_count=1)
    encoder = load_on_first_device(partial(ImageTextEncoder, bundle, thread_count), device)
    return TaskModels(InstructionParser(bundle), encoder)


@dataclass(frozen=True)
class PreparedTask:
    """`sessions` holds the policy's session for the index of each step that needs one."""

    plan: TaskPlan
    sessions: "dict[int, PolicySession]"
    models: TaskModels | None


def prepare_task(text: str, policy: "Policy", models: TaskModels | None) -> PreparedTask:
    """Without `models`, `text` is a route for the policy alone.

    So is text in another language, if the policy is multilingual. Raises InstructionError.
    """
    plan = TaskPlan([TaskStep(StepKind.FOLLOW_ROUTE, text)])
    try:
        plan = models.parser.parse_text(text) if models else plan
    except UnsupportedLanguageError:
        if not policy.reader.is_multilingual:
            raise
    if any(step.kind is StepKind.SAVE_LOCATION for step in plan.steps):
        raise UnsupportedInstructionError(
            "The robot cannot remember named locations.", "Name an object or a room as the goal."
        )
    sessions = {
        index: policy.start(step.text)
        for index, step in enumerate(plan.steps)
        if step.kind in (StepKind.GO_TO, StepKind.FOLLOW_ROUTE)
    }
    return PreparedTask(plan, sessions, models)
