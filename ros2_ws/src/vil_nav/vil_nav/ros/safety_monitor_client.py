"""Starts the safety monitor's process, sends it velocity requests, and supervises it."""

import json
import math
import socket
import subprocess
import sys
import time
from contextlib import suppress

from rclpy.node import Node

from vil_nav.control.safety_monitor import VelocityRequest
from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.errors import VilNavError
from vil_nav.robots.profile import Profile
from vil_nav.ros import safety_monitor_protocol
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.ros.velocity_publisher import VelocityPublisher, make_missing_base_fault
from vil_nav.sensors.staleness import CLOCK_REMEDY, CPU_REMEDY
from vil_nav.status import NavigationFault, StatusReason

_START_TIMEOUT_S, _REPORT_TIMEOUT_S = 60.0, 5.0
# The safety monitor reports at least every 0.25 s.
_STALL_TIMEOUT_S = 0.75
_STALE_PAUSE_S = 0.5
_STOP_HOLD_S = 0.2
_MAX_REPORT_BYTES = 64
# DDS can stall for a second or two after a process is killed.
_FINAL_ZERO_COUNT = 50


class SafetyMonitorClient:
    def __init__(self, node: Node, profile: Profile, parameters: NodeParameters) -> None:
        self._node, self._profile = node, profile
        self._socket, child_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
        command = [
            sys.executable,
            "-m",
            "vil_nav.ros.safety_monitor_node",
            str(child_socket.fileno()),
        ]
        with child_socket:
            # Outside our process group, so that it can stop the base if the group is killed.
            self._process = subprocess.Popen(
                command, pass_fds=[child_socket.fileno()], start_new_session=True
            )
        setup = {
            "name": f"{node.get_name()}_guard",
            "namespace": node.get_namespace(),
            "use_sim_time": parameters.use_sim_time,
            "sensor_timeout_s": parameters.sensor_timeout_s,
            "profile": profile.model_dump(mode="json"),
        }
        self._socket.send(json.dumps(setup).encode())
        self._socket.setblocking(False)
        self._report, self._timeout_s = b"", parameters.sensor_timeout_s
        self._stale_age_s, self._stale_until_s = 0.0, -math.inf
        self._is_requesting = self._has_requested = False
        self._held_until_s = -math.inf
        self._report_deadline_s = time.monotonic() + _START_TIMEOUT_S

    def stop_base(self) -> None:
        """Send zero, and hold it long enough that a base with a queue depth of 1 sees it."""
        if self._is_requesting:
            self._held_until_s = time.monotonic() + _STOP_HOLD_S
        self.send_request(None)

    def send_request(self, request: VelocityRequest | None) -> None:
        """None stops the base."""
        is_held = time.monotonic() < self._held_until_s
        motion_request = (
            request if request and request.velocity != ZERO_VELOCITY and not is_held else None
        )
        if motion_request or self._is_requesting:
            with suppress(OSError):  # `get_fault` handles a process that does not read.
                self._socket.send(
                    safety_monitor_protocol.encode_request(motion_request)
                    if motion_request
                    else safety_monitor_protocol.STOP
                )
        self._is_requesting = motion_request is not None
        self._has_requested |= self._is_requesting

    def get_fault(self) -> NavigationFault | None:
        """Raises if the process has exited or hung, after stopping the base without it."""
        with suppress(OSError):
            while report := self._socket.recv(_MAX_REPORT_BYTES):
                self._report_deadline_s = time.monotonic() + _REPORT_TIMEOUT_S
                if report.startswith(safety_monitor_protocol.STALE):
                    self._stale_age_s = float(report.removeprefix(safety_monitor_protocol.STALE))
                    self._stale_until_s = time.monotonic() + _STALE_PAUSE_S
                else:
                    self._report = report
        if self._process.poll() is not None or time.monotonic() > self._report_deadline_s:
            self._stop_base_directly()
            message = "The safety monitor has stopped, so the robot must not drive."
            raise VilNavError(message, "Restart the node.")
        if self._report == safety_monitor_protocol.CONNECTED:
            return self._check_delays()
        if not self._report:
            return NavigationFault(StatusReason.NO_BASE, "The safety monitor is starting.", "")
        return make_missing_base_fault(self._profile)

    def _check_delays(self) -> NavigationFault | None:
        """A monitor that cannot forward requests would otherwise be reported as stuck wheels."""
        now_s = time.monotonic()
        if (silence_s := now_s - (self._report_deadline_s - _REPORT_TIMEOUT_S)) > _STALL_TIMEOUT_S:
            message = f"The CPU is overloaded: the guard process has not run for {silence_s:.2f} s."
            return NavigationFault(StatusReason.NO_BASE, message, CPU_REMEDY)
        if now_s > self._stale_until_s:
            return None
        odometry_topic = self._profile.base.odometry_topic
        if math.isinf(self._stale_age_s):
            message = f"The safety monitor has received nothing on {odometry_topic}."
            return NavigationFault(
                StatusReason.NO_BASE, message, "Check the network and the DDS configuration."
            )
        return NavigationFault(
            StatusReason.NO_BASE,
            f"Depth or {odometry_topic} is {self._stale_age_s:.2f} s old in the safety monitor, "
            f"which exceeds sensor_timeout_s={self._timeout_s:g}: the CPU is overloaded, or the "
            "clocks are skewed.",
            f"{CPU_REMEDY} {CLOCK_REMEDY}",
        )

    def close(self) -> None:
        """The safety monitor's last command is zero."""
        self._socket.close()
        try:
            self._process.wait(_REPORT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._stop_base_directly()

    def _stop_base_directly(self) -> None:
        self._process.kill()
        self._process.wait()
        base, deadline_s = (
            VelocityPublisher(self._node, self._profile),
            time.monotonic() + _REPORT_TIMEOUT_S,
        )
        delivered_count = 0
        while (
            self._has_requested
            and delivered_count < _FINAL_ZERO_COUNT
            and time.monotonic() < deadline_s
        ):
            delivered_count += base.connect_to_base()
            base.publish_velocity(ZERO_VELOCITY)
            time.sleep(0.05)
        self._has_requested = False
