"""Collects a live robot's messages for a few seconds, and publishes no command."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter

from vil_nav.errors import ConfigError
from vil_nav.messages.contact_sensors import ContactSensors
from vil_nav.messages.decoding import to_seconds
from vil_nav.messages.dispatcher import MessageDispatcher
from vil_nav.navigation.observation import RobotObservation
from vil_nav.perception.frames import PosedImage
from vil_nav.ros.middleware import enable_graph_discovery
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.ros.robot_discovery import RobotDiscovery
from vil_nav.ros.sensor_subscriber import SensorSubscriber

_DISCOVERY_TIMEOUT_S = 6.0
_MAX_IMAGE_COUNT = 24
_REFRESH_PERIOD_S = 0.2


class TopicMonitor:
    """By topic, `receive_times_s` holds the receive times, and `ages_s` the stamps' ages then."""

    def __init__(
        self, node: Node, executor: SingleThreadedExecutor, parameters: NodeParameters
    ) -> None:
        self.node, self._executor = node, executor
        discovery = RobotDiscovery(node, parameters)
        self._spin_until(_DISCOVERY_TIMEOUT_S, discovery.find_profile)
        if (profile := discovery.find_profile()) is None:
            raise discovery.error
        self.robot_name, self.profile = discovery.name, profile
        config = parameters.build_navigation_config()
        self.observation = observation = RobotObservation.from_profile(profile, config)
        self.sensor_buffer, self.interlocks = observation.sensor_buffer, observation.interlocks
        contact_sensors = ContactSensors(self.sensor_buffer, self.interlocks)
        self.dispatcher = MessageDispatcher(
            profile, self.sensor_buffer, self.interlocks, contact_sensors
        )
        self.receive_times_s: dict[str, list[float]] = defaultdict(list)
        self.ages_s: dict[str, list[float]] = defaultdict(list)
        self.depth_images: list[PosedImage] = []
        self._refreshed_s = self.end_time_s = time.monotonic()
        self.subscriber = SensorSubscriber(node, self.dispatcher, self._on_message)

    def collect_messages(self, duration_s: float) -> None:
        """`duration_s` starts once every topic has delivered, or discovery has timed out."""

        def has_all_topics() -> bool:
            self._refresh_subscriptions()
            has_all_stamps = None not in self.sensor_buffer.get_newest_stamps().values()
            return has_all_stamps and not self.subscriber.check_stop_topics()

        self._spin_until(_DISCOVERY_TIMEOUT_S, has_all_topics)
        self._spin_until(duration_s, self._collect_depth)
        self.end_time_s = time.monotonic()

    def _refresh_subscriptions(self) -> None:
        if time.monotonic() - self._refreshed_s > _REFRESH_PERIOD_S:
            self._refreshed_s = time.monotonic()
            self.subscriber.refresh_subscriptions()

    def _collect_depth(self) -> None:
        self._refresh_subscriptions()
        self.depth_images = (self.depth_images + self.sensor_buffer.pop_new_depth())[
            -_MAX_IMAGE_COUNT:
        ]

    def _spin_until(self, duration_s: float, is_done: Callable[[], Any]) -> None:
        deadline_s = time.monotonic() + duration_s
        while not is_done() and time.monotonic() < deadline_s:
            self._executor.spin_once(timeout_sec=0.05)

    def _on_message(self, name: str, message: Any) -> None:
        topic = self.dispatcher.handlers[name].topic
        self.receive_times_s[topic].append(time.monotonic())
        if hasattr(message, "header"):
            now_s = self.node.get_clock().now().nanoseconds * 1e-9
            self.ages_s[topic].append(now_s - to_seconds(message.header.stamp))


@contextmanager
def open_topic_monitor(parameters: NodeParameters, namespace: str) -> Iterator[TopicMonitor]:
    enable_graph_discovery()
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    clock = [Parameter("use_sim_time", value=parameters.use_sim_time)]
    executor = SingleThreadedExecutor(context=context)
    try:
        name = f"vil_nav_listener_{os.getpid()}"
        node = Node(name, namespace=namespace, context=context, parameter_overrides=clock)
        executor.add_node(node)
        yield TopicMonitor(node, executor, parameters)
    except InvalidNamespaceException:
        raise ConfigError(
            f"{namespace!r} is not a valid namespace.", "Give one such as robot1."
        ) from None
    finally:
        executor.shutdown()
        context.try_shutdown()
