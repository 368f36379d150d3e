"""A client's side of a navigator node: start it, instruct it, and watch what it publishes."""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from vil_nav.errors import VilNavError
from vil_nav.messages.status_values import ENDED_STATES, to_status
from vil_nav.messages.task_messages import EventMessage
from vil_nav.ros import NODE_NAME, messages, visualization_publisher
from vil_nav.ros.supervisor import SUPERVISOR_VARIABLE
from vil_nav.ros.task_publisher import EVENT_QOS
from vil_nav.status import NavigationState, Status
from vil_sim.ros.isolation import isolate_ros


class NavigatorClient:
    """Also spins whatever else is put on its node, such as a simulated robot."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.statuses: list[Status] = []
        self.latest: dict[str, Any] = {}
        self.message_counts: Counter[str] = Counter()
        self.events: list[EventMessage] = []
        self.navigator: subprocess.Popen[bytes] | None = None
        self.executor = SingleThreadedExecutor(context=node.context)
        self.executor.add_node(node)
        self._instructions = node.create_publisher(String, f"{NODE_NAME}/instruction", 10)
        history = QoSProfile(depth=50, durability=messages.LATCHED.durability)
        node.create_subscription(DiagnosticStatus, f"{NODE_NAME}/status", self._on_status, history)
        for name, kind in visualization_publisher.TOPICS.items():
            callback = partial(self._on_visualization, name)
            node.create_subscription(kind, f"{NODE_NAME}/{name}", callback, messages.LATCHED)
        node.create_subscription(String, f"{NODE_NAME}/events", self._on_event, EVENT_QOS)

    @property
    def status(self) -> Status:
        return self.statuses[-1] if self.statuses else Status(NavigationState.WAITING)

    @contextmanager
    def start_navigator(
        self, parameters: dict[str, Any], module: str = "vil_nav.ros.navigator"
    ) -> Iterator["subprocess.Popen[bytes]"]:
        with tempfile.TemporaryDirectory() as directory:
            file = Path(directory, "parameters.yaml")
            sections = {"/**": {"ros__parameters": parameters}}
            file.write_text(yaml.safe_dump(sections, allow_unicode=True), encoding="utf-8")
            command = [sys.executable, "-m", module, "--ros-args", "--params-file", str(file)]
            environment = {SUPERVISOR_VARIABLE: str(os.getpid()), **os.environ}
            self.navigator = process = subprocess.Popen(command, env=environment)
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(10)
                finally:
                    process.kill()

    def wait_until(self, is_done: Callable[[], Any], timeout_s: float, what: str) -> None:
        deadline_s = time.monotonic() + timeout_s
        while not is_done():
            if self.navigator and self.navigator.poll() is not None:
                raise VilNavError(f"The navigator exited before {what}.", "Its log above says why.")
            if time.monotonic() > deadline_s:
                raise VilNavError(
                    f"{timeout_s:g} s passed before {what}.", f"Its last status: {self.status}"
                )
            self.executor.spin_once(timeout_sec=0.05)

    def wait_until_ready(self, timeout_s: float) -> None:
        def is_ready() -> bool:
            return (
                self.status.state is NavigationState.IDLE
                and self._instructions.get_subscription_count() > 0
            )

        self.wait_until(is_ready, timeout_s, "it was ready")

    def send_instruction(self, instruction: str) -> None:
        self._instructions.publish(String(data=instruction))

    def run_instruction(self, instruction: str, timeout_s: float) -> Status:
        """Send an instruction, and return how its run ended."""
        before = len(self.statuses)
        self.send_instruction(instruction)
        self.wait_until(
            lambda: len(self.statuses) > before and self.status.state in ENDED_STATES,
            timeout_s,
            "the run ended",
        )
        return self.status

    def _on_status(self, message: DiagnosticStatus) -> None:
        self.statuses.append(to_status(message))

    def _on_event(self, message: String) -> None:
        self.events.append(EventMessage.model_validate_json(message.data))

    def _on_visualization(self, name: str, message: Any) -> None:
        self.latest[name] = message
        self.message_counts[name] += 1


@contextmanager
def open_isolated_client() -> Iterator[NavigatorClient]:
    isolate_ros()
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    client = NavigatorClient(Node("vil_sim", context=context))
    try:
        yield client
    finally:
        client.executor.shutdown()
        client.node.destroy_node()
        rclpy.shutdown(context=context)
