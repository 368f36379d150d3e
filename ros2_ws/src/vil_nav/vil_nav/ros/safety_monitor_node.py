"""The safety monitor: a separate process, and the only publisher of velocity.

The navigator starts it, and sends it requests over a socket. It checks each against its own
odometry, and stops the base when they cease. When the navigator exits, it sends zeros and exits.
"""

import json
import math
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Any

import rclpy
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from vil_nav.control.safety_monitor import SafetyMonitor
from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.errors import SensorError
from vil_nav.messages import decoding
from vil_nav.robots.profile import Profile
from vil_nav.ros import safety_monitor_protocol
from vil_nav.ros.messages import NEWEST_ONLY
from vil_nav.ros.velocity_publisher import VelocityPublisher

# Zeros follow a motion in case one is lost. Then the topic is left to others, such as a gamepad.
_TRAILING_ZEROS_S = 0.4
_MOVING_POLL_S, _IDLE_POLL_S = 0.02, 0.25
_REPEAT_PERIOD_S, _REPORT_PERIOD_S = 0.06, 0.2
_DISCOVERY_S = 2.0
_MIN_STALE_COUNT = 3


class SafetyMonitorNode:
    def __init__(
        self, node: Node, connection: socket.socket, profile: Profile, timeout_s: float
    ) -> None:
        self._node, self._socket = node, connection
        self._monitor = SafetyMonitor(profile.base, timeout_s)
        self._publisher = VelocityPublisher(node, profile)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        for topic in profile.list_topic_names(profile.base.odometry_topic):
            node.create_subscription(Odometry, topic, self._on_odometry, NEWEST_ONLY)
        self._timeout_s, self._odometry_s, self._stale_count = timeout_s, -math.inf, 0
        self._sensed_s: float | None = None
        self._last_velocity = ZERO_VELOCITY
        self._moved_s = self._sent_s = self._reported_s = -_REPORT_PERIOD_S - _TRAILING_ZEROS_S
        self._started_s, self._is_stopping = time.monotonic(), False

    def request_shutdown(self) -> None:
        self._is_stopping = True

    def run_loop(self) -> None:
        try:
            while not self._is_stopping:
                self._run_cycle()
        finally:
            while (
                time.monotonic() - self._moved_s < _TRAILING_ZEROS_S
                or self._last_velocity != ZERO_VELOCITY
            ):
                self._publisher.publish_velocity(ZERO_VELOCITY)
                self._last_velocity = ZERO_VELOCITY
                time.sleep(_MOVING_POLL_S)
            self._executor.shutdown()

    def _run_cycle(self) -> None:
        was_moving = time.monotonic() - self._moved_s < _TRAILING_ZEROS_S
        wait_s, has_request = _MOVING_POLL_S if was_moving else _IDLE_POLL_S, False
        while not self._is_stopping and select.select([self._socket], [], [], wait_s)[0]:
            packet = b""
            with suppress(ConnectionError):
                packet = self._socket.recv(safety_monitor_protocol.MAX_BYTES)
            request = safety_monitor_protocol.decode_request(packet or safety_monitor_protocol.STOP)
            self._monitor.set_request(request, time.monotonic())
            self._sensed_s = request.sensed_s if request else None
            self._is_stopping, wait_s, has_request = self._is_stopping or not packet, 0.0, True
            if request is None:  # The zero goes out even if a new request is already queued.
                break
        for _ in range(2):  # Odometry, and the clock where that is simulated.
            self._executor.spin_once(timeout_sec=0)
        steady_s, now_s = time.monotonic(), self._node.get_clock().now().nanoseconds * 1e-9
        velocity = self._monitor.compute_velocity(now_s, steady_s)
        if has_request:
            self._report_stale_data(now_s)
        if velocity != ZERO_VELOCITY or self._last_velocity != ZERO_VELOCITY:
            self._moved_s = steady_s
        is_due = (
            has_request
            or velocity != self._last_velocity
            or steady_s - self._sent_s > _REPEAT_PERIOD_S
        )
        if is_due and steady_s - self._moved_s < _TRAILING_ZEROS_S:
            self._publisher.publish_velocity(velocity)
            self._last_velocity, self._sent_s = velocity, steady_s
        if steady_s - self._reported_s > _REPORT_PERIOD_S:
            self._reported_s = steady_s
            self._report_connection(steady_s)

    def _report_connection(self, steady_s: float) -> None:
        is_connected = self._publisher.connect_to_base()
        if is_connected or steady_s - self._started_s > _DISCOVERY_S:
            self._send_report(
                safety_monitor_protocol.CONNECTED
                if is_connected
                else safety_monitor_protocol.UNCONNECTED
            )

    def _report_stale_data(self, now_s: float) -> None:
        """Report the data's age after `_MIN_STALE_COUNT` consecutive stale requests."""
        stamps_s = () if self._sensed_s is None else (self._sensed_s, self._odometry_s)
        age_s = max((abs(now_s - stamp_s) for stamp_s in stamps_s), default=0.0)
        self._stale_count = self._stale_count + 1 if age_s > self._timeout_s else 0
        if self._stale_count >= _MIN_STALE_COUNT:
            self._send_report(safety_monitor_protocol.STALE + f"{age_s:.2f}".encode())

    def _send_report(self, report: bytes) -> None:
        with suppress(OSError):  # The navigator has a full buffer, or has exited.
            self._socket.send(report, socket.MSG_DONTWAIT)

    def _on_odometry(self, message: Any) -> None:
        self._publisher.set_frame_id(message.child_frame_id)
        with suppress(SensorError):  # The pose then goes stale, and the navigator says why.
            pose = decoding.to_pose(message.pose.pose)
            self._odometry_s = decoding.to_seconds(message.header.stamp)
            self._monitor.set_odometry(self._odometry_s, pose)


def main() -> None:
    connection = socket.socket(fileno=int(sys.argv[1]))
    if not (setup_packet := connection.recv(safety_monitor_protocol.MAX_BYTES)):
        return
    setup = json.loads(setup_packet)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    clock = [Parameter("use_sim_time", value=setup["use_sim_time"])]
    node = Node(
        setup["name"],
        namespace=setup["namespace"],
        parameter_overrides=clock,
        start_parameter_services=False,
    )
    monitor = SafetyMonitorNode(
        node, connection, Profile(**setup["profile"]), setup["sensor_timeout_s"]
    )
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: monitor.request_shutdown())
    try:
        monitor.run_loop()
    finally:
        node.destroy_node()
        rclpy.shutdown()


if __name__ == "__main__":
    main()
