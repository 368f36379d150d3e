"""Logs and publishes a task's plan and each of its events."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from vil_nav.messages.task_messages import EventMessage, PlanMessage
from vil_nav.navigation.task import NavigationTask
from vil_nav.ros.messages import LATCHED

# One control step can add several events, and a depth of 1 would drop all but the last.
EVENT_QOS = QoSProfile(depth=50, durability=LATCHED.durability)


class TaskPublisher:
    """`on_publish` is called with the topic and the message for each published message."""

    def __init__(self, node: Node, on_publish: Callable[[str, Any], None]) -> None:
        self._logger, self._on_publish = node.get_logger(), on_publish
        self._plan_publisher = node.create_publisher(String, "~/plan", LATCHED)
        self._event_publisher = node.create_publisher(String, "~/events", EVENT_QOS)
        self._planned_task: NavigationTask | None = None
        self._event_count = 0

    def publish_progress(self, task: NavigationTask) -> None:
        """Publish whatever of `task` has not been published yet."""
        if task is not self._planned_task:
            if (plan := task.plan) is None:
                return
            self._planned_task, self._event_count = task, 0
            self._logger.info(f"Plan: {plan}.")
            self._publish_json(self._plan_publisher, PlanMessage.from_plan(plan))
        for event in task.events[self._event_count :]:
            target = " Target: ({:.1f}, {:.1f}).".format(*event.target) if event.target else ""
            self._logger.info(f"{event.kind}: {event.reason}{target}")
            self._publish_json(self._event_publisher, EventMessage.from_event(event))
        self._event_count = len(task.events)

    def _publish_json(self, publisher: Any, content: PlanMessage | EventMessage) -> None:
        publisher.publish(message := String(data=content.model_dump_json()))
        self._on_publish(publisher.topic_name, message)
