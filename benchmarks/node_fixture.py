"""The navigator with the shipped model and a simulated robot, over ROS 2, for the scripts here."""

import time
from contextlib import contextmanager

from vil_nav.ros.node_parameters import NodeParameters
from vil_sim.ros.navigator_client import open_isolated_client
from vil_sim.ros.node import create_seeded_robot
from vil_sim.ros.robot_topics import RobotTopics
from vil_sim.ros.vendor_types import build_packages, list_vendor_packages
from vil_sim.scenes import load_scene


@contextmanager
def start_simulated_robot(robot, **options):
    """The client, the robot's topics, and each command that its base got, with its time."""
    settings = NodeParameters(sim=True, robot=robot, start_area_clear=True, **options)
    _, body = create_seeded_robot(0, settings.build_profile(), load_scene)
    build_packages(list_vendor_packages(body.profile))
    last, obey = {}, body.set_velocity
    body.set_velocity = lambda velocity: (
        last.update(velocity=velocity, at_s=time.monotonic()),
        obey(velocity),
    )
    with open_isolated_client() as client, client.start_navigator(settings.as_parameters()):
        topics = RobotTopics(client.node, body)
        client.wait_until_ready(300)
        yield client, topics, last
