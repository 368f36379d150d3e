"""Stop words, latched run-stops and rival navigators, on the node over real rclpy."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist
from rclpy.action import ActionClient
from std_msgs.msg import Bool

from support.node_fixture import MAX_SENSOR_TIMEOUT_S, TIMEOUT_S
from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.ros.interfaces import import_interface
from vil_nav.ros.messages import LATCHED
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.sensors.sensor_buffer import SENSOR_TIMEOUT_S
from vil_nav.status import NavigationState, StatusReason
from vil_sim.ros.vendor_types import build_packages


def assert_stays_still(fixture, duration_s):
    fixture.wait_until(lambda: fixture.commands[-1] == ZERO_VELOCITY)
    command_count = len(fixture.commands)
    fixture.spin_for(duration_s)
    assert set(fixture.commands[command_count:]) <= {ZERO_VELOCITY}


def test_stop_cancels_and_a_repeating_instruction_does_not_restart_the_robot(node_fixture):
    fixture = node_fixture().wait_until_ready()
    client = fixture.client
    assert fixture.run_instruction("stop").reason is StatusReason.CANCELLED
    assert fixture.run_instruction("Wait!").reason is StatusReason.CANCELLED
    assert fixture.commands == []
    # A stop that the repeat filter has just seen still counts.
    for text in ("stop", "3,0", "stop"):
        client.send_instruction(text)
    fixture.wait_until(
        lambda: NavigationState.DECIDING in {status.state for status in client.statuses}
    )
    fixture.wait_for(StatusReason.CANCELLED)
    fixture.node.create_timer(0.3, lambda: client.send_instruction("4,0"))
    fixture.wait_until(lambda: fixture.robot.pose.x > 0.1)
    assert fixture.run_instruction("do not move").reason is StatusReason.CANCELLED
    assert_stays_still(fixture, 3.5)
    assert client.status.reason is StatusReason.CANCELLED
    assert StatusReason.REPLACED not in {status.reason for status in client.statuses}


def test_any_new_instruction_first_stops_the_base(node_fixture):
    fixture = node_fixture().wait_until_ready()
    for text in ("4,0", "4,0.1", "no route", "4,0.2"):
        command_count = len(fixture.commands)
        is_moving = bool(fixture.commands) and fixture.commands[-1] != ZERO_VELOCITY
        fixture.client.send_instruction(text)
        if is_moving:
            fixture.wait_until(
                lambda count=command_count: ZERO_VELOCITY in fixture.commands[count:]
            )
            assert fixture.robot.pose.x < 3
        if text != "no route":
            fixture.wait_until(lambda: fixture.commands and fixture.commands[-1].forward_m_s > 0.1)
    assert StatusReason.REPLACED in {status.reason for status in fixture.client.statuses}


def test_action_reports_a_stop_as_cancelled(node_fixture):
    build_packages([Path(__file__).parents[2] / "ros2_ws/src/vil_nav_interfaces"])
    action = import_interface("vil_nav_interfaces/action/FollowInstruction")
    fixture = node_fixture().wait_until_ready()
    client = ActionClient(fixture.node, action, "/vil_nav/follow_instruction")
    fixture.wait_until(client.server_is_ready)
    route = fixture.wait_for_result(client.send_goal_async(action.Goal(instruction="4,0")))
    fixture.wait_until(lambda: fixture.robot.pose.x > 0.1)
    stop = fixture.wait_for_result(client.send_goal_async(action.Goal(instruction="Stop!")))
    results = [fixture.wait_for_result(goal.get_result_async()) for goal in (route, stop)]
    status = import_interface("action_msgs/msg/GoalStatus")
    assert [each.result.reason for each in results] == ["cancelled", "cancelled"]
    assert [each.status for each in results] == [status.STATUS_ABORTED, status.STATUS_SUCCEEDED]
    assert_stays_still(fixture, 0.5)


def test_run_stop_latched_before_the_start_or_by_a_later_publisher_holds_the_robot(
    node_fixture, tmp_path
):
    (path := tmp_path / "robot.yaml").write_text(
        "extends: generic_360\ndriver: {run_stop_topic: run_stop}\n"
    )
    fixture = node_fixture(robot=str(path))
    client, topic = fixture.client, "/sim/run_stop"
    # The simulated driver streams `false` on the same topic, which must not release the latch.
    button = fixture.node.create_publisher(Bool, topic, LATCHED)
    button.publish(Bool(data=True))
    fixture.wait_until(lambda: fixture.node.count_subscribers("/vil_nav/instruction"))
    fixture.wait_for(StatusReason.RUN_STOP)
    fixture.spin_for(0.5)
    assert fixture.run_instruction("4,0").reason is StatusReason.RUN_STOP
    assert fixture.commands == []
    button.publish(Bool(data=False))
    fixture.spin_for(0.5)
    fixture.node.destroy_publisher(button)
    fixture.spin_for(1)
    client.send_instruction("4,0.1")
    fixture.wait_until(lambda: fixture.robot.pose.x > 0.1)
    fixture.node.create_publisher(Bool, topic, LATCHED).publish(Bool(data=True))
    assert fixture.wait_for(StatusReason.RUN_STOP).state is NavigationState.CANCELLED
    assert_stays_still(fixture, 0.5)


def start_navigator(stack, log_path, *ros_arguments):
    """With absolute topics, so that it drives the same base from any namespace."""
    profile_path = log_path.with_suffix(".yaml")
    profile_path.write_text(
        NodeParameters(sim=True, robot="generic_360").build_profile().model_dump_json()
    )
    command = [sys.executable, "-m", "support.scripted_policy", "--ros-args", *ros_arguments]
    command += ["-p", f"sensor_timeout_s:={MAX_SENSOR_TIMEOUT_S}"]
    with log_path.open("w") as log:
        process = subprocess.Popen([*command, "-p", f"robot:={profile_path}"], stderr=log)
    stack.enter_context(process)
    stack.callback(process.terminate)
    return process


def test_second_navigator_refuses_and_names_the_first_until_that_is_gone(node_fixture, tmp_path):
    fixture = node_fixture().wait_until_ready()
    fixture.node.create_publisher(Twist, "/sim/cmd_vel", 1)  # A gamepad.
    log_path = tmp_path / "second.log"
    with ExitStack() as stack:
        for arguments in ((), ("-r", "__node:=other", "-r", "__ns:=/elsewhere")):
            second = start_navigator(stack, log_path, *arguments)
            fixture.wait_until(lambda process=second: process.poll() is not None)
            assert second.returncode == 1
            assert f"/vil_nav (pid {fixture.process.pid} on " in log_path.read_text()
            assert "Traceback" not in log_path.read_text()
        fixture.start_driving().client.navigator = None
        fixture.process.terminate()
        fixture.wait_until(lambda: fixture.process.poll() is not None)
        start_navigator(stack, log_path)
        assert (
            fixture.wait_until_ready().run_instruction("0.6,0").reason
            is StatusReason.POLICY_STOPPED
        )


def test_exactly_one_of_two_simultaneous_navigators_keeps_the_base(node_fixture, tmp_path):
    fixture = node_fixture()
    fixture.client.navigator = None
    with ExitStack() as stack:
        rivals = [fixture.process, start_navigator(stack, tmp_path / "rival.log")]
        fixture.wait_until(lambda: any(each.poll() is not None for each in rivals))
        fixture.start_driving()
        assert {each.poll() for each in rivals} == {1, None}


@pytest.mark.parametrize("process_name", ["control loop", "guard process"])
def test_starved_process_is_reported_as_cpu_overload(node_fixture, process_name):
    fixture = node_fixture(sensor_timeout_s=SENSOR_TIMEOUT_S).start_driving()
    pid = fixture.process.pid
    if process_name == "guard process":
        pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
    else:
        fixture.topics.muted = {"/sim/odom"}  # Its driver is starved too.
    os.kill(pid, signal.SIGSTOP)
    try:
        fixture.spin_for(1.5)
    finally:
        os.kill(pid, signal.SIGCONT)
    expected = f"The CPU is overloaded: the {process_name}"
    fixture.client.wait_until(
        lambda: any(expected in status.message for status in fixture.client.statuses),
        TIMEOUT_S,
        "the overload was named",
    )
    assert not any("wheels" in status.remedy for status in fixture.client.statuses)
