"""One robot's topics: observations from its sensors, and actions for its base and its head."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from vil_nav.messages.contact_sensors import ContactSensors
from vil_nav.messages.dispatcher import MessageDispatcher
from vil_nav.navigation.observation import RobotObservation
from vil_nav.navigation.output import NavigationOutput
from vil_nav.perception.frames import CameraExtrinsics
from vil_nav.robots.profile import Profile
from vil_nav.ros.cpu_load import CpuShareMonitor
from vil_nav.ros.head_clients import create_head_client
from vil_nav.ros.nav2 import Nav2Client
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.ros.ownership import BaseOwnership
from vil_nav.ros.safety_monitor_client import SafetyMonitorClient
from vil_nav.ros.sensor_subscriber import SensorSubscriber
from vil_nav.ros.velocity_publisher import find_base, make_missing_base_fault
from vil_nav.status import NavigationFault

_MODE_RETRY_S = 2.0


class RobotInterface:
    """Owns the observation. With `dry_run` it has no safety monitor, and publishes no velocity.

    `on_message` is called with the topic and the message for each message that was used.
    """

    def __init__(
        self,
        node: Node,
        profile: Profile,
        parameters: NodeParameters,
        on_message: Callable[[str, Any], None],
    ) -> None:
        self._node, self.profile = node, profile
        self.external_controller: Nav2Client | None = None
        if parameters.controller == "nav2" and not parameters.dry_run:
            action = parameters.make_topic_resolver(node.get_namespace())("navigate_to_pose")
            base_topics = profile.list_topic_names(profile.base.velocity_topic)
            self.external_controller = Nav2Client(
                node, action, base_topics, lambda: self._dispatcher.odometry_frame
            )
        config = parameters.build_navigation_config()
        self._observation = RobotObservation.from_profile(profile, config)
        self._sensor_buffer = sensor_buffer = self._observation.sensor_buffer
        interlocks = self._observation.interlocks
        self._dispatcher = MessageDispatcher(
            profile, sensor_buffer, interlocks, ContactSensors(sensor_buffer, interlocks)
        )
        self._subscriber = SensorSubscriber(node, self._dispatcher, on_message)
        self._head_client = create_head_client(node, profile.head) if profile.head else None
        service = profile.driver.mode_service
        self._mode_client = node.create_client(Trigger, service) if service else None
        self._mode_request_s = -_MODE_RETRY_S
        self._ownership: BaseOwnership | None = None
        self._is_stop_state_pending = False
        self._cpu_monitor = CpuShareMonitor()
        self._safety_monitor = (
            None if parameters.dry_run else SafetyMonitorClient(node, profile, parameters)
        )
        self.check_connections()

    @property
    def extrinsics_correction(self) -> CameraExtrinsics | None:
        """None until it has been estimated from the floor."""
        return self._sensor_buffer.extrinsics_estimator.correction

    def get_newest_stamps(self) -> dict[str, float | None]:
        return self._sensor_buffer.get_newest_stamps()

    def make_header(self) -> Header:
        stamp = self._node.get_clock().now().to_msg()
        return Header(stamp=stamp, frame_id=self._dispatcher.odometry_frame)

    def get_observation(self, *, is_busy: bool) -> RobotObservation:
        """Update the faults that forbid driving. Raises if another navigator owns the base."""
        if self._safety_monitor:
            if is_busy or self._is_stop_state_pending:
                self._check_stop_topics()
            self._sensor_buffer.set_fault("ownership", self._check_ownership())
        return self._observation

    def send_action(self, output: NavigationOutput) -> None:
        sensor_buffer = self._sensor_buffer
        if self._safety_monitor:
            sensor_buffer.set_fault("safety monitor", self._safety_monitor.get_fault())
            self._safety_monitor.send_request(output.velocity_request)
        if self._head_client and sensor_buffer.head.newest_s is not None:
            self._head_client.send_command(output.head_command, sensor_buffer.head.newest)
        client, now_s = self._mode_client, time.monotonic()
        is_due = output.needs_driving_mode and now_s - self._mode_request_s > _MODE_RETRY_S
        if is_due and client and client.service_is_ready():
            self._node.get_logger().info(f"Calling {client.srv_name}")
            self._mode_request_s = now_s
            client.call_async(Trigger.Request())

    def stop_base(self) -> None:
        """Make the safety monitor publish zero without waiting for the next step."""
        if self._safety_monitor:
            self._safety_monitor.stop_base()

    def check_connections(self) -> None:
        """Update the faults of missing endpoints. It reads the ROS graph, so it is slow."""
        self._subscriber.refresh_subscriptions()
        self._sensor_buffer.set_cpu_fraction(self._cpu_monitor.sample_load())
        if self._safety_monitor:
            self._check_stop_topics()
            self._claim_base()
        clients = {
            "safety monitor": self._safety_monitor,
            "head": self._head_client,
            "nav2": self.external_controller,
            "sensors": self._subscriber,
        }
        for name, client in clients.items():
            self._sensor_buffer.set_fault(name, client.get_fault() if client else None)

    def close(self) -> None:
        if self._safety_monitor:
            self._safety_monitor.close()
        if self._ownership:
            self._ownership.close()

    def _check_stop_topics(self) -> None:
        fault = self._subscriber.check_stop_topics()
        self._is_stop_state_pending = fault is not None
        self._sensor_buffer.set_fault("run-stop", fault)

    def _claim_base(self) -> None:
        endpoint, ownership = find_base(self._node, self.profile), self._ownership
        if endpoint and not (ownership and ownership.velocity_topic == endpoint.topic):
            if ownership:
                ownership.close()
            self._ownership = BaseOwnership(self._node, endpoint.topic)

    def _check_ownership(self) -> NavigationFault | None:
        if self._ownership is None:
            return make_missing_base_fault(self.profile)
        return self._ownership.check_claims()
