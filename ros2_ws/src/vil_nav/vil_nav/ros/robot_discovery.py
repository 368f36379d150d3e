"""Selects the robot's profile from the parameters or from the ROS graph."""

import time

from rclpy.node import Node

from vil_nav.errors import ConfigError
from vil_nav.robots.profile import Profile
from vil_nav.robots.registry import recognise_robot
from vil_nav.ros.node_parameters import NodeParameters

# DDS discovers topics one by one, and a second robot's may be among the later ones.
_STABLE_S = 0.5


class RobotDiscovery:
    """`error` explains why `find_profile` has returned None."""

    def __init__(self, node: Node, parameters: NodeParameters) -> None:
        self._node, self._parameters = node, parameters
        self.name = parameters.robot_name
        self._candidate: tuple[str, float] = ("", 0.0)
        self.error = ConfigError("No robot has been recognised yet.", "Wait a moment.")

    def find_profile(self) -> Profile | None:
        """With the topics' full names, after the node's remappings."""
        namespace = self._node.get_namespace()
        self.name = self.name or self._recognise_stable_robot(namespace)
        if not self.name:
            return None
        profile = self._parameters.build_profile(namespace, self.name)
        if self._parameters.simulated:  # No remapping may lead out of /sim.
            return profile
        return profile.with_topics(self._remap_topic)

    def _remap_topic(self, topic: str) -> str:
        return topic if "{" in topic else str(self._node.resolve_topic_name(topic))

    def _recognise_stable_robot(self, namespace: str) -> str | None:
        topics = [name for name, _ in self._node.get_topic_names_and_types()]
        try:
            name = recognise_robot(topics, self._parameters.make_topic_resolver(namespace))
        except ConfigError as error:
            self.error, name = error, ""
        if name != self._candidate[0]:
            self._candidate = (name, time.monotonic())
        return name if name and time.monotonic() - self._candidate[1] > _STABLE_S else None
