"""QoS matching, full-size images and Discovery Server clients, over real rclpy."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Header, Int32, String

from support.node_fixture import TIMEOUT_S
from vil_nav.messages.dispatcher import MessageDispatcher
from vil_nav.navigation.interlocks import Interlocks
from vil_nav.perception.cameras import Pinhole
from vil_nav.ros.messages import LATCHED, make_image_message, make_info_message
from vil_nav.ros.middleware import enable_graph_discovery
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.ros.sensor_subscriber import SensorSubscriber
from vil_nav.ros.subscriptions import MatchedSubscription, QosVariant, SubscriptionOptions
from vil_nav.sensors.sensor_buffer import SensorBuffer
from vil_sim.ros.navigator_client import open_isolated_client

QOS_KINDS = [QosVariant(*flags) for flags in ((False, False), (True, False), (True, True))]


@pytest.mark.parametrize("is_subscriber_first", [False, True])
@pytest.mark.parametrize("kinds", [*([kind] for kind in QOS_KINDS), QOS_KINDS], ids=str)
def test_every_publisher_is_heard_and_a_latched_one_publishes_only_once(kinds, is_subscriber_first):
    received, subscriptions = set(), []
    with open_isolated_client() as client:

        def subscribe():
            options = SubscriptionOptions(depth=20)
            subscriptions.append(
                MatchedSubscription(
                    client.node, Int32, "/value", lambda m, _: received.add(m.data), options
                )
            )

        if is_subscriber_first:
            subscribe()
        publishers = [client.node.create_publisher(Int32, "/value", k.to_profile(1)) for k in kinds]
        for index, publisher in enumerate(publishers):
            publisher.publish(Int32(data=index))
        if not is_subscriber_first:
            subscribe()

        def refresh_and_republish():
            subscriptions[0].match_publishers()
            for index, kind in enumerate(kinds):
                if not kind.is_latched:
                    publishers[index].publish(Int32(data=index))

        client.node.create_timer(0.05, refresh_and_republish)
        client.wait_until(lambda: len(received) == len(kinds), TIMEOUT_S, "all were heard")
    assert received == set(range(len(kinds)))


def link_sensors(node, robot):
    profile = NodeParameters(robot=robot).build_profile()
    sensor_buffer, interlocks = SensorBuffer(profile), Interlocks(profile.driver)
    return (
        sensor_buffer,
        interlocks,
        SensorSubscriber(
            node, MessageDispatcher(profile, sensor_buffer, interlocks), lambda *_: None
        ),
    )


def test_state_and_calibration_that_were_published_once_arrive():
    with open_isolated_client() as client:
        node, prefix = client.node, "/camera/aligned_depth_to_color"
        for topic, message in {
            "/is_homed": Bool(data=True),
            "/mode": String(data="navigation"),
            f"{prefix}/camera_info": make_info_message(Pinhole.from_hfov(8, 6, 1.0), Header()),
        }.items():
            node.create_publisher(type(message), topic, LATCHED).publish(message)
        images = node.create_publisher(Image, f"{prefix}/image_raw", 1)
        sensor_buffer, interlocks, sensors = link_sensors(node, "stretch")

        def publish_depth():
            sensors.refresh_subscriptions()
            header = Header(stamp=node.get_clock().now().to_msg())
            images.publish(make_image_message(np.ones((6, 8), np.uint16), header))

        node.create_timer(0.1, publish_depth)
        client.wait_until(
            lambda: sensor_buffer.depth[0].images and not interlocks.get_fault(is_task_active=True),
            TIMEOUT_S,
            "the latched messages arrived",
        )
    assert sensor_buffer.list_faults() == []


def test_run_stop_is_pending_until_its_state_arrives():
    with open_isolated_client() as client:
        qos = QosVariant(is_reliable=False, is_latched=True).to_profile(1)
        button = client.node.create_publisher(Bool, "/is_runstopped", qos)
        *_, sensors = link_sensors(client.node, "stretch")
        assert "/is_runstopped" in sensors.check_stop_topics().cause
        client.wait_until(
            lambda: "best effort" in sensors.check_stop_topics().cause, TIMEOUT_S, "it was named"
        )
        client.node.create_timer(0.05, lambda: button.publish(Bool(data=False)))
        client.wait_until(lambda: not sensors.check_stop_topics(), TIMEOUT_S, "it was released")


@pytest.mark.parametrize(
    ("robot", "colour_size", "depth_size", "rate_hz"),
    [
        ("stretch", (1280, 720), (1280, 720), 15),
        ("locobot", (640, 480), (640, 480), 30),
        ("turtlebot4", (250, 250), (1280, 720), 30),
    ],
)
def test_robot_drives_on_images_of_its_drivers_size_and_rate(
    node_fixture, robot, colour_size, depth_size, rate_hz
):
    fixture = node_fixture(robot=robot, start_area_clear=True, has_full_size_images=True)
    fixture.start_driving()
    rig, topics, sizes = fixture.robot.profile.rig, fixture.topics, {}
    assert topics.image_rate_hz == pytest.approx(rate_hz)
    for topic in (rig.colour_topic, rig.depth_topic):
        endpoints = fixture.node.get_subscriptions_info_by_topic(topic)
        assert {each.qos_profile.reliability for each in endpoints} == {ReliabilityPolicy.RELIABLE}
        fixture.node.create_subscription(
            Image, topic, lambda m, key=topic: sizes.update({key: (m.width, m.height)}), 1
        )
    fixture.wait_until(lambda: len(sizes) == 2)
    assert sizes == {rig.colour_topic: colour_size, rig.depth_topic: depth_size}
    assert fixture.robot.collisions == 0


def test_client_profile_is_replaced_by_a_super_client_copy(tmp_path, monkeypatch):
    original = "<discoveryProtocol> CLIENT </discoveryProtocol>"
    (path := tmp_path / "profile.xml").write_text(original)
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(path))
    enable_graph_discovery()
    copy = Path(os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"])
    assert copy.read_text() == original.replace("CLIENT", "SUPER_CLIENT")
    assert path.read_text() == original


def start_process(stack, command, environment, **options):
    process = stack.enter_context(subprocess.Popen(command, env=environment, text=True, **options))
    stack.callback(process.terminate)
    return process


@pytest.mark.real_time
def test_discovery_server_client_finds_the_robot_and_its_base(tmp_path):
    server = Path(sys.executable).with_name("fast-discovery-server")
    if not server.exists():
        pytest.skip("fast-discovery-server is not installed beside this Python")
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    environment = os.environ | {
        "ROS_DISCOVERY_SERVER": f"127.0.0.1:{port}",
        "ROS_SUPER_CLIENT": "false",
    }
    # The simulator's topics lie under /sim, where `robot:=auto` looks from that namespace.
    simulator = [sys.executable, "-m", "vil_sim.ros.node", "--ros-args", "-p", "robot:=generic_360"]
    navigator = [sys.executable, "-m", "vil_nav.ros.navigator", "--ros-args", "-r", "__ns:=/sim"]
    doctor = [sys.executable, "-m", "vil_nav.cli", "doctor", "--namespace", "sim", "--json"]
    with ExitStack() as stack:
        start_process(stack, [server, "-i", "0", "-l", "127.0.0.1", "-p", port], os.environ)
        start_process(stack, simulator, environment)
        with (log_path := tmp_path / "navigator.log").open("w") as log:
            start_process(
                stack, [*navigator, "-p", "sensor_timeout_s:=2.0"], environment, stderr=log
            )
        with open_isolated_client() as client:
            client.wait_until(lambda: "idle" in log_path.read_text(), TIMEOUT_S, "it was ready")
        report = subprocess.run(
            [*doctor, "--seconds", "1"], env=environment, capture_output=True, timeout=TIMEOUT_S
        )
    findings = {each["check"]: each for each in json.loads(report.stdout)["findings"]}
    assert findings["robot"]["message"] == "generic_360"
    assert findings["base"]["level"] == "ok"
    assert "/sim/vil_nav" in findings["base owner"]["message"]
