"""Sends head commands through the interface that the robot's driver offers."""

import math
import time
from typing import Any

import numpy as np
from rclpy.action import ActionClient
from rclpy.node import Node

from vil_nav.geometry import Array
from vil_nav.navigation.head_controller import HeadCommand
from vil_nav.robots.profile import HeadConfig
from vil_nav.ros.interfaces import HEAD_TYPES, import_interface
from vil_nav.status import NavigationFault, StatusReason

# Stretch's driver rejects goals that arrive within 0.2 s of each other.
_MIN_GOAL_PERIOD_S = 0.25
# Set-points lead the head by at most this angle, so that it does not jump after an obstruction.
_MAX_LEAD_RAD = 0.6


def _make_no_driver_fault(head: HeadConfig) -> NavigationFault:
    remedy = "Start the robot's driver, or set head.command_topic in its profile."
    return NavigationFault(
        StatusReason.NO_BASE, f"Nothing accepts head commands on {head.command_topic}.", remedy
    )


class JointTrajectoryClient:
    """Sends one action goal for each new command."""

    def __init__(self, node: Node, head: HeadConfig) -> None:
        self._head, self._interface = head, import_interface(HEAD_TYPES[head.interface])
        self._client = ActionClient(node, self._interface, head.command_topic)
        self._last_command: HeadCommand | None = None
        self._sent_s = -math.inf

    def get_fault(self) -> NavigationFault | None:
        return None if self._client.server_is_ready() else _make_no_driver_fault(self._head)

    def send_command(self, command: HeadCommand | None, joints_rad: Array) -> None:
        if command is None:
            self._last_command = None
        if (
            command is None
            or command == self._last_command
            or time.monotonic() - self._sent_s < _MIN_GOAL_PERIOD_S
        ):
            return
        head, goal = self._head, self._interface.Goal()
        speeds_rad_s = [command.speed_rad_s, math.radians(head.max_speed_deg_s)]
        duration_s = max(np.abs(joints_rad - (command.pan_rad, command.tilt_rad)) / speeds_rad_s)
        point = import_interface("trajectory_msgs/msg/JointTrajectoryPoint")(
            positions=[float(command.pan_rad), float(head.tilt_sign * command.tilt_rad)],
            velocities=[float(speed) for speed in speeds_rad_s],
        )
        point.time_from_start.sec, point.time_from_start.nanosec = divmod(
            int(duration_s * 1e9), 10**9
        )
        goal.trajectory.joint_names = [head.pan_joint, head.tilt_joint]
        goal.trajectory.points = [point]
        self._last_command, self._sent_s = command, time.monotonic()
        self._client.send_goal_async(goal).add_done_callback(self._on_reply)

    def _on_reply(self, reply: Any) -> None:
        if not reply.result().accepted:
            self._last_command = None


class JointGroupClient:
    """The servos move at full speed, so a sweep is sent as a series of nearby set-points."""

    def __init__(self, node: Node, head: HeadConfig) -> None:
        self._node, self._head = node, head
        self._interface = import_interface(HEAD_TYPES[head.interface])
        self._publisher = node.create_publisher(self._interface, head.command_topic, 1)
        self._pan_rad: float | None = None
        self._completed_command: HeadCommand | None = None
        self._sent_s = 0.0

    def get_fault(self) -> NavigationFault | None:
        return (
            None if self._publisher.get_subscription_count() else _make_no_driver_fault(self._head)
        )

    def send_command(self, command: HeadCommand | None, joints_rad: Array) -> None:
        now_s = self._node.get_clock().now().nanoseconds * 1e-9
        step_s, self._sent_s = min(max(now_s - self._sent_s, 0.0), 0.2), now_s
        if command is None:
            self._pan_rad = self._completed_command = None
        if command is None or command == self._completed_command:
            return
        start_rad = joints_rad[0] if self._pan_rad is None else self._pan_rad
        start_rad = np.clip(start_rad, joints_rad[0] - _MAX_LEAD_RAD, joints_rad[0] + _MAX_LEAD_RAD)
        max_step_rad = command.speed_rad_s * step_s
        self._pan_rad = float(
            np.clip(command.pan_rad, start_rad - max_step_rad, start_rad + max_step_rad)
        )
        self._completed_command = command if self._pan_rad == command.pan_rad else None
        angles_rad = [self._pan_rad, float(self._head.tilt_sign * command.tilt_rad)]
        self._publisher.publish(self._interface(name=self._head.joint_group, cmd=angles_rad))


def create_head_client(node: Node, head: HeadConfig) -> JointTrajectoryClient | JointGroupClient:
    return (
        JointGroupClient(node, head)
        if head.interface == "joint_group"
        else JointTrajectoryClient(node, head)
    )
