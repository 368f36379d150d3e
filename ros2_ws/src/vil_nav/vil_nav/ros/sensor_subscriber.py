"""Subscriptions to everything that a robot publishes."""

import struct
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.serialization import deserialize_message

from vil_nav.errors import ConfigError
from vil_nav.messages.dispatcher import MessageDispatcher, TopicHandler
from vil_nav.messages.vendor_messages import DEFINITIONS
from vil_nav.ros.interfaces import import_interface
from vil_nav.ros.subscriptions import (
    LATCH_TIMEOUT_S,
    MatchedSubscription,
    QosVariant,
    SubscriptionOptions,
)
from vil_nav.status import NavigationFault, StatusReason

# A short press of a button must not be overwritten by its release.
_EVENT_DEPTH = 20
# The default size of a Fast DDS publisher's shared-memory segment.
_SEGMENT_BYTES = 512 * 1024
# The CDR encapsulation header, whose second byte is odd for little endian, and then the stamp.
_STAMP_OFFSET, _STAMP_END = 4, 12


def _get_options(handler: TopicHandler) -> SubscriptionOptions:
    type_name = handler.message_type.rpartition("/")[2]
    if handler.is_image:
        return SubscriptionOptions(is_raw=True)
    if type_name in ("Odometry", "LaserScan", "JointState"):
        return SubscriptionOptions(prefers_reliable=False)
    if type_name == "CameraInfo":
        return SubscriptionOptions()
    # `ros2 topic pub --once` may exit before its publisher is discovered.
    is_stop_flag = type_name == "Bool" and handler.asserts_stop is not None
    return SubscriptionOptions(depth=_EVENT_DEPTH, keeps_universal=is_stop_flag)


def _read_stamp_s(serialised: bytes) -> float:
    layout = "<iI" if serialised[1] & 1 else ">iI"
    seconds, nanoseconds = struct.unpack(layout, serialised[_STAMP_OFFSET:_STAMP_END])
    return float(seconds + nanoseconds * 1e-9)


class SensorSubscriber:
    """`on_handled` is called with the topic and the message for each message that was used."""

    def __init__(
        self, node: Node, dispatcher: MessageDispatcher, on_handled: Callable[[str, Any], None]
    ) -> None:
        self._node, self._dispatcher, self._on_handled = node, dispatcher, on_handled
        self._import_errors: dict[str, ConfigError] = {}
        self._subscriptions: dict[str, MatchedSubscription] = {}
        self._stop_names = [
            name for name, handler in dispatcher.handlers.items() if handler.asserts_stop
        ]
        self._received_topics: set[str] = set()
        self._checked_image_topics: set[str] = set()
        self._latched_stop_names: set[str] = set()
        self._discovery_deadline_s = time.monotonic() + LATCH_TIMEOUT_S
        for name, handler in dispatcher.handlers.items():
            try:
                message_class = import_interface(handler.message_type)
            except ConfigError as error:
                # A LoCoBot has the packages and topics of only one of its two possible bases.
                if handler.message_type not in DEFINITIONS:
                    raise
                self._import_errors[name] = error
                continue
            callback = partial(self._on_message, name, message_class)
            self._subscriptions[name] = MatchedSubscription(
                node, message_class, name, callback, _get_options(handler)
            )

    def refresh_subscriptions(self) -> None:
        """Follow the publishers' QoS. This reads the ROS graph for every topic."""
        for subscription in self._subscriptions.values():
            subscription.match_publishers()

    def get_fault(self) -> NavigationFault | None:
        for name, error in self._import_errors.items():
            if self._node.count_publishers(name):
                text = f"The safety sensor or emergency stop on {name} cannot be read."
                return NavigationFault(StatusReason.NO_BASE, f"{text} {error.cause}", error.remedy)
        return None

    def check_stop_topics(self) -> NavigationFault | None:
        """A fault while a latched run-stop may still be in transit. Fast enough for each step."""
        is_discovering = time.monotonic() < self._discovery_deadline_s
        for name in self._stop_names:
            if not (subscription := self._subscriptions.get(name)):
                continue
            subscription.match_publishers()
            topic = self._dispatcher.handlers[name].topic
            is_pending = is_discovering and topic not in self._received_topics
            if is_pending or subscription.awaits_latched_message:
                text = f"The state of the run-stop on {name} has not arrived yet."
                return NavigationFault(
                    StatusReason.NO_BASE, text, f"Wait up to {LATCH_TIMEOUT_S:g} s."
                )
            if subscription.has_undeliverable_latch:
                return NavigationFault(
                    StatusReason.NO_BASE,
                    f"The state of the run-stop on {name} is unknown: its publisher is "
                    "transient-local but best effort, so DDS does not deliver the latched message.",
                    "Make that publisher reliable, or press and release the run-stop.",
                )
        return None

    def _on_message(self, name: str, message_class: Any, message: Any, qos: QosVariant) -> None:
        handler = self._dispatcher.handlers[name]
        if handler.is_image:
            if not self._dispatcher.is_image_due(name, _read_stamp_s(message)):
                return
            if len(message) > _SEGMENT_BYTES and handler.topic not in self._checked_image_topics:
                self._warn_if_best_effort(name)
            message = deserialize_message(message, message_class)
        elif handler.asserts_stop:
            self._received_topics.add(handler.topic)
            if self._is_overridden(name, handler.asserts_stop(message), qos):
                return
        if self._dispatcher.handle_message(name, message):
            self._on_handled(name, message)

    def _warn_if_best_effort(self, name: str) -> None:
        self._checked_image_topics.add(self._dispatcher.handlers[name].topic)
        publishers = self._node.get_publishers_info_by_topic(name)
        if any(p.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for p in publishers):
            self._node.get_logger().warning(
                f"{name} is published best effort, and DDS loses most such images over 512 KiB. "
                "Make it reliable, or enlarge its driver's shared-memory segment (docs/ros.md)."
            )

    def _is_overridden(self, name: str, asserts_stop: bool, qos: QosVariant) -> bool:
        """A volatile publisher does not release a stop that a live publisher has latched."""
        if qos.is_latched and asserts_stop:
            self._latched_stop_names.add(name)
        elif qos.is_latched or not self._subscriptions[name].has_latched_publisher:
            self._latched_stop_names.discard(name)
        return not asserts_stop and name in self._latched_stop_names
