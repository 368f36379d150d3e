"""Plans, events and sightings on the node's topics, in its action, and in recordings."""

import math
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node
from std_msgs.msg import Header

from support.scripted_parser import ScriptedParser
from support.scripted_policy import ScriptedPolicy
from vil_nav.errors import ConfigError
from vil_nav.language.task_plan import GoalDescription, StepKind, TaskPlan, TaskStep
from vil_nav.messages import decoding
from vil_nav.messages.status_values import to_status
from vil_nav.navigation.plan_executor import TaskEvent
from vil_nav.navigation.task import STOPPED_BY_INSTRUCTION, NavigationTask
from vil_nav.navigation.task_preparation import PreparedTask
from vil_nav.recording.bag_reader import BagReader
from vil_nav.recording.mcap_writer import McapWriter, get_message_types
from vil_nav.recording.replay import read_robot_config, replay_bag
from vil_nav.ros.interfaces import import_interface
from vil_nav.ros.messages import make_status_message
from vil_nav.ros.node_parameters import NodeParameters, parse_launch_arguments
from vil_nav.ros.visualization_publisher import VisualizationPublisher
from vil_nav.status import NavigationState, Sighting, Status, StatusReason
from vil_sim.ros.navigator_client import open_isolated_client
from vil_sim.ros.vendor_types import build_packages

SIGHTING = Sighting("sofa", 0.75, (2.0, 3.0, 0.5), np.full((4, 6, 3), 7, np.uint8))
ARRIVAL = Status(NavigationState.STOPPED, StatusReason.ARRIVED, "Here.", sighting=SIGHTING)
make_header = partial(Header, frame_id="odom")


def create_inspecting_task():
    """The task is in its second step, and drives to a candidate."""
    turn = TaskStep(StepKind.TURN, "turn left", angle_rad=math.pi / 2)
    search = TaskStep(StepKind.GO_TO, "find the sofa", "sofa", GoalDescription("sofa"))
    task = NavigationTask("turn left and find the sofa", Future())
    task.preparation.set_result(PreparedTask(TaskPlan([turn, search]), {}, None))
    task.add_event(TaskEvent(1, "begin_step", "Step 2 of 2.", (0.0, 0.0)))
    task.add_event(TaskEvent(1, "inspect", "It needs a view.", (0.0, 0.0), (2.0, 1.0), SIGHTING))
    return task


@pytest.mark.parametrize("name", ["max_distance_m", "max_duration_s"])
def test_limits_are_validated_and_reach_the_state_machine(name):
    parameters, _ = parse_launch_arguments({name: "12"})
    assert getattr(parameters.build_navigation_config(), name) == 12
    for value in ("0", "-1", "nan", "inf", "far"):
        with pytest.raises(ConfigError, match=name):
            parse_launch_arguments({name: value})


def test_status_message_carries_the_sighting():
    assert to_status(make_status_message(ARRIVAL)) == ARRIVAL


def test_search_action_is_published_as_the_goal_with_markers_and_an_image():
    with open_isolated_client() as client:
        node, task = Node("vil_nav", context=client.node.context), create_inspecting_task()
        publisher, latest = VisualizationPublisher(node, lambda *_: None), client.latest
        publisher.publish_task(task, make_header)
        client.wait_until(lambda: len(latest) == 4, 30, "all topics arrived")
        goal = decoding.to_pose(latest["goal"].pose)
        assert (*goal.xy, goal.yaw) == pytest.approx((2, 1, math.pi / 2))
        assert latest["waypoints"].poses == []
        assert bytes(latest["sighting"].data) == SIGHTING.image.tobytes()
        markers = {marker.ns: marker for marker in latest["task"].markers}
        assert markers["step"].text == "Step 2 of 2.\nIt needs a view."
        assert markers["sighting"].pose.position.z == 0.5
        assert markers["sighting_label"].text == "sofa (0.75)"
        publisher.publish_task(NavigationTask("turn left", Future()), make_header)
        client.wait_until(lambda: client.message_counts["task"] == 2, 30, "the next task arrived")
        (marker,) = latest["task"].markers
        assert marker.action == marker.DELETEALL
        node.destroy_node()


def test_action_reports_steps_and_sightings_and_succeeds_only_if_the_task_did():
    build_packages([Path(__file__).parents[2] / "ros2_ws/src/vil_nav_interfaces"])
    from vil_nav.ros.action import InstructionAction

    interface = import_interface("vil_nav_interfaces/action/FollowInstruction")
    with open_isolated_client() as client:
        tasks, feedback = [], []
        server = InstructionAction(
            client.node,
            start_task=lambda _: tasks[-1],
            cancel_task=lambda: None,
            get_status=lambda: Status(NavigationState.DRIVING),
            make_header=make_header,
        )
        action_client = ActionClient(client.node, interface, "~/follow_instruction")
        client.wait_until(action_client.server_is_ready, 30, "discovery")

        def run_goal(outcome):
            tasks.append(create_inspecting_task())
            feedback.clear()
            reply = action_client.send_goal_async(interface.Goal(), feedback.append)
            client.wait_until(lambda: reply.done() and feedback, 30, "feedback arrived")
            tasks[-1].set_outcome(outcome)
            server.wake_goals()
            result = reply.result().get_result_async()
            client.wait_until(result.done, 30, "the result arrived")
            return result.result().status == GoalStatus.STATUS_SUCCEEDED, result.result().result

        has_succeeded, result = run_goal(ARRIVAL)
        assert (has_succeeded, result.confidence, result.image.width) == (True, 0.75, 6)
        assert (result.position.header.frame_id, result.position.point.y) == ("odom", 3)
        step = feedback[0].feedback
        assert (step.step_index, step.step_count) == (1, 2)
        assert (step.step_description, step.step_reason) == ("go to the sofa", "It needs a view.")
        for outcome, expected in [
            (Status(NavigationState.STOPPED, StatusReason.COMPLETED), True),
            (Status(NavigationState.STOPPED, StatusReason.POLICY_STOPPED), True),
            (STOPPED_BY_INSTRUCTION, True),
            (Status(NavigationState.STOPPED, StatusReason.DRY_RUN), False),
            (Status(NavigationState.FAILED, StatusReason.NOT_FOUND), False),
            (Status(NavigationState.CANCELLED, StatusReason.CANCELLED), False),
        ]:
            has_succeeded, result = run_goal(outcome)
            assert has_succeeded == expected and math.isnan(result.confidence), outcome


def replay_recording(path, instruction=None):
    """Return the tasks, and each decision's step index and, unless it is a stop, its target."""
    decisions = []

    def add_decision(task, replayed):
        decision = replayed.record.decision
        decisions.append((task.step_index, None if decision.stop else decision.target))

    with closing(BagReader.open(path)) as bag:
        profile, config = read_robot_config(bag, NodeParameters(), "/")
        arguments = (profile, config, instruction, add_decision, ScriptedParser)
        return replay_bag(bag, ScriptedPolicy(), *arguments), decisions


def copy_without_task_topics(source, destination):
    """Write the recording as earlier releases did."""
    types = get_message_types()
    with (
        closing(BagReader.open(source)) as bag,
        closing(McapWriter(destination, bag.metadata)) as writer,
    ):
        topics = [topic for topic in bag.types if not topic.endswith(("/plan", "/events"))]
        for topic, time_s, message in bag.read_messages(topics):
            if topic.endswith("/instruction"):
                message.data = "3,0"
            cdr = bytes(types.serialize_cdr(message, bag.types[topic]))
            writer.write_message(topic, bag.types[topic], int(time_s * 1e9), cdr)


def test_plan_is_logged_recorded_and_replayed_step_by_step(node_fixture, tmp_path, capfd):
    fixture = node_fixture(
        module="support.scripted_parser", record=str(tmp_path / "run"), max_distance_m=1.8
    ).wait_until_ready()
    assert fixture.run_instruction("sing").reason is StatusReason.UNSUPPORTED_INSTRUCTION
    assert not any(command.forward_m_s or command.turn_rad_s for command in fixture.commands)
    assert fixture.run_instruction("0.6,0; left; 0.6,0.6").reason is StatusReason.POLICY_STOPPED
    assert fixture.run_instruction("4,0.6").reason is StatusReason.LIMIT_REACHED
    assert [event.step_index for event in fixture.client.events] == [0, 1, 2, 0]
    fixture.process.terminate()
    fixture.process.wait()
    log = capfd.readouterr().err
    assert "Plan: follow the route, then turn 90 degrees left, then follow the route." in log
    assert "Step 2 of 3: turn 90 degrees left." in log

    (path,) = (tmp_path / "run").iterdir()
    tasks, decisions = replay_recording(path)
    assert decisions == [(0, (0.6, 0)), (0, None), (2, (0.6, 0.6)), (2, None), (0, (4, 0.6))]
    expected_reasons = ["unsupported_instruction", "policy_stopped", "limit_reached"]
    assert [task.outcome.reason for task in tasks] == expected_reasons
    assert [event for task in tasks for _, event in task.events] == fixture.client.events
    _, decisions = replay_recording(path, "left; 1,0; 2,0")
    assert decisions == [(1, (1, 0)), (1, None), (2, (2, 0)), (2, None), (1, (1, 0))]
    copy_without_task_topics(path, tmp_path / "earlier.mcap")
    _, decisions = replay_recording(tmp_path / "earlier.mcap")
    assert decisions == [(0, (3, 0)), (0, None), (0, (3, 0))]
