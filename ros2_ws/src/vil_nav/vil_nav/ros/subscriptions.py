"""Subscriptions whose QoS follows that of the topic's publishers."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# How long discovery, or the delivery of a latched message, is waited for.
LATCH_TIMEOUT_S = 3.0
_OVERLAP_TIMEOUT_S = 2.0


@dataclass(frozen=True)
class QosVariant:
    is_reliable: bool = False
    is_latched: bool = False

    def to_profile(self, depth: int) -> QoSProfile:
        reliability, durability = ReliabilityPolicy, DurabilityPolicy
        return QoSProfile(
            depth=depth,
            reliability=reliability.RELIABLE if self.is_reliable else reliability.BEST_EFFORT,
            durability=durability.TRANSIENT_LOCAL if self.is_latched else durability.VOLATILE,
        )


# Matches every publisher, but gets no latched message, and loses most images over 512 KiB.
UNIVERSAL = QosVariant()


@dataclass(frozen=True, kw_only=True)
class SubscriptionOptions:
    """`is_raw` delivers serialised messages. `keeps_universal` matches a new publisher at once.

    Without `prefers_reliable`, a volatile publisher is read best effort, so that a retransmission
    cannot delay newer messages.
    """

    depth: int = 1
    prefers_reliable: bool = True
    is_raw: bool = False
    keeps_universal: bool = False


class MatchedSubscription:
    """One subscription for each QosVariant in use. Call `match_publishers` periodically.

    `callback` gets the message and the QosVariant of the subscription that received it. While
    publishers differ in QoS, it may get a message more than once.
    """

    def __init__(
        self,
        node: Node,
        message_class: Any,
        topic: str,
        callback: Callable[[Any, QosVariant], None],
        options: SubscriptionOptions,
    ) -> None:
        self._node, self._message_class, self._topic = node, message_class, topic
        self._callback, self._options = callback, options
        package, *_ = message_class.__module__.split(".")
        self._type_name = f"{package}/msg/{message_class.__name__}"
        self._subscriptions: dict[QosVariant, Any] = {}
        self._required_qos: set[QosVariant] = set()
        self._received_qos: set[QosVariant] = set()
        self._is_switch_complete = False
        self._changed_s = self._latch_deadline_s = -math.inf
        self.match_publishers()

    @property
    def has_latched_publisher(self) -> bool:
        return any(qos.is_latched for qos in self._required_qos)

    @property
    def awaits_latched_message(self) -> bool:
        """A transient-local publisher has just been discovered, and has delivered nothing yet."""
        return time.monotonic() < self._latch_deadline_s

    @property
    def has_undeliverable_latch(self) -> bool:
        """A best-effort, transient-local publisher is silent. DDS resends only reliable data."""
        qos = QosVariant(is_reliable=False, is_latched=True)
        return qos in self._required_qos and qos not in self._received_qos

    def match_publishers(self) -> None:
        required_qos = {UNIVERSAL} if self._options.keeps_universal else set()
        now_s = time.monotonic()
        for publisher in self._node.get_publishers_info_by_topic(self._topic):
            if publisher.topic_type != self._type_name:
                continue
            profile = publisher.qos_profile
            is_latched = profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
            is_reliable = profile.reliability == ReliabilityPolicy.RELIABLE
            prefers_reliable = is_latched or self._options.prefers_reliable
            required_qos.add(QosVariant(is_reliable and prefers_reliable, is_latched))
        required_qos = required_qos or {UNIVERSAL}
        if required_qos != self._required_qos:
            self._required_qos, self._changed_s, self._is_switch_complete = (
                required_qos,
                now_s,
                False,
            )
        for qos in required_qos - self._subscriptions.keys():
            self._create_subscription(qos)
            if qos.is_latched:
                self._latch_deadline_s = now_s + LATCH_TIMEOUT_S
        if self._is_switch_complete or now_s - self._changed_s > _OVERLAP_TIMEOUT_S:
            self._destroy_obsolete()

    def _create_subscription(self, qos: QosVariant) -> None:
        def on_message(message: Any) -> None:
            if qos.is_latched:
                self._latch_deadline_s = -math.inf
            self._received_qos.add(qos)
            is_required = qos in self._required_qos
            self._is_switch_complete |= is_required
            if is_required or not self._is_switch_complete:
                self._callback(message, qos)

        profile = qos.to_profile(self._options.depth)
        self._subscriptions[qos] = self._node.create_subscription(
            self._message_class, self._topic, on_message, profile, raw=self._options.is_raw
        )

    def _destroy_obsolete(self) -> None:
        """These outlast a change until their successor delivers, so that no message is lost."""
        for qos in self._subscriptions.keys() - self._required_qos:
            self._node.destroy_subscription(self._subscriptions.pop(qos))
            self._received_qos.discard(qos)
