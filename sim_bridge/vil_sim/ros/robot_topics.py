"""A simulated robot on the topics, types and QoS that its profile names."""

import math
import time
from collections import deque
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, LaserScan
from std_msgs.msg import Header

from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.errors import ConfigError
from vil_nav.geometry import Array
from vil_nav.messages.dispatcher import get_image_type
from vil_nav.perception.cameras import Camera, Pinhole
from vil_nav.ros import messages
from vil_sim.ros.upscaling import upscale_image
from vil_sim.ros.vendor_driver import VendorDriver
from vil_sim.ros.vendor_types import build_packages, list_vendor_packages
from vil_sim.worlds.simulated_robot import SCAN_BEARINGS_RAD, SCAN_LIMITS_M, SimulatedRobot

_MIN_STEP_RATE_HZ, _SENSOR_RATE_HZ = 20.0, 10.0
_RING_COLOUR_PERIOD_S = 0.6
# A starved process slows the world down, and does not make the robot leap.
_MAX_STEP_S = 0.15
_INFO_EVERY_S = 1.0


class RobotTopics:
    """Odometry and joints at 20 Hz; depth, scans and one camera's colour at 10 Hz.

    Where the profile gives its driver's image sizes and rate, images are upscaled to those and
    published reliably, as the drivers do. A rig that sees all round sends each camera's colour
    every 0.6 s. Topics in `muted` are silent.
    """

    def __init__(self, node: Node, robot: SimulatedRobot) -> None:
        self._node, self.robot = node, robot
        profile, self._cameras = robot.profile, robot.profile.rig.list_cameras()
        build_packages(list_vendor_packages(profile))
        self.driver = VendorDriver(node, robot)
        self.muted: set[str] = set()
        message_types = {profile.base.odometry_topic: Odometry}
        for camera in self._cameras:
            message_types |= dict.fromkeys((camera.colour_topic, camera.depth_topic), Image)
            infos = filter(None, (camera.colour_info_topic, camera.depth_info_topic))
            message_types |= dict.fromkeys(infos, CameraInfo)
        if profile.laser:
            message_types[profile.laser.scan_topic] = LaserScan
        if compressed := [
            topic for topic in message_types if "Compressed" in get_image_type(topic)
        ]:
            raise ConfigError(
                f"The simulator does not compress images, as {compressed[0]} would need.",
                "Use a profile with raw image topics.",
            )
        simulation = profile.simulation
        is_full_size = simulation.published_colour_size_px or simulation.published_depth_size_px
        self._out: dict[str, Publisher] = {}
        for topic, kind in message_types.items():
            is_reliable = simulation.reliable or (is_full_size and kind in (Image, CameraInfo))
            qos = QoSProfile(depth=1) if is_reliable else qos_profile_sensor_data
            self._out[topic] = node.create_publisher(kind, topic, qos)
        velocity_type = TwistStamped if profile.base.velocity_stamped else Twist
        node.create_subscription(velocity_type, profile.base.velocity_topic, self._on_velocity, 1)
        is_narrow = len(self._cameras) < 4 and isinstance(robot.colour_camera, Pinhole)
        self._info_period_s = 0.0 if is_full_size else _INFO_EVERY_S
        self.image_rate_hz = image_rate_hz = simulation.published_rate_hz or _SENSOR_RATE_HZ
        self._depth_every_steps = math.ceil(_MIN_STEP_RATE_HZ / image_rate_hz)
        self._step_s = 1 / (image_rate_hz * self._depth_every_steps)
        self._scan_every_steps = round(1 / (_SENSOR_RATE_HZ * self._step_s))
        ring_every_steps = round(_RING_COLOUR_PERIOD_S / self._step_s)
        self._colour_every_steps = self._depth_every_steps if is_narrow else ring_every_steps
        self._pending_messages: deque[tuple[float, str, Any]] = deque()
        self._info_s: dict[str, float] = {}
        self._steps, self._stepped_s = 0, time.monotonic()
        self.timer = node.create_timer(self._step_s, self._on_timer)

    def close(self) -> None:
        self.timer.cancel()

    def _on_velocity(self, message: Any) -> None:
        if self.driver.accepts_velocity:
            self.robot.set_velocity(messages.to_velocity(message))

    def _on_timer(self) -> None:
        robot, now_s = self.robot, time.monotonic()
        if not self.driver.accepts_velocity:
            robot.set_velocity(ZERO_VELOCITY)
        robot.advance_time(min(now_s - self._stepped_s, _MAX_STEP_S))
        self._steps, self._stepped_s = self._steps + 1, now_s
        stamp = self._node.get_clock().now().to_msg()
        odometry = Odometry(header=Header(stamp=stamp, frame_id="odom"), child_frame_id="base_link")
        odometry.pose.pose = messages.make_pose_message(robot.odometry.xy, robot.odometry.yaw)
        odometry.twist.twist = messages.make_twist_message(robot.velocity)
        self._publish_message(robot.profile.base.odometry_topic, odometry)
        self.driver.publish_state(Header(stamp=stamp))
        self._capture_sensors(stamp)
        while self._pending_messages and self._pending_messages[0][0] <= now_s:
            self._publish_message(*self._pending_messages.popleft()[1:])

    def _capture_sensors(self, stamp: Any) -> None:
        robot, simulation = self.robot, self.robot.profile.simulation
        for index, camera in enumerate(self._cameras):
            header = Header(stamp=stamp, frame_id=f"camera_{index}_optical_frame")
            if self._steps % self._depth_every_steps == 0:
                millimetres = np.rint(robot.capture_depth_m(index) * 1000)
                # At rest, noise-free frames are identical. After one pose that was interpolated
                # from sparse odometry, the node would report them as frozen until the robot moved.
                dither_mm = self._steps // self._depth_every_steps % 2
                millimetres = np.clip(millimetres + dither_mm * (millimetres > 0), 0, 65535)
                topics = (camera.depth_topic, camera.depth_info_topic)
                size_px = simulation.published_depth_size_px
                depth = upscale_image(millimetres.astype(np.uint16), robot.depth_camera, size_px)
                self._queue_image(*topics, *depth, header)
            if (self._steps + index) % self._colour_every_steps == 0:
                topics = (camera.colour_topic, camera.colour_info_topic)
                size_px = simulation.published_colour_size_px
                colour = upscale_image(robot.capture_colour(index), robot.colour_camera, size_px)
                self._queue_image(*topics, *colour, header)
        if self._steps % self._scan_every_steps == 0 and (laser := robot.profile.laser):
            scan = LaserScan(header=Header(stamp=stamp, frame_id="laser"))
            scan.angle_min, second_rad, *_, scan.angle_max = SCAN_BEARINGS_RAD.tolist()
            scan.angle_increment, scan.ranges = (
                second_rad - scan.angle_min,
                robot.capture_scan_m().tolist(),
            )
            scan.range_min, scan.range_max = SCAN_LIMITS_M
            self._queue_message(laser.scan_topic, scan)

    def _queue_image(
        self, topic: str, info_topic: str | None, pixels: Array, camera: Camera, header: Header
    ) -> None:
        is_due = self._stepped_s - self._info_s.get(topic, -math.inf) > self._info_period_s
        if info_topic and is_due and isinstance(camera, Pinhole):
            self._info_s[topic] = self._stepped_s
            self._queue_message(info_topic, messages.make_info_message(camera, header))
        self._queue_message(topic, messages.make_image_message(pixels, header))

    def _queue_message(self, topic: str, message: Any) -> None:
        """At the step nearest to the end of the robot's latency."""
        latency_s = self.robot.profile.simulation.latency_s
        self._pending_messages.append(
            (self._stepped_s + latency_s - self._step_s / 2, topic, message)
        )

    def _publish_message(self, topic: str, message: Any) -> None:
        if topic not in self.muted:
            self._out[topic].publish(message)
