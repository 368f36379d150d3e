"""Stretch, LoCoBot and TurtleBot 4 on their drivers' own topics and types, over real rclpy."""

import math

import pytest
from geometry_msgs.msg import TwistStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import Joy

from vil_nav.control.velocity import ZERO_VELOCITY, Velocity
from vil_nav.messages import decoding
from vil_nav.robots.registry import load_profile
from vil_nav.ros import messages
from vil_nav.ros.interfaces import import_interface
from vil_nav.ros.nav2 import NAVIGATE_TO_POSE
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.status import NavigationState, StatusReason
from vil_sim.hazards import build_block, build_hall
from vil_sim.ros.vendor_types import build_packages


def load_remapped_profile(name, rename=lambda topic: topic):
    """A robot that the node is not told of. The test's own ROS domain keeps it from real ones."""
    profile = (
        load_profile(name)
        .with_topics(rename)
        .with_topics(NodeParameters().make_topic_resolver("/"))
    )
    return {"simulated_profile": profile, "robot": "auto", "sim": False}


def test_stretch_is_recognised_switched_to_navigation_and_kept_still_when_unfit(node_fixture):
    fixture = node_fixture(**load_remapped_profile("stretch")).start_driving()
    driver = fixture.topics.driver
    assert driver.mode == "navigation"
    driver.is_run_stopped = True
    assert fixture.wait_for(StatusReason.RUN_STOP).state is NavigationState.CANCELLED
    fixture.wait_until(lambda: fixture.robot.velocity == ZERO_VELOCITY)
    driver.is_run_stopped, driver.arm["wrist_extension"] = False, 0.3
    fixture.spin_for(1)
    stood_at = fixture.robot.pose
    fixture.client.send_instruction("3,0")
    assert "stow_the_robot" in fixture.wait_for(StatusReason.NOT_READY).remedy
    assert fixture.robot.pose == stood_at


def test_a_locobot_on_a_kobuki_is_found_under_its_other_names_and_obeys_the_gamepad(node_fixture):
    def as_kobuki(topic):
        names = {"camera/camera": "camera", "mobile_base/odom": "odom"}
        for name, other in (names | {"mobile_base/cmd_vel": "commands/velocity"}).items():
            topic = topic.replace(name, other)
        return topic

    fixture = node_fixture(**load_remapped_profile("locobot", as_kobuki))
    gamepad = fixture.node.create_publisher(Joy, "/locobot/commands/joy_raw", 5)
    fixture.start_driving()
    assert fixture.robot.head_rad == pytest.approx([0, -0.19], abs=0.07)  # Down, at the way ahead.
    gamepad.publish(Joy(axes=[0.0, -1.0, 1.0]))
    gamepad.publish(Joy(axes=[0.0, 0.0, 1.0]))
    fixture.wait_for(StatusReason.GAMEPAD)
    fixture.wait_until(lambda: fixture.robot.velocity == ZERO_VELOCITY)
    fixture.spin_for(1)
    assert (fixture.commands[-1], fixture.robot.velocity) == (ZERO_VELOCITY, ZERO_VELOCITY)


def test_emergency_stop_of_a_create3_under_mobile_base_cancels(node_fixture):
    def rename(topic):
        return topic.replace("locobot/mobile_base", "mobile_base")

    fixture = node_fixture(**load_remapped_profile("locobot", rename)).wait_until_ready()
    fixture.client.send_instruction("4,0")
    fixture.wait_until(lambda: fixture.client.status.state is NavigationState.LOOKING)
    fixture.topics.driver.is_run_stopped = True
    assert fixture.wait_for(StatusReason.RUN_STOP).state is NavigationState.CANCELLED


def test_a_stock_turtlebot_is_told_to_switch_depth_on_and_then_drives_a_twist_base(node_fixture):
    options = load_remapped_profile("turtlebot4")
    humble = options["simulated_profile"].base.model_copy(update={"velocity_stamped": False})
    options["simulated_profile"] = options["simulated_profile"].model_copy(update={"base": humble})
    fixture = node_fixture(**options, start_area_clear=True)
    fixture.topics.muted = {"/oakd/stereo/image_raw", "/oakd/stereo/camera_info"}
    fixture.wait_until(lambda: "i_pipeline_type: RGBD" in fixture.client.status.remedy)
    assert "/oakd/stereo/image_raw" in fixture.client.status.message
    fixture.topics.muted = set()
    fixture.start_driving().topics.driver.is_run_stopped = True
    fixture.wait_for(StatusReason.RUN_STOP)


def test_nav2_gets_the_goals_and_its_velocity_passes_the_same_checks(node_fixture):
    build_packages(["nav2_msgs"])
    kind, goals, ticks = import_interface(NAVIGATE_TO_POSE), [], []
    fixture = node_fixture(build_hall(build_block((1.6, 1.8), (-2.5, 2.5))), controller="nav2")
    velocity = fixture.node.create_publisher(TwistStamped, "/vil_nav/nav2_velocity", 1)

    async def drive_blindly(goal):
        """A controller that knows of no wall."""
        goals.append(decoding.to_pose(goal.request.pose.pose).xy)
        while fixture.robot.pose.x < goals[-1][0] and not goal.is_cancel_requested:
            velocity.publish(TwistStamped(twist=messages.make_twist_message(Velocity(2.0, 0.0))))
            ticks.append(Future())
            await ticks[-1]
        goal.canceled() if goal.is_cancel_requested else goal.succeed()
        return kind.Result()

    fixture.node.create_timer(0.05, lambda: ticks and ticks.pop().set_result(None))
    options = {"cancel_callback": lambda _: CancelResponse.ACCEPT}
    options["callback_group"] = ReentrantCallbackGroup()
    fixture.server = ActionServer(
        fixture.node, kind, "/sim/navigate_to_pose", drive_blindly, **options
    )
    fixture.wait_until_ready().client.send_instruction("0.5,0 3,0")
    fixture.wait_until(lambda: len(goals) == 3)
    assert goals[:2] == [(0.5, 0), (3, 0)]
    assert math.dist(goals[2], (0.6, 0)) < 0.4  # Refused, it heads back to where it decided.
    assert (fixture.robot.collisions, fixture.robot.pose.x > 1.2) == (0, True)
    assert max(command.forward_m_s for command in fixture.commands) == pytest.approx(0.4)
