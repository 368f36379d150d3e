"""The navigator node in a process of its own, over real rclpy, and a simulated robot for it."""

import time

from vil_nav.perception.frames import ORIGIN
from vil_nav.ros.node_parameters import NodeParameters
from vil_sim.hazards import build_hall
from vil_sim.ros.navigator_client import open_isolated_client
from vil_sim.ros.robot_topics import RobotTopics
from vil_sim.ros.vendor_types import build_packages, list_vendor_packages
from vil_sim.worlds.simulated_robot import SimulatedRobot

TIMEOUT_S = 90
# The largest sensor_timeout_s, so that a loaded machine does not stop the robot.
MAX_SENSOR_TIMEOUT_S = 2.0
_DEFAULT_PARAMETERS = {
    "sim": True,
    "robot": "generic_360",
    "sensor_timeout_s": MAX_SENSOR_TIMEOUT_S,
}


def without_full_size_images(profile):
    """Small images at 10 Hz, which take less of the CPU."""
    keys = ("published_colour_size_px", "published_depth_size_px", "published_rate_hz")
    simulation = profile.simulation.model_copy(update=dict.fromkeys(keys))
    return profile.model_copy(update={"simulation": simulation})


class NodeFixture:
    """`commands` are those that the base received. `simulated_profile` overrides the node's."""

    def __init__(
        self,
        stack,
        scene=None,
        simulated_profile=None,
        has_full_size_images=False,
        module="support.scripted_policy",
        **parameters,
    ):
        settings = NodeParameters(**_DEFAULT_PARAMETERS | parameters)
        profile = simulated_profile or settings.build_profile()
        profile = profile if has_full_size_images else without_full_size_images(profile)
        build_packages(list_vendor_packages(profile))
        self.client = stack.enter_context(open_isolated_client())
        self.node = self.client.node
        navigator = self.client.start_navigator(settings.as_parameters(), module)
        self.process = stack.enter_context(navigator)
        self.robot, self.commands = SimulatedRobot(scene or build_hall(), profile, ORIGIN), []
        set_velocity = self.robot.set_velocity
        self.robot.set_velocity = lambda velocity: (
            self.commands.append(velocity),
            set_velocity(velocity),
        )
        self.topics = RobotTopics(self.node, self.robot)

    def wait_until(self, is_done):
        self.client.wait_until(is_done, TIMEOUT_S, "the expected event")

    def wait_for(self, reason):
        self.wait_until(lambda: self.client.status.reason is reason)
        return self.client.status

    def wait_for_result(self, future):
        self.wait_until(future.done)
        return future.result()

    def spin_for(self, duration_s):
        until_s = time.monotonic() + duration_s
        self.wait_until(lambda: time.monotonic() > until_s)

    def run_instruction(self, text):
        return self.client.run_instruction(text, TIMEOUT_S)

    def wait_until_ready(self):
        self.client.wait_until_ready(TIMEOUT_S)
        return self

    def start_driving(self):
        self.wait_until_ready().client.send_instruction("4,0")
        self.wait_until(lambda: self.robot.pose.x > 0.2)
        return self
