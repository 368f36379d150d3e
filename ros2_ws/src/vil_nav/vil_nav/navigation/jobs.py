"""Jobs on the policy's executor."""

import logging
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.errors import InstructionError, UnsupportedInstructionError, VilNavError
from vil_nav.navigation.behavior import Behavior, T
from vil_nav.navigation.context import StepContext
from vil_nav.status import NavigationFault, StatusReason


class InlineExecutor(Executor):
    """Runs each job synchronously, for lock-step simulation and replay."""

    def submit(self, job: Callable[..., T], /, *arguments: Any, **keywords: Any) -> "Future[T]":
        future: Future[T] = Future()
        try:
            future.set_result(job(*arguments, **keywords))
        except Exception as error:
            future.set_exception(error)
        return future


def wait_for_job(job: "Future[T]", context: StepContext) -> Behavior[T]:
    """Request zero velocity until `job` has finished, and return its result."""
    timeout_s = context.thresholds.task.inference_timeout_s
    deadline_s = context.active_s + timeout_s
    while not job.done():
        if context.active_s > deadline_s:
            raise NavigationFault(
                StatusReason.MODEL_ERROR,
                f"The model returned no result within {timeout_s:g} s.",
                "Restart the node.",
            )
        yield ZERO_VELOCITY
    return get_job_result(job)


def get_job_result(job: "Future[T]") -> T:
    """Return a finished job's result, or raise its exception as a NavigationFault."""
    try:
        return job.result()
    except NavigationFault:
        raise
    except VilNavError as error:
        reason = StatusReason.MODEL_ERROR
        if isinstance(error, UnsupportedInstructionError):
            reason = StatusReason.UNSUPPORTED_INSTRUCTION
        elif isinstance(error, InstructionError):
            reason = StatusReason.BAD_INSTRUCTION
        raise NavigationFault(reason, error.cause, error.remedy) from error
    except Exception as error:
        logging.getLogger(__name__).exception("The model failed")
        raise NavigationFault(
            StatusReason.MODEL_ERROR,
            f"The model failed: {error!r}.",
            "Check the bundle and the device.",
        ) from error
