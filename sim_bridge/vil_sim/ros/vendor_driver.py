"""The part of a simulated robot that its vendor's driver plays: the head, modes and stop flags."""

import math
import time
from typing import Any

from rclpy.action import ActionServer, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Header, String
from std_srvs.srv import Trigger

from vil_nav.messages.vendor_messages import WHEEL_STATUS
from vil_nav.navigation.head_controller import HeadCommand
from vil_nav.robots.profile import HeadConfig
from vil_nav.ros.interfaces import HEAD_TYPES, import_interface
from vil_sim.ros.contact_publisher import ContactPublisher
from vil_sim.worlds.simulated_robot import SimulatedRobot

_MIN_GOAL_PERIOD_S = 0.2


class VendorDriver:
    """It starts homed and stowed, in the resting mode. Set its attributes to change that."""

    def __init__(self, node: Node, robot: SimulatedRobot) -> None:
        self._robot, self._driver = robot, (driver := robot.profile.driver)
        self.mode = driver.resting_mode if driver.mode_topic else driver.driving_mode
        self.is_run_stopped, self.is_homed = False, True
        self.arm = {name: (low + high) / 2 for name, (low, high) in driver.stowed.items()}
        wheels = import_interface(WHEEL_STATUS) if driver.wheel_status_topic else object
        outputs = [
            (driver.joint_states_topic, JointState, self._build_joint_messages),
            (driver.run_stop_topic, Bool, lambda _: {"data": self.is_run_stopped}),
            (driver.homed_topic, Bool, lambda _: {"data": self.is_homed}),
            (driver.mode_topic, String, lambda _: {"data": self._shown_mode()}),
            (
                driver.wheel_status_topic,
                wheels,
                lambda _: {"wheels_enabled": not self.is_run_stopped},
            ),
        ]
        self._outputs: list[tuple[Any, Any]] = [
            (node.create_publisher(kind, topic, 1), fields)
            for topic, kind, fields in outputs
            if topic
        ]
        self._contact_publisher = ContactPublisher(node, robot.profile)
        if driver.mode_service:
            node.create_service(Trigger, driver.mode_service, self._on_switch)
        self._goal_s = -math.inf
        if head := robot.profile.head:
            self._serve_head(node, head)

    @property
    def accepts_velocity(self) -> bool:
        return self._shown_mode() == self._driver.driving_mode

    def publish_state(self, header: Header) -> None:
        for publisher, fields in self._outputs:
            publisher.publish(publisher.msg_type(**fields(header)))
        self._contact_publisher.publish_contacts(self._robot.contacts, header)

    def _shown_mode(self) -> str:
        return "runstopped" if self.is_run_stopped else self.mode

    def _build_joint_messages(self, header: Header) -> dict[str, Any]:
        joints = dict(self.arm)
        if head := self._robot.profile.head:
            pan_rad, tilt_rad = self._robot.read_head_joints_rad()
            joints |= {head.pan_joint: pan_rad, head.tilt_joint: head.tilt_sign * tilt_rad}
        return {"header": header, "name": list(joints), "position": list(joints.values())}

    def _on_switch(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.mode, response.success = self._driver.driving_mode, True
        return response

    def _serve_head(self, node: Node, head: HeadConfig) -> None:
        kind = import_interface(HEAD_TYPES[head.interface])

        def on_group(command: Any) -> None:
            if command.name == head.joint_group:
                pan_rad, tilt_rad = command.cmd
                self._robot.set_head_command(
                    HeadCommand(pan_rad, head.tilt_sign * tilt_rad, math.inf)
                )

        def on_goal(_: Any) -> GoalResponse:
            if time.monotonic() - self._goal_s < _MIN_GOAL_PERIOD_S or self.is_run_stopped:
                return GoalResponse.REJECT
            self._goal_s = time.monotonic()
            return GoalResponse.ACCEPT

        def execute_goal(goal: Any) -> Any:
            trajectory = goal.request.trajectory
            pan, tilt = map(list(trajectory.joint_names).index, (head.pan_joint, head.tilt_joint))
            point = trajectory.points[-1]
            tilt_rad = head.tilt_sign * point.positions[tilt]
            self._robot.set_head_command(
                HeadCommand(point.positions[pan], tilt_rad, point.velocities[pan])
            )
            goal.succeed()
            return kind.Result()

        if head.interface == "joint_group":
            node.create_subscription(kind, head.command_topic, on_group, 10)
        else:
            self._server = ActionServer(
                node,
                kind,
                head.command_topic,
                execute_goal,
                goal_callback=on_goal,
                callback_group=ReentrantCallbackGroup(),
                result_timeout=1,
            )
