"""A simulated robot's contacts, as the messages of a Create 3 or a Kobuki."""

from collections.abc import Collection
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Header

from vil_nav.messages import vendor_messages as vendor
from vil_nav.messages.contact_sensors import CREATE3_CONTACTS, KOBUKI_BEARINGS_RAD, HazardType
from vil_nav.perception.contact import Contact
from vil_nav.robots.profile import Profile
from vil_nav.ros.interfaces import import_interface
from vil_sim.ros.vendor_types import has_kobuki_events

_EVENT_DEPTH = 100


class ContactPublisher:
    """Each contact is reported by the nearest sensor of its kind."""

    def __init__(self, node: Node, profile: Profile) -> None:
        driver = profile.driver
        self._hazard_publisher: Any = None
        self._event_publishers: dict[str, Any] = {}
        self._triggered: set[tuple[str, int]] = set()
        if driver.hazard_topic:
            self._hazard_publisher = node.create_publisher(
                import_interface(vendor.HAZARD_VECTOR), driver.hazard_topic, qos_profile_sensor_data
            )
        for sensor, type_name, topic in (
            ("bumper", vendor.BUMPER_EVENT, driver.bumper_topic),
            ("cliff", vendor.CLIFF_EVENT, driver.cliff_topic),
        ):
            if topic and has_kobuki_events(profile):
                publisher = node.create_publisher(import_interface(type_name), topic, _EVENT_DEPTH)
                self._event_publishers[sensor] = publisher

    def publish_contacts(self, contacts: Collection[Contact], header: Header) -> None:
        if self._hazard_publisher:
            self._publish_hazards(contacts, header)
        else:
            self._publish_events(contacts)

    def _publish_hazards(self, contacts: Collection[Contact], header: Header) -> None:
        """BACKUP_LIMIT, which a Create 3 reports in ordinary use, is always among them."""
        detection_class = import_interface("irobot_create_msgs/msg/HazardDetection")
        hazards = {"base_link": HazardType.BACKUP_LIMIT}
        for contact in contacts:
            _, frame_id = min(
                (abs(each.bearing_rad - contact.bearing_rad), name)
                for name, each in CREATE3_CONTACTS.items()
                if each.sensor == contact.sensor
            )
            hazards[frame_id] = HazardType.CLIFF if contact.sensor == "cliff" else HazardType.BUMP
        detections = [
            detection_class(header=Header(stamp=header.stamp, frame_id=frame_id), type=int(hazard))
            for frame_id, hazard in hazards.items()
        ]
        publisher = self._hazard_publisher
        publisher.publish(publisher.msg_type(header=header, detections=detections))

    def _publish_events(self, contacts: Collection[Contact]) -> None:
        """A Kobuki publishes only changes."""
        triggered: set[tuple[str, int]] = set()
        for contact in contacts:
            errors_rad = [abs(each - contact.bearing_rad) for each in KOBUKI_BEARINGS_RAD]
            triggered.add((contact.sensor, errors_rad.index(min(errors_rad))))
        for sensor, index in sorted(triggered ^ self._triggered):
            if publisher := self._event_publishers.get(sensor):
                fields = {"bumper" if sensor == "bumper" else "sensor": index}
                state = int((sensor, index) in triggered)
                publisher.publish(publisher.msg_type(state=state, **fields))
        self._triggered = triggered
