"""Bumper, cliff and wheel-drop messages, in the vendors' types over real rclpy."""

import math
from contextlib import closing
from types import SimpleNamespace

import pytest
from rclpy.serialization import serialize_message
from std_msgs.msg import Header

from support.node_fixture import TIMEOUT_S
from vil_nav.messages import vendor_messages as vendor
from vil_nav.messages.contact_sensors import ContactSensors
from vil_nav.messages.dispatcher import MessageDispatcher
from vil_nav.navigation.interlocks import Interlocks
from vil_nav.perception.contact import Contact
from vil_nav.recording.mcap_writer import McapWriter, get_message_types
from vil_nav.robots.registry import load_profile
from vil_nav.ros.interfaces import import_interface
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.ros.recorder import register_vendor_types
from vil_nav.ros.sensor_subscriber import SensorSubscriber
from vil_nav.sensors.sensor_buffer import SensorBuffer
from vil_nav.status import StatusReason
from vil_sim.ros.contact_publisher import ContactPublisher
from vil_sim.ros.navigator_client import open_isolated_client
from vil_sim.ros.vendor_types import build_packages


@pytest.fixture(autouse=True, scope="module")
def _build_vendor_types():
    build_packages(["irobot_create_msgs", "kobuki_ros_interfaces", "interbotix_xs_msgs"])


def create_receiver(profile):
    sensor_buffer, interlocks = SensorBuffer(profile), Interlocks(profile.driver)
    dispatcher = MessageDispatcher(
        profile, sensor_buffer, interlocks, ContactSensors(sensor_buffer, interlocks)
    )
    return SimpleNamespace(
        sensor_buffer=sensor_buffer, interlocks=interlocks, dispatcher=dispatcher
    )


def create_hazards(*hazards):
    detection = import_interface("irobot_create_msgs/msg/HazardDetection")
    detections = [
        detection(header=Header(frame_id=frame_id), type=getattr(detection, name))
        for name, frame_id in hazards
    ]
    return import_interface(vendor.HAZARD_VECTOR)(detections=detections)


def pop_contacts_deg(sensor_buffer):
    return {
        (contact.sensor, round(math.degrees(contact.bearing_rad)))
        for contact in sensor_buffer.pop_contacts()
    }


@pytest.mark.parametrize(
    ("hazard", "expected"),
    [
        (("BUMP", "bump_left"), {("bumper", 72)}),
        (("BUMP", "robot1/bump_front_right"), {("bumper", -36)}),
        (("BUMP", "another_frame"), {("bumper", 0)}),
        (("CLIFF", "cliff_side_right"), {("cliff", -68)}),
        (("STALL", "base_link"), {("bumper", 0)}),
        (("BACKUP_LIMIT", "base_link"), set()),
        (("OBJECT_PROXIMITY", "ir_intensity_left"), set()),
    ],
)
def test_create3_hazard_becomes_a_contact(hazard, expected):
    receiver = create_receiver(load_profile("turtlebot4"))
    receiver.dispatcher.handle_message("hazard_detection", create_hazards(hazard))
    assert pop_contacts_deg(receiver.sensor_buffer) == expected
    assert (receiver.interlocks.pop_takeover(), receiver.sensor_buffer.list_faults()) == (None, [])


def test_unknown_hazard_sets_a_fault():
    receiver, message = create_receiver(load_profile("turtlebot4")), create_hazards(("BUMP", ""))
    message.detections[0].type = 42
    receiver.dispatcher.handle_message("hazard_detection", message)
    assert "unknown type 42" in receiver.sensor_buffer.list_faults()[0].cause


def test_wheel_drop_lasts_until_every_wheel_is_released():
    receiver = create_receiver(load_profile("locobot"))
    receiver.dispatcher.handle_message(
        "mobile_base/hazard_detection", create_hazards(("WHEEL_DROP", "left"))
    )
    assert receiver.interlocks.pop_takeover().reason is StatusReason.WHEEL_DROP
    receiver.dispatcher.handle_message("mobile_base/hazard_detection", create_hazards())
    for wheel, state, is_held in ((0, 1, True), (1, 1, True), (0, 0, True), (1, 0, False)):
        event = import_interface(vendor.WHEEL_DROP_EVENT)(wheel=wheel, state=state)
        receiver.dispatcher.handle_message("locobot/events/wheel_drop", event)
        assert bool(receiver.interlocks.get_fault(is_task_active=True)) is is_held


def test_kobuki_contact_lasts_until_its_release():
    receiver, event = (
        create_receiver(load_profile("locobot")),
        import_interface(vendor.BUMPER_EVENT),
    )
    odometry = import_interface("nav_msgs/msg/Odometry")()
    for state, expected in ((1, {("bumper", 60)}), (0, set())):
        receiver.dispatcher.handle_message("locobot/events/bumper", event(bumper=0, state=state))
        assert pop_contacts_deg(receiver.sensor_buffer) == expected
        receiver.dispatcher.handle_message("locobot/odom", odometry)
        assert pop_contacts_deg(receiver.sensor_buffer) == expected


@pytest.mark.parametrize(
    ("driver_keys", "expected"),
    [
        ({}, {("bumper", 72), ("cliff", -16)}),
        ({"hazard_topic": None}, {("bumper", 60), ("cliff", 0)}),
    ],
    ids=["create3", "kobuki"],
)
def test_simulated_contacts_reach_the_sensor_buffer(driver_keys, expected):
    profile = NodeParameters(robot="locobot").build_profile()
    profile = profile.model_copy(update={"driver": profile.driver.model_copy(update=driver_keys)})
    receiver, received = create_receiver(profile), set()
    contacts = [Contact("bumper", 1.2), Contact("cliff", -0.2)]
    with open_isolated_client() as client:
        publisher = ContactPublisher(client.node, profile)
        SensorSubscriber(client.node, receiver.dispatcher, lambda *_: None)

        def has_received_both():
            publisher.publish_contacts(contacts, Header())
            received.update(pop_contacts_deg(receiver.sensor_buffer))
            return len(received) == 2

        client.wait_until(has_received_both, TIMEOUT_S, "the contacts arrived")
    assert received == expected


@pytest.mark.parametrize(
    "message_factory",
    [
        lambda: create_hazards(("BUMP", "bump_left"), ("CLIFF", "cliff_side_left")),
        lambda: import_interface(vendor.BUMPER_EVENT)(bumper=2, state=1),
        lambda: import_interface(vendor.CLIFF_EVENT)(sensor=2, state=1, bottom=300),
    ],
)
def test_contact_messages_can_be_recorded(tmp_path, message_factory):
    register_vendor_types()
    message = message_factory()
    type_name = f"{type(message).__module__.split('.')[0]}/msg/{type(message).__name__}"
    with closing(McapWriter(tmp_path / "run.mcap", {})) as file:
        file.write_message("/contacts", type_name, 0, cdr := serialize_message(message))
    profile, contacts = load_profile("locobot"), []
    for variant in (message, get_message_types().deserialize_cdr(cdr, type_name)):
        receiver = create_receiver(profile)
        topic = next(
            handler.topic
            for handler in receiver.dispatcher.handlers.values()
            if handler.message_type == type_name
        )
        receiver.dispatcher.handle_message(topic, variant)
        contacts.append(receiver.sensor_buffer.pop_contacts())
    assert contacts[0] == contacts[1] != set()
