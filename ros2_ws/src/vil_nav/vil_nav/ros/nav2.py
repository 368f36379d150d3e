"""Sends goals to Nav2. Its velocities pass the same checks as the built-in follower's."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.node import Node
from std_msgs.msg import Header

from vil_nav.control.velocity import ZERO_VELOCITY, Velocity
from vil_nav.geometry import Pose
from vil_nav.ros import messages
from vil_nav.ros.interfaces import import_interface
from vil_nav.ros.velocity_publisher import VELOCITY_TYPES
from vil_nav.status import NavigationFault, StatusReason

NAVIGATE_TO_POSE = "nav2_msgs/action/NavigateToPose"
_VELOCITY_TIMEOUT_S = 0.3
_NAV2_NODES = {
    "behavior_server",
    "collision_monitor",
    "controller_server",
    "docking_server",
    "following_server",
    "velocity_smoother",
}
_REMAP_REMEDY = "Start Nav2 with `ros2 launch vil_nav nav2.launch.py`, which remaps its output."


class Nav2Client:
    def __init__(
        self, node: Node, action: str, base_topics: list[str], get_frame_id: Callable[[], str]
    ) -> None:
        self._node, self._get_frame_id, self._interface = (
            node,
            get_frame_id,
            import_interface(NAVIGATE_TO_POSE),
        )
        self._base_topics = base_topics
        self._action, self._topic = action, node.resolve_topic_name("~/nav2_velocity")
        self._client = ActionClient(node, self._interface, action)
        self._subscription: Any = None
        self._result: Future[bool] | None = None
        self._goal: Any = None
        self._velocity, self._received_s = ZERO_VELOCITY, 0.0

    @property
    def velocity(self) -> Velocity:
        return (
            self._velocity
            if time.monotonic() - self._received_s < _VELOCITY_TIMEOUT_S
            else ZERO_VELOCITY
        )

    def get_fault(self) -> NavigationFault | None:
        if not self._client.server_is_ready():
            remedy = "Start Nav2, or omit controller:=nav2."
            return NavigationFault(
                StatusReason.NO_BASE, f"Nav2 does not offer {self._action}.", remedy
            )
        for topic in self._base_topics:
            names = {info.node_name for info in self._node.get_publishers_info_by_topic(topic)}
            if servers := ", ".join(sorted(names & _NAV2_NODES)):
                message = f"Nav2's {servers} publishes on {topic}, bypassing the safety monitor."
                return NavigationFault(StatusReason.NO_BASE, message, _REMAP_REMEDY)
        type_names = {
            info.topic_type for info in self._node.get_publishers_info_by_topic(self._topic)
        }
        if not type_names & VELOCITY_TYPES.keys():
            return NavigationFault(
                StatusReason.NO_BASE,
                f"Nav2 does not publish on {self._topic}, so it would bypass the safety monitor.",
                _REMAP_REMEDY,
            )
        if self._subscription is None:
            message_class = VELOCITY_TYPES[min(type_names & VELOCITY_TYPES.keys())]
            self._subscription = self._node.create_subscription(
                message_class, self._topic, self._on_velocity, messages.NEWEST_ONLY
            )
        return None

    def send_goal(self, goal: Pose) -> "Future[bool]":
        result: Future[bool] = Future()
        self._result, self._velocity = result, ZERO_VELOCITY
        # Unstamped, or Nav2 would replan by a transform that has left its buffer.
        pose = PoseStamped(
            header=Header(frame_id=self._get_frame_id()),
            pose=messages.make_pose_message(goal.xy, goal.yaw),
        )
        reply = self._client.send_goal_async(self._interface.Goal(pose=pose))
        reply.add_done_callback(partial(self._on_reply, result))
        return result

    def close(self) -> None:
        if self._goal and self._result and not self._result.done():
            self._goal.cancel_goal_async()
        self._goal = self._result = None

    def _on_reply(self, result: "Future[bool]", reply: Any) -> None:
        goal = reply.result()
        if not goal.accepted:
            result.set_result(False)
        elif result is not self._result:
            goal.cancel_goal_async()
        else:
            self._goal = goal
            goal.get_result_async().add_done_callback(
                lambda reply: result.set_result(
                    reply.result().status == GoalStatus.STATUS_SUCCEEDED
                )
            )

    def _on_velocity(self, message: Any) -> None:
        self._velocity, self._received_s = messages.to_velocity(message), time.monotonic()
