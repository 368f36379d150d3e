"""The navigator node in a process of its own, over real rclpy, on a scripted policy."""

import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import rclpy.clock
from geometry_msgs.msg import Twist
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from support.node_fixture import TIMEOUT_S
from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.mapping.grid import CellState
from vil_nav.messages import decoding
from vil_nav.ros import messages
from vil_nav.ros.interfaces import import_interface
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.sensors.sensor_buffer import SENSOR_TIMEOUT_S
from vil_nav.status import NavigationState, StatusReason
from vil_sim.hazards import build_block, build_hall
from vil_sim.ros.vendor_types import build_packages


def build_profile_with_velocity_type(stamped):
    profile = NodeParameters(sim=True, robot="generic_360").build_profile()
    base = profile.base.model_copy(update={"velocity_stamped": stamped})
    return profile.model_copy(update={"base": base})


def get_safety_monitor_pid(fixture):
    (pid,) = (
        Path(f"/proc/{fixture.process.pid}/task/{fixture.process.pid}/children").read_text().split()
    )
    return int(pid)


def test_a_ring_robot_follows_a_repeated_instruction_once(node_fixture):
    scene = build_hall(build_block((1.1, 1.4), (-0.3, 0.3), (0, 0.15)))
    fixture = node_fixture(scene, robot="generic", camera_height=1, start_area_clear=True)
    client = fixture.client
    client.wait_until_ready(TIMEOUT_S)
    assert fixture.commands == []
    client.node.create_timer(1.0, lambda: client.send_instruction("2.2,0"))
    fixture.wait_for(StatusReason.POLICY_STOPPED)
    status_count = len(client.statuses)
    fixture.spin_for(2.5)
    assert len(client.statuses) == status_count
    assert math.dist(fixture.robot.pose.xy, (2.2, 0)) < 0.25
    assert (fixture.robot.collisions, fixture.commands[-1]) == (0, ZERO_VELOCITY)
    assert client.latest["goal"].header.frame_id == "odom"
    assert len(client.latest["graph"].markers[0].points) == 2
    grid = messages.to_grid(client.latest["obstacles"])
    assert client.latest["obstacles"].data.count(100) > 100
    assert grid.cells[grid.to_indices((2.2, 0))] == CellState.FLOOR


def test_cancel_stops_a_base_of_the_other_velocity_type_and_the_next_instruction_is_taken(
    node_fixture,
):
    fixture = node_fixture(simulated_profile=build_profile_with_velocity_type(stamped=True))
    cancel = fixture.client.node.create_client(Trigger, "/vil_nav/cancel")
    fixture.start_driving()
    fixture.wait_until(cancel.service_is_ready)
    reply = cancel.call_async(Trigger.Request())
    fixture.wait_until(lambda: reply.done() and fixture.commands[-1] == ZERO_VELOCITY)
    assert reply.result().success
    fixture.wait_for(StatusReason.CANCELLED)
    assert fixture.client.run_instruction("", TIMEOUT_S).reason is StatusReason.BAD_INSTRUCTION
    assert fixture.client.run_instruction("0.8,0", TIMEOUT_S).reason is StatusReason.POLICY_STOPPED


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_last_command_before_a_signal_ends_the_node_is_zero(node_fixture, number):
    fixture = node_fixture()
    fixture.start_driving()
    fixture.client.navigator = None
    fixture.process.send_signal(number)
    fixture.wait_until(lambda: fixture.process.poll() is not None)
    assert (fixture.process.returncode, fixture.commands[-1]) == (0, ZERO_VELOCITY)


def test_the_safety_monitor_alone_publishes_and_stops_the_base_if_the_navigator_hangs_or_dies(
    node_fixture,
):
    fixture = node_fixture().start_driving()
    (publisher,) = fixture.node.get_publishers_info_by_topic("/sim/cmd_vel")
    assert publisher.node_name == "vil_nav_guard"
    fixture.process.send_signal(signal.SIGSTOP)
    fixture.wait_until(lambda: fixture.commands[-1] == ZERO_VELOCITY)
    fixture.process.send_signal(signal.SIGCONT)
    fixture.wait_until(lambda: fixture.commands[-1].forward_m_s > 0.2)
    fixture.client.navigator = None
    fixture.process.kill()
    fixture.wait_until(lambda: not fixture.node.count_publishers("/sim/cmd_vel"))
    assert fixture.commands[-1] == ZERO_VELOCITY


def test_the_navigator_stops_the_base_and_exits_when_the_safety_monitor_dies(node_fixture):
    fixture = node_fixture().start_driving()
    fixture.client.navigator = None
    os.kill(get_safety_monitor_pid(fixture), signal.SIGKILL)
    fixture.wait_until(lambda: fixture.process.poll() is not None)
    assert (fixture.process.returncode, fixture.commands[-1]) == (1, ZERO_VELOCITY)


def test_silent_and_undecodable_topics_halt_the_robot_by_name(node_fixture):
    fixture = node_fixture(sensor_timeout_s=SENSOR_TIMEOUT_S)
    fixture.start_driving()
    fixture.topics.close()
    fixture.wait_until(lambda: fixture.commands[-1] == ZERO_VELOCITY)
    fixture.wait_until(lambda: "/sim/odom" in fixture.client.status.message)
    message = messages.make_image_message(np.zeros((4, 8, 3), np.uint8), Header())
    message.encoding = "bayer_rggb8"
    publisher = fixture.client.node.create_publisher(Image, "/sim/panorama/color/image_raw", 1)
    fixture.client.node.create_timer(0.1, lambda: publisher.publish(message))
    status = fixture.wait_for(StatusReason.BAD_DATA)
    assert "/sim/panorama/color/image_raw: The colour encoding 'bayer_rggb8'" in status.message


def test_it_follows_a_simulated_clock(node_fixture):
    fixture, started_s = node_fixture(use_sim_time=True), time.monotonic()
    clock = fixture.node.create_publisher(Clock, "/clock", 1)

    def tell_time():
        clock.publish(Clock(clock=Time(seconds=time.monotonic() - started_s).to_msg()))

    steady = rclpy.clock.Clock(clock_type=rclpy.clock.ClockType.STEADY_TIME)
    fixture.node.create_timer(0.01, tell_time, clock=steady)
    fixture.node.set_parameters([Parameter("use_sim_time", value=True)])
    fixture.topics.timer.reset()
    fixture.start_driving()
    assert fixture.client.latest["goal"].header.stamp.sec < 1000


def test_a_base_that_does_not_listen_is_named(node_fixture):
    fixture = node_fixture().wait_until_ready()
    for subscription in list(fixture.client.node.subscriptions):
        if subscription.topic_name == "/sim/cmd_vel":
            fixture.client.node.destroy_subscription(subscription)
    fixture.wait_until(lambda: "TwistStamped on /sim/cmd_vel" in fixture.client.status.message)
    assert fixture.client.status.state is NavigationState.WAITING


def test_a_dry_run_publishes_a_goal_and_no_velocity(node_fixture):
    fixture = node_fixture(dry_run=True)
    fixture.client.node.create_subscription(Twist, "/sim/cmd_vel", fixture.commands.append, 1)
    fixture.client.wait_until_ready(TIMEOUT_S)
    assert fixture.client.run_instruction("2,1", TIMEOUT_S).reason is StatusReason.DRY_RUN
    fixture.wait_until(lambda: "goal" in fixture.client.latest)
    assert decoding.to_pose(fixture.client.latest["goal"].pose).xy == (2, 1)
    assert (fixture.client.node.count_publishers("/sim/cmd_vel"), fixture.commands) == (0, [])


def test_the_action_gives_feedback_a_result_and_a_cancel(node_fixture):
    build_packages([Path(__file__).parents[2] / "ros2_ws/src/vil_nav_interfaces"])
    kind = import_interface("vil_nav_interfaces/action/FollowInstruction")
    fixture, feedback = node_fixture(), []
    client = ActionClient(fixture.client.node, kind, "/vil_nav/follow_instruction")
    fixture.client.wait_until_ready(TIMEOUT_S)
    fixture.wait_until(client.server_is_ready)

    finished = fixture.wait_for_result

    def send_goal(text):
        goal = kind.Goal(instruction=text)
        return finished(client.send_goal_async(goal, lambda m: feedback.append(m.feedback)))

    def get_result_reason(goal):
        return finished(goal.get_result_async()).result.reason

    assert get_result_reason(send_goal("0.5,0 1,0")) == "policy_stopped"
    assert math.isnan(feedback[0].progress)
    assert {each.progress for each in feedback if each.state == "driving"} == {0, 0.5}
    first, second = send_goal("4,0"), send_goal("4,1")
    assert get_result_reason(first) == "replaced"
    second.cancel_goal_async()
    assert get_result_reason(second) == "cancelled"
    assert get_result_reason(send_goal("")) == "bad_instruction"
    last = send_goal("4,0").get_result_async()
    fixture.spin_for(0.5)
    fixture.client.navigator = None
    fixture.process.terminate()
    assert finished(last).result.reason == "cancelled"


@pytest.mark.parametrize(
    ("parameter", "words"),
    [
        ("camera_height:=80", "from 0.1 to 2.5"),
        ("camera_heigth:=0.8", "Did you mean camera_height?"),
        ("model:=no_such_bundle", "no_such_bundle"),
    ],
)
def test_a_bad_parameter_is_one_message_and_a_failed_start(parameter, words):
    command = [sys.executable, "-m", "vil_nav.ros.navigator", "--ros-args", "-p", parameter]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert ended.returncode == 1
    assert words in ended.stderr
    assert "Traceback" not in ended.stderr
