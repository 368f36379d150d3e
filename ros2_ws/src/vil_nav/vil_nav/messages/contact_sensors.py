"""The bumper, cliff and wheel-drop messages of the Create 3 and the Kobuki."""

import math
from enum import IntEnum
from typing import Any, Literal

from vil_nav.errors import SensorError
from vil_nav.navigation.interlocks import Interlocks
from vil_nav.perception.contact import Contact
from vil_nav.sensors.sensor_buffer import SensorBuffer


class HazardType(IntEnum):
    """The constants of irobot_create_msgs/HazardDetection."""

    BACKUP_LIMIT = 0
    BUMP = 1
    CLIFF = 2
    STALL = 3
    WHEEL_DROP = 4
    OBJECT_PROXIMITY = 5


# By frame_id. The angles are those of iRobot's model of the Create 3.
CREATE3_CONTACTS = {
    "bump_left": Contact("bumper", math.radians(72)),
    "bump_front_left": Contact("bumper", math.radians(36)),
    "bump_front_center": Contact("bumper", 0.0),
    "bump_front_right": Contact("bumper", math.radians(-36)),
    "bump_right": Contact("bumper", math.radians(-72)),
    "cliff_side_left": Contact("cliff", math.radians(68)),
    "cliff_front_left": Contact("cliff", math.radians(16)),
    "cliff_front_right": Contact("cliff", math.radians(-16)),
    "cliff_side_right": Contact("cliff", math.radians(-68)),
}
# By the index in a Kobuki's event: LEFT, CENTER, RIGHT.
KOBUKI_BEARINGS_RAD = (math.radians(60), 0.0, math.radians(-60))


class ContactSensors:
    """Passes bumper and cliff contacts to `sensor_buffer`, and wheel drops to `interlocks`."""

    def __init__(self, sensor_buffer: SensorBuffer, interlocks: Interlocks) -> None:
        self._sensor_buffer, self._interlocks = sensor_buffer, interlocks
        self._held_contacts: set[Contact] = set()

    def handle_hazards(self, message: Any) -> None:
        """BACKUP_LIMIT and OBJECT_PROXIMITY are ignored.

        The robot never reverses, and the proximity sensors also trigger beside a door frame.
        """
        types = {detection.type for detection in message.detections}
        self._interlocks.set_wheel_drop(HazardType.WHEEL_DROP in types)
        for detection in message.detections:
            # A stall is an obstacle that the bumper has missed.
            if detection.type in (HazardType.BUMP, HazardType.STALL, HazardType.CLIFF):
                known_contact = CREATE3_CONTACTS.get(detection.header.frame_id.rpartition("/")[2])
                is_cliff = detection.type == HazardType.CLIFF
                self._sensor_buffer.add_contact(
                    Contact(
                        "cliff" if is_cliff else "bumper",
                        known_contact.bearing_rad if known_contact else 0.0,
                    )
                )
        if unknown_types := types.difference(HazardType):
            raise SensorError(
                f"The base reports a hazard of the unknown type {min(unknown_types)}.",
                "Clear it; the base's documentation says what it means.",
            )

    def handle_bumper_event(self, message: Any) -> None:
        self._handle_contact_event("bumper", message.bumper, message.state)

    def handle_cliff_event(self, message: Any) -> None:
        self._handle_contact_event("cliff", message.sensor, message.state)

    def handle_wheel_drop_event(self, message: Any) -> None:
        self._interlocks.set_wheel_drop(bool(message.state), source=str(message.wheel))

    def repeat_held_contacts(self) -> None:
        """A Kobuki reports only changes, so a sensor counts as triggered until its release."""
        for contact in self._held_contacts:
            self._sensor_buffer.add_contact(contact)

    def _handle_contact_event(
        self, sensor: Literal["bumper", "cliff"], index: int, state: int
    ) -> None:
        is_known = index < len(KOBUKI_BEARINGS_RAD)
        contact = Contact(sensor, KOBUKI_BEARINGS_RAD[index] if is_known else 0.0)
        if state:
            self._held_contacts.add(contact)
            self._sensor_buffer.add_contact(contact)
        else:
            self._held_contacts.discard(contact)
