"""Exclusive ownership of a base among navigators, on any host and under any node name."""

import json
import os
import socket
import time
import uuid
from dataclasses import asdict, dataclass, replace
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from vil_nav.ros.subscriptions import QosVariant
from vil_nav.status import NavigationFault, StatusReason

# Time for DDS to discover another claim before this one takes the base.
_DISCOVERY_S = 1.0
_QOS = QosVariant(is_reliable=True, is_latched=True)
_MAX_CLAIM_COUNT = 32


def get_claim_topic(velocity_topic: str) -> str:
    return f"{velocity_topic}/_vil_nav_owner"


@dataclass(frozen=True, order=True)
class _Claim:
    """The smallest has priority: an owner before a candidate, and then the earlier start."""

    is_candidate: bool
    created_ns: int
    claim_id: str
    description: str


class BaseOwnership:
    """A latched claim beside the base's velocity topic, which ends with its publisher.

    Other publishers of velocity, such as a gamepad, make no claim and are not affected.
    """

    def __init__(self, node: Node, velocity_topic: str) -> None:
        self._node, self.velocity_topic = node, velocity_topic
        self._topic, self._created_s = get_claim_topic(velocity_topic), time.monotonic()
        name = f"{node.get_fully_qualified_name()} (pid {os.getpid()} on {socket.gethostname()})"
        self._claim = _Claim(True, time.time_ns(), uuid.uuid4().hex, name)
        self._superior_claim: _Claim | None = None
        self._publisher = node.create_publisher(String, self._topic, _QOS.to_profile(1))
        self._subscription = node.create_subscription(
            String, self._topic, self._on_claim, _QOS.to_profile(_MAX_CLAIM_COUNT)
        )
        self._publish_claim()

    def check_claims(self) -> NavigationFault | None:
        """None while this navigator owns the base. Raises once another one does."""
        if self._superior_claim:
            raise NavigationFault(
                StatusReason.BASE_IN_USE,
                f"The navigator {self._superior_claim.description} already drives "
                f"{self.velocity_topic}.",
                "Use that navigator, or end it before starting this one.",
            )
        if not self._claim.is_candidate:
            return None
        is_alone = self._node.count_publishers(self._topic) <= 1
        if is_alone and time.monotonic() - self._created_s > _DISCOVERY_S:
            self._claim = replace(self._claim, is_candidate=False)
            self._publish_claim()
            return None
        cause = f"Checking that no other navigator drives {self.velocity_topic}."
        return NavigationFault(
            StatusReason.NO_BASE, cause, "" if is_alone else "End any other navigator."
        )

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)
        self._node.destroy_publisher(self._publisher)

    def _publish_claim(self) -> None:
        self._publisher.publish(String(data=json.dumps(asdict(self._claim))))

    def _on_claim(self, message: Any) -> None:
        try:
            claim = _Claim(**json.loads(message.data))
            if claim.claim_id != self._claim.claim_id and claim < self._claim:
                self._superior_claim = min(claim, self._superior_claim or claim)
        except (ValueError, TypeError):
            self._node.get_logger().warning(
                f"A message on {self._topic} is not a valid claim.", once=True
            )
