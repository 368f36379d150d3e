"""Publishes velocities under the topic name and the message type to which the base subscribes."""

from typing import Any, NamedTuple

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from std_msgs.msg import Header

from vil_nav.control.velocity import Velocity
from vil_nav.robots.profile import Profile
from vil_nav.ros.messages import make_twist_message
from vil_nav.status import NavigationFault, StatusReason

VELOCITY_TYPES: dict[str, type] = {
    "geometry_msgs/msg/Twist": Twist,
    "geometry_msgs/msg/TwistStamped": TwistStamped,
}


class BaseEndpoint(NamedTuple):
    topic: str
    message_class: type


def find_base(node: Node, profile: Profile) -> BaseEndpoint | None:
    """If the base subscribes with both message types, the profile's type is used."""
    preferred = sorted(VELOCITY_TYPES, reverse=profile.base.velocity_stamped)
    for topic in profile.list_topic_names(profile.base.velocity_topic):
        types = {info.topic_type for info in node.get_subscriptions_info_by_topic(topic)}
        if name := next(filter(types.__contains__, preferred), None):
            return BaseEndpoint(topic, VELOCITY_TYPES[name])
    return None


def make_missing_base_fault(profile: Profile) -> NavigationFault:
    return NavigationFault(
        StatusReason.NO_BASE,
        f"Nothing listens for Twist or TwistStamped on {profile.base.velocity_topic}.",
        "Start the base's driver, or set velocity_topic in the robot's profile.",
    )


class VelocityPublisher:
    def __init__(self, node: Node, profile: Profile) -> None:
        self._node, self._profile = node, profile
        self._endpoint: BaseEndpoint | None = None
        self._publisher: Any = None
        self._frame_id = "base_link"

    def set_frame_id(self, frame_id: str) -> None:
        """An empty `frame_id` is ignored."""
        self._frame_id = frame_id or self._frame_id

    def connect_to_base(self) -> bool:
        """Match the base's current subscription. Return whether it receives the messages."""
        endpoint = find_base(self._node, self._profile)
        if endpoint and endpoint != self._endpoint:
            if self._publisher:
                self._node.destroy_publisher(self._publisher)
            self._endpoint = endpoint
            self._publisher = self._node.create_publisher(endpoint.message_class, endpoint.topic, 1)
        return bool(endpoint and self._publisher and self._publisher.get_subscription_count())

    def publish_velocity(self, velocity: Velocity) -> None:
        if self._publisher is None:
            return
        message = make_twist_message(velocity)
        if self._publisher.msg_type is TwistStamped:
            header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._frame_id)
            message = TwistStamped(header=header, twist=message)
        self._publisher.publish(message)
