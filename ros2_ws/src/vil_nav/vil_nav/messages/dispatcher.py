"""Dispatch of a robot's messages to the sensor buffer and the interlocks, without rclpy."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from vil_nav.errors import SensorError
from vil_nav.geometry import Array
from vil_nav.messages import decoding
from vil_nav.messages import vendor_messages as vendor
from vil_nav.messages.calibration import Calibration, is_rectified_topic
from vil_nav.messages.contact_sensors import ContactSensors
from vil_nav.navigation.interlocks import Interlocks
from vil_nav.perception.cameras import Camera, Equirectangular
from vil_nav.robots.profile import Profile
from vil_nav.sensors.sensor_buffer import SensorBuffer
from vil_nav.status import NavigationFault, StatusReason

# Images at a shorter interval are dropped, since they only add CPU load.
_MIN_IMAGE_PERIOD_S = 0.055
_AXIS_DEADZONE = 0.3


@dataclass(frozen=True)
class TopicHandler:
    """`topic` is the name in the profile. `callback` returns False if it drops a message.

    A run-stop topic has `asserts_stop`, which returns whether a message reports it as pressed.
    """

    topic: str
    message_type: str
    callback: Callable[[Any], bool | None]
    asserts_stop: Callable[[Any], bool] | None = None

    @property
    def is_image(self) -> bool:
        return self.message_type.endswith("Image")


def get_image_type(topic: str) -> str:
    """Return the message type of `topic`, by image_transport's naming convention."""
    is_compressed = topic.endswith(("/compressed", "/compressedDepth"))
    return "sensor_msgs/msg/CompressedImage" if is_compressed else "sensor_msgs/msg/Image"


class MessageDispatcher:
    """`handlers` has an entry for every topic and every alias.

    Bumper and cliff topics are included only with `contact_sensors`, since a replay ignores them.
    """

    def __init__(
        self,
        profile: Profile,
        sensor_buffer: SensorBuffer,
        interlocks: Interlocks,
        contact_sensors: ContactSensors | None = None,
    ) -> None:
        self._profile, self._sensor_buffer, self._interlocks = profile, sensor_buffer, interlocks
        self._contact_sensors = contact_sensors
        self._camera_infos: dict[str, Any] = {}
        self._accepted_stamps_s: dict[str, float] = {}
        self.odometry_frame = "odom"
        self.handlers = {
            name: handler
            for handler in (*self._create_camera_handlers(), *self._create_state_handlers())
            for name in profile.list_topic_names(handler.topic)
        }

    def handle_message(self, name: str, message: Any) -> bool:
        """Return False if `message` was dropped. An invalid one sets a fault on its topic."""
        handler = self.handlers[name]
        try:
            if handler.callback(message) is False:
                return False
            self._sensor_buffer.set_fault(handler.topic, None)
        except SensorError as error:
            fault = NavigationFault(StatusReason.BAD_DATA, f"{name}: {error.cause}", error.remedy)
            self._sensor_buffer.set_fault(handler.topic, fault)
        return True

    def is_image_due(self, name: str, stamp_s: float) -> bool:
        """Return False if an image at `stamp_s` would be dropped, so it need not be decoded."""
        accepted_stamp_s = self._accepted_stamps_s.get(self.handlers[name].topic, -math.inf)
        return not 0 <= stamp_s - accepted_stamp_s < _MIN_IMAGE_PERIOD_S

    def _create_state_handlers(self) -> Iterator[TopicHandler]:
        driver, laser, interlocks = self._profile.driver, self._profile.laser, self._interlocks
        contacts = self._contact_sensors
        entries: list[tuple[str | None, str, Callable[[Any], None]]] = [
            (self._profile.base.odometry_topic, "nav_msgs/msg/Odometry", self._handle_odometry),
            (laser.scan_topic if laser else None, "sensor_msgs/msg/LaserScan", self._handle_scan),
            (driver.joint_states_topic, "sensor_msgs/msg/JointState", self._handle_joints),
            (
                driver.homed_topic,
                "std_msgs/msg/Bool",
                lambda message: interlocks.set_homed(message.data),
            ),
            (
                driver.mode_topic,
                "std_msgs/msg/String",
                lambda message: interlocks.set_mode(message.data),
            ),
            (driver.gamepad_topic, "sensor_msgs/msg/Joy", self._handle_gamepad),
        ]
        if contacts:
            entries += [
                (driver.hazard_topic, vendor.HAZARD_VECTOR, contacts.handle_hazards),
                (driver.bumper_topic, vendor.BUMPER_EVENT, contacts.handle_bumper_event),
                (driver.cliff_topic, vendor.CLIFF_EVENT, contacts.handle_cliff_event),
                (
                    driver.wheel_drop_topic,
                    vendor.WHEEL_DROP_EVENT,
                    contacts.handle_wheel_drop_event,
                ),
            ]
        yield from (
            TopicHandler(topic, type_name, callback)
            for topic, type_name, callback in entries
            if topic
        )
        for topic, type_name, asserts_stop in (
            (driver.run_stop_topic, "std_msgs/msg/Bool", lambda message: bool(message.data)),
            (
                driver.wheel_status_topic,
                vendor.WHEEL_STATUS,
                lambda message: not message.wheels_enabled,
            ),
        ):
            if topic:
                handle_run_stop = partial(self._handle_run_stop, topic, asserts_stop)
                yield TopicHandler(topic, type_name, handle_run_stop, asserts_stop)

    def _create_camera_handlers(self) -> Iterator[TopicHandler]:
        rig, sensor_buffer = self._profile.rig, self._sensor_buffer
        for index, camera in enumerate(rig.list_cameras()):
            colour = (camera.colour_topic, camera.colour_info_topic, rig.colour_rectification)
            depth = (camera.depth_topic, camera.depth_info_topic, rig.depth_rectification)
            for (topic, info_topic, rectification), decode_image, add_image in (
                (colour, decoding.to_rgb, sensor_buffer.add_colour),
                (depth, decoding.to_depth_m, sensor_buffer.add_depth),
            ):
                is_rectified = rectification == "rectified" or (
                    rectification == "auto" and is_rectified_topic(topic)
                )
                handle_image = partial(
                    self._handle_image,
                    topic,
                    info_topic,
                    is_rectified,
                    decode_image,
                    partial(add_image, index),
                )
                yield TopicHandler(topic, get_image_type(topic), handle_image)
                if info_topic:
                    handle_info = partial(self._camera_infos.__setitem__, info_topic)
                    yield TopicHandler(info_topic, "sensor_msgs/msg/CameraInfo", handle_info)

    def _handle_run_stop(
        self, topic: str, asserts_stop: Callable[[Any], bool], message: Any
    ) -> None:
        self._interlocks.set_run_stop(asserts_stop(message), source=topic)

    def _handle_odometry(self, message: Any) -> None:
        self.odometry_frame = message.header.frame_id or self.odometry_frame
        stamp_s = decoding.to_seconds(message.header.stamp)
        self._sensor_buffer.add_odometry(stamp_s, decoding.to_pose(message.pose.pose))
        if self._contact_sensors:
            self._contact_sensors.repeat_held_contacts()

    def _handle_scan(self, message: Any) -> None:
        # The stamp is the first beam's.
        duration_s = message.scan_time if 0 < message.scan_time < 0.5 else 0.0
        stamp_s = decoding.to_seconds(message.header.stamp) + duration_s
        self._sensor_buffer.add_scan(stamp_s, *decoding.decode_scan(message))

    def _handle_joints(self, message: Any) -> None:
        positions = dict(zip(message.name, map(float, message.position), strict=False))
        self._interlocks.set_joints(positions)
        head = self._profile.head
        if head and {head.pan_joint, head.tilt_joint} <= positions.keys():
            pan_rad, tilt_rad = positions[head.pan_joint], positions[head.tilt_joint]
            if not math.isfinite(pan_rad + tilt_rad):
                raise SensorError(
                    f"The head's joints are not finite: pan is {pan_rad} and tilt is {tilt_rad}.",
                    "Check its servos.",
                )
            stamp_s = decoding.to_seconds(message.header.stamp)
            self._sensor_buffer.add_head(stamp_s, pan_rad, head.tilt_sign * tilt_rad)

    def _handle_gamepad(self, message: Any) -> None:
        monitored_axes = self._profile.driver.gamepad_axes
        is_deflected = (
            abs(value) > _AXIS_DEADZONE
            for axis, value in enumerate(message.axes)
            if axis in monitored_axes
        )
        self._interlocks.set_gamepad(any(message.buttons) or any(is_deflected))

    def _handle_image(
        self,
        topic: str,
        info_topic: str | None,
        is_rectified: bool,
        decode_image: Callable[[Any], Array],
        add_image: Callable[[float, Array, Camera], None],
        message: Any,
    ) -> bool:
        stamp_s = decoding.to_seconds(message.header.stamp)
        if not self.is_image_due(topic, stamp_s):
            return False
        self._accepted_stamps_s[topic] = stamp_s
        pixels = decode_image(message)
        height, width = pixels.shape[:2]
        if info_topic:
            add_image(
                stamp_s, *self._get_calibration(info_topic, is_rectified).undistort_image(pixels)
            )
        elif width == 2 * height:
            add_image(stamp_s, pixels, Equirectangular(width, height))
        else:
            raise SensorError(
                f"The 360 degree image is {width}x{height}.",
                "Send the whole sphere, twice as wide as it is high.",
            )
        return True

    def _get_calibration(self, info_topic: str, is_rectified: bool) -> Calibration:
        if info_topic not in self._camera_infos:
            raise SensorError(
                f"Its calibration has not arrived on {info_topic}.",
                "Check that topic's name in the robot's profile.",
            )
        try:
            return Calibration.from_info(self._camera_infos[info_topic], is_rectified=is_rectified)
        except SensorError as error:
            raise SensorError(f"{info_topic}: {error.cause}", error.remedy) from error
