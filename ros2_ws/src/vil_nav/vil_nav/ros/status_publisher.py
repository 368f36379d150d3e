"""The node's status topic, its log and its diagnostics."""

import math
import re
import time
from collections import deque

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from vil_nav.messages.decoding import to_seconds
from vil_nav.ros.messages import LATCHED, make_status_message
from vil_nav.status import NavigationFault, NavigationState, Status

_WAITING_LOG_PERIOD_S = 2.0
_MEASUREMENT_PERIOD_S = 1.0
_MIN_RATE_HZ = 10.0
_MEASUREMENT = re.compile(r"\d+\.\d+")


def _is_equivalent(status: Status, other: Status | None) -> bool:
    """Equal, except for the measured values in a `waiting` message, which change at every step."""
    if other is None or not status.state is other.state is NavigationState.WAITING:
        return status == other
    return _MEASUREMENT.sub("", str(status)) == _MEASUREMENT.sub("", str(other))


class StatusPublisher:
    def __init__(self, node: Node) -> None:
        self._node, self._logger = node, node.get_logger()
        self._name = node.get_fully_qualified_name().lstrip("/")
        self._publisher = node.create_publisher(DiagnosticStatus, "~/status", LATCHED)
        self.topic: str = self._publisher.topic_name
        self._diagnostics_publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 1)
        self._published_status: Status | None = None
        self._published_s = -math.inf
        self._publisher_count = 1
        self._is_final = False
        self._logged_status: Status | None = None
        self._logged_s = time.monotonic()
        self._step_times_s: deque[float] = deque(maxlen=40)

    def count_step(self) -> None:
        self._step_times_s.append(time.monotonic())

    def invalidate_status(self) -> None:
        """Make the next `publish_if_changed` publish even an unchanged status."""
        self._published_status = None

    def publish_fatal_fault(self, fault: NavigationFault) -> None:
        """Publish the last status of a node that is about to exit."""
        self._is_final = True
        self._publisher.publish(make_status_message(fault.to_status(NavigationState.FAILED)))

    def publish_if_changed(self, status: Status) -> DiagnosticStatus | None:
        """Publish and log a changed `status`, and return the published message."""
        if self._is_final:
            return None
        message, now_s = None, time.monotonic()
        is_refresh_due = now_s - self._published_s > _MEASUREMENT_PERIOD_S
        if not _is_equivalent(status, self._published_status) or (
            is_refresh_due and status != self._published_status
        ):
            self._published_status, self._published_s = status, now_s
            self._publisher.publish(message := make_status_message(status))
        self._log_status(status, now_s)
        return message

    def publish_diagnostics(
        self,
        header: Header,
        status: Status,
        fault: NavigationFault | None,
        stamps_s: dict[str, float | None],
    ) -> None:
        """`stamps_s` holds each sensor topic's newest stamp."""
        # A rejected navigator of the same name leaves its status as the subscribers' latest.
        publisher_count = self._node.count_publishers(self.topic)
        if publisher_count < self._publisher_count:
            self.invalidate_status()
        self._publisher_count = publisher_count
        status_entry = make_status_message(status)
        status_entry.name = self._name
        now_s = to_seconds(header.stamp)
        ages = {
            topic: "never" if stamp_s is None else f"{now_s - stamp_s:.3f}"
            for topic, stamp_s in stamps_s.items()
        }
        # `status` retains the last task's outcome, so a later fault is reported here.
        robot = self._make_entry("robot, and sensor ages in seconds", DiagnosticStatus.OK, ages)
        if fault:
            robot.level, robot.message = DiagnosticStatus.ERROR, str(fault)
        entries = [status_entry, robot]
        if len(self._step_times_s) > 1:
            gaps_s = np.diff(self._step_times_s)
            rate_hz = 1 / gaps_s.mean()
            values = {"rate_hz": f"{rate_hz:.1f}", "longest_gap_s": f"{gaps_s.max():.3f}"}
            level = DiagnosticStatus.OK if rate_hz > _MIN_RATE_HZ else DiagnosticStatus.WARN
            entries.append(self._make_entry("control loop", level, values))
        self._diagnostics_publisher.publish(DiagnosticArray(header=header, status=entries))

    def _log_status(self, status: Status, now_s: float) -> None:
        is_waiting = status.state is NavigationState.WAITING
        # While topics are discovered one by one, a `waiting` status changes too often to log.
        is_throttled = is_waiting and now_s - self._logged_s <= _WAITING_LOG_PERIOD_S
        if is_throttled or _is_equivalent(status, self._logged_status):
            return
        self._logged_status, self._logged_s = status, now_s if is_waiting else -math.inf
        if status.state is NavigationState.FAILED:
            self._logger.error(str(status))
        elif is_waiting:
            self._logger.warning(str(status))
        elif status.message:
            self._logger.info(str(status))

    def _make_entry(self, name: str, level: bytes, values: dict[str, str]) -> DiagnosticStatus:
        pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
        return DiagnosticStatus(level=level, name=f"{self._name}: {name}", values=pairs)
