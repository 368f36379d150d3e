"""doctor, live calibration, recording and replay, on a simulated robot over real rclpy."""

import json
import math
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from copy import deepcopy

import cv2
import pytest
from mcap.reader import make_reader
from rosbags.rosbag2 import Writer

from support.node_fixture import without_full_size_images
from vil_nav.errors import ConfigError
from vil_nav.messages import decoding
from vil_nav.perception.frames import ORIGIN
from vil_nav.recording.bag_reader import BagReader
from vil_nav.recording.mcap_writer import McapWriter, get_message_types
from vil_nav.ros.diagnostic_checks import check_cpu
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.ros.recorder import register_vendor_types
from vil_sim.hazards import build_hall
from vil_sim.ros.navigator_client import open_isolated_client
from vil_sim.ros.robot_topics import RobotTopics
from vil_sim.worlds.simulated_robot import SimulatedRobot


def run_while_spinning(client, *arguments):
    """Run a command while the simulated robot goes on."""
    line = [sys.executable, "-m", "vil_nav.cli", *arguments, "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        client.wait_until(lambda: process.poll() is not None, 120, "the command ended")
        return json.load(process.stdout)


@pytest.mark.real_time
def test_doctor_and_calibrate_on_live_topics():
    profile = NodeParameters(robot="turtlebot4").build_profile("/r1").with_camera(0.35, -4)
    with open_isolated_client() as client:
        topics = RobotTopics(client.node, SimulatedRobot(build_hall(), profile, ORIGIN))
        fit = run_while_spinning(client, "calibrate", "--namespace", "r1")
        assert (fit["height"], fit["tilt"]) == (
            pytest.approx(0.35, abs=0.02),
            pytest.approx(-4, abs=1),
        )
        topics.muted, topics.driver.is_run_stopped = {"/r1/scan"}, True
        report = run_while_spinning(client, "doctor", "--namespace", "r1", "--seconds", "2")
    findings = {finding["check"]: finding for finding in report["findings"]}
    assert findings["robot"]["message"] == "turtlebot4"
    assert findings["language and semantic models"]["level"] == "ok"
    assert "best effort" in findings["/r1/odom"]["message"]
    assert "TwistStamped" in findings["base"]["message"]
    assert "0.24 m" in findings["floor"]["message"] and "0.35 m" in findings["floor"]["message"]
    assert "start_area_clear" in findings["blind radius"]["remedy"]
    assert (findings["laser"]["level"], findings["driver"]["level"]) == ("warning", "error")
    assert all("remedy" in each for each in findings.values() if each["level"] != "ok")
    assert report["success"] is False


@contextmanager
def run_turtlebot(tilt_deg=0.0, roll_deg=0.0):
    profile = without_full_size_images(NodeParameters(robot="turtlebot4").build_profile())
    rig = profile.rig.model_copy(update={"tilt_deg": tilt_deg, "roll_deg": roll_deg})
    robot = SimulatedRobot(build_hall(), profile.model_copy(update={"rig": rig}), ORIGIN)
    with open_isolated_client() as client:
        yield client, RobotTopics(client.node, robot)


def run_doctor(client, *arguments):
    """With a sensor timeout that a loaded machine meets."""
    options = ("--robot", "turtlebot4", "--seconds", "1", "--sensor-timeout-s", "2")
    report = run_while_spinning(client, "doctor", *options, *arguments)
    errors = {each["check"]: each for each in report["findings"] if each["level"] == "error"}
    assert report["success"] == (not errors)
    return errors


@pytest.mark.real_time
@pytest.mark.parametrize(
    ("pose", "expected"),
    [
        ({"tilt_deg": -15}, r"tilted -1[45]\."),
        ({"tilt_deg": 25}, "under the floor"),
        ({"roll_deg": 10}, "rolled"),
    ],
)
def test_doctor_fails_a_camera_pose_that_the_node_would_refuse(pose, expected):
    with run_turtlebot(**pose) as (client, _):
        assert re.search(expected, run_doctor(client)["floor"]["message"])


@pytest.mark.real_time
def test_doctor_passes_a_tilt_that_the_node_would_fit():
    with run_turtlebot(tilt_deg=-7) as (client, _):
        assert run_doctor(client, "--camera-tilt", "auto") == {}


@pytest.mark.real_time
@pytest.mark.parametrize(
    ("topic", "offset_s", "check", "expected"),
    [
        ("/odom", 5, "/odom", r"Clock skew: its stamps are [45]\.\d+ s ahead"),
        ("/odom", -5, "/odom", r"Clock skew .* 5\.\d+ s behind"),
        ("/oakd/rgb/preview/image_raw", -1, "stamps", r"Clock skew: .* no colour image has depth"),
    ],
)
def test_doctor_names_clock_skew(topic, offset_s, check, expected):
    with run_turtlebot() as (client, topics):
        publish = topics._publish_message

        def publish_skewed(name, message):
            if name == topic:
                message.header = deepcopy(message.header)
                message.header.stamp.sec += offset_s
            publish(name, message)

        topics._publish_message = publish_skewed
        assert re.search(expected, run_doctor(client)[check]["message"])


def test_doctor_names_an_overloaded_cpu():
    assert check_cpu(0.9).level == "ok"
    assert check_cpu(0.2).message == "The CPU is overloaded. A busy thread gets 20% of a core."


def test_a_recording_outlives_a_kill_and_replays_as_does_a_users_bag(
    node_fixture, command, tmp_path
):
    fixture = node_fixture(
        robot="turtlebot4", start_area_clear=True, record=str(tmp_path / "run")
    ).wait_until_ready()
    fixture.client.send_instruction("0.8,0 4,0")
    fixture.wait_until(lambda: fixture.robot.pose.x > 1.1)
    place = decoding.to_pose(fixture.client.latest["place"].pose)
    fixture.process.kill()
    fixture.process.wait()
    (file,) = (tmp_path / "run").iterdir()
    with file.open("rb") as stream:
        schemas = {schema.name for schema, *_ in make_reader(stream).iter_messages()}
    assert {"sensor_msgs/msg/Image", "nav_msgs/msg/OccupancyGrid"} < schemas

    text = ["--instruction", "Go to the sofa."]
    replayed = command("replay", file, *text, "--out", tmp_path / "own")
    first, second = replayed["decisions"]
    assert math.dist((second["place"]["x"], second["place"]["y"]), place.xy) < 0.01
    assert min(first["share_seen"], second["share_seen"]) > 0.95
    assert cv2.imread(second["picture"]).std() > 20

    register_vendor_types()
    recorded = BagReader.open(file)
    assert "/sim/hazard_detection" in recorded.types
    with Writer(tmp_path / "bag", version=8) as writer:
        kept = {t: kind for t, kind in recorded.types.items() if t.startswith("/sim/")}
        types = get_message_types()
        ids = {t: writer.add_connection(t[4:], kind, typestore=types) for t, kind in kept.items()}
        for topic, time_s, message in recorded.read_messages(kept):
            writer.write(ids[topic], int(time_s * 1e9), types.serialize_cdr(message, kept[topic]))
    assert "--instruction" in command("replay", tmp_path / "bag", "--out", tmp_path / "no")["error"]
    assert command("replay", tmp_path / "bag", *text, "--out", tmp_path / "users")["decisions"]


def test_a_file_that_is_cut_anywhere_gives_what_came_before(tmp_path):
    path, kind = tmp_path / "run.mcap", "std_msgs/msg/String"
    types = get_message_types()
    with closing(McapWriter(path, {})) as file:
        for number in range(5):
            cdr = types.serialize_cdr(types.types[kind](str(number)), kind)
            file.write_message("/text", kind, number, bytes(cdr))
            file.flush()
    whole, counts = path.read_bytes(), []
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        try:
            texts = [message.data for *_, message in BagReader.open(path).read_messages(["/text"])]
        except ConfigError:
            texts = []
        assert texts == list("01234"[: len(texts)])
        counts.append(len(texts))
    assert counts == sorted(counts) and set(counts) == set(range(6))
