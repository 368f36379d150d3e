"""The FollowInstruction action. Importing this needs the vil_nav_interfaces package."""

import math
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PointStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Header
from vil_nav_interfaces.action import FollowInstruction

from vil_nav.messages.status_values import SUCCESS_REASONS
from vil_nav.navigation.task import STOPPED_BY_INSTRUCTION, NavigationTask
from vil_nav.ros.messages import make_image_message, make_position_message
from vil_nav.status import Status


class InstructionAction:
    """A goal is one task. It is aborted unless the task ends with one of SUCCESS_REASONS.

    A goal whose text is a stop command succeeds at once, with the reason `cancelled`.
    """

    def __init__(
        self,
        node: Node,
        *,
        start_task: Callable[[str], NavigationTask],
        cancel_task: Callable[[], None],
        get_status: Callable[[], Status],
        make_header: Callable[[], Header],
    ) -> None:
        self._start_task, self._cancel_task, self._get_status = start_task, cancel_task, get_status
        self._make_header = make_header
        self._step_futures: list[Future] = []
        if "confidence" not in FollowInstruction.Result.get_fields_and_field_types():
            node.get_logger().warning(
                "vil_nav_interfaces is from an earlier release, so the action reports no steps or "
                "sightings. Rebuild it with colcon."
            )
        self._server = ActionServer(
            node,
            FollowInstruction,
            "~/follow_instruction",
            self._execute_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    def wake_goals(self) -> None:
        """Call this after each step."""
        futures, self._step_futures = self._step_futures, []
        for future in futures:
            future.set_result(None)

    async def _execute_goal(self, goal: Any) -> Any:
        task, last_feedback = self._start_task(goal.request.instruction), None
        while (outcome := task.outcome) is None:
            if goal.is_cancel_requested:
                self._cancel_task()
                continue
            # A dict compares the object math.nan by identity, so NaN is not a change.
            if (feedback := _describe_progress(task, self._get_status())) != last_feedback:
                last_feedback = feedback
                goal.publish_feedback(_make_message(FollowInstruction.Feedback, feedback))
            self._step_futures.append(Future())
            await self._step_futures[-1]
        if outcome.reason in SUCCESS_REASONS or outcome is STOPPED_BY_INSTRUCTION:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        result = _describe_outcome(outcome, self._make_header())
        return _make_message(FollowInstruction.Result, result)


def _describe_progress(task: NavigationTask, status: Status) -> dict[str, Any]:
    progress = task.decision_record.decision.progress if task.decision_record else None
    fields: dict[str, Any] = {
        "state": status.state.value,
        "decisions": task.decision_count,
        "progress": math.nan if progress is None else progress,
    }
    if plan := task.plan:
        index = task.events[-1].step_index if task.events else 0
        fields |= {
            "step_index": index,
            "step_count": len(plan.steps),
            "step_description": str(plan.steps[index]),
            "step_reason": task.events[-1].reason if task.events else "",
        }
    return fields


def _describe_outcome(outcome: Status, header: Header) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "reason": outcome.reason.value,
        "message": outcome.message,
        "remedy": outcome.remedy,
        "confidence": math.nan,
    }
    if sighting := outcome.sighting:
        fields |= {
            "confidence": float(sighting.confidence),
            "position": PointStamped(header=header, point=make_position_message(sighting.position)),
            "image": make_image_message(sighting.image, header),
        }
    return fields


def _make_message(message_class: Any, fields: dict[str, Any]) -> Any:
    """Omit the fields that an earlier build of vil_nav_interfaces lacks."""
    known = message_class.get_fields_and_field_types()
    return message_class(**{name: value for name, value in fields.items() if name in known})
