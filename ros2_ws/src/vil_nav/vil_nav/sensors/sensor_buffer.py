"""Recent odometry and images: posed at their stamps, paired, and checked for staleness."""

import math
from dataclasses import replace

import numpy as np

from vil_nav.geometry import Array, Pose, wrap_angle
from vil_nav.perception.cameras import Camera
from vil_nav.perception.contact import Contact
from vil_nav.perception.coverage import CameraWithExtrinsics
from vil_nav.perception.frames import CameraExtrinsics, PosedImage, RgbdFrame
from vil_nav.robots.profile import Profile
from vil_nav.sensors.image_buffer import ImageBuffer
from vil_nav.sensors.interpolation_buffer import HISTORY_S, InterpolationBuffer
from vil_nav.sensors.staleness import CLOCK_REMEDY, StalenessMonitor
from vil_nav.status import NavigationFault, StatusReason

SENSOR_TIMEOUT_S = 0.45
COLOUR_TIMEOUT_S = 2.0
PAIRING_TOLERANCE_S = 0.15
_TILT_WINDOW_S, _TILT_TOLERANCE_RAD = 0.1, math.radians(1)
_JUMP_TOLERANCE_M, _JUMP_TOLERANCE_RAD = 0.3, 0.5


class SensorBuffer:
    """Cameras are numbered as in the profile. Stamps and `now_s` must share one clock.

    `correction` is added to the height, tilt and roll of every camera.
    """

    def __init__(self, profile: Profile, timeout_s: float = SENSOR_TIMEOUT_S) -> None:
        self._profile, self._base, self._timeout_s = profile, profile.base, timeout_s
        cameras = profile.rig.list_cameras()
        self.colour = [ImageBuffer(camera.colour_topic, camera.mount) for camera in cameras]
        self.depth = [ImageBuffer(camera.depth_topic, camera.mount) for camera in cameras]
        self.odometry, self.head = InterpolationBuffer(np.s_[2:]), InterpolationBuffer(np.s_[:0])
        self._scan: tuple[float, Array] | None = None
        self._contacts: set[Contact] = set()
        self._faults: dict[str, NavigationFault] = {}
        self._staleness, self._timeout_name = StalenessMonitor(), f"sensor_timeout_s={timeout_s:g}"
        self.correction = CameraExtrinsics(0.0)
        self.jumps = 0

    @property
    def has_pose(self) -> bool:
        return self.odometry.newest_s is not None

    @property
    def pose(self) -> Pose:
        return Pose(*self.odometry.newest.tolist())

    @property
    def mapped_stamp_s(self) -> float:
        """The minimum, over the cameras, of the stamp of the latest mapped depth image."""
        return min(buffer.mapped.stamp_s if buffer.mapped else -math.inf for buffer in self.depth)

    def add_odometry(self, stamp_s: float, pose: Pose) -> None:
        if self.odometry.is_late(stamp_s):
            return
        if self._is_jump(stamp_s, pose):
            self.jumps += 1
            self.odometry.clear()
            for buffer in (*self.colour, *self.depth):
                buffer.clear()
        self.odometry.add_sample(stamp_s, pose.x, pose.y, pose.yaw)

    def add_head(self, stamp_s: float, pan_rad: float, tilt_rad: float) -> None:
        assert self._profile.head
        self.head.add_sample(stamp_s - self._profile.head.joint_lag_s, pan_rad, tilt_rad)

    def is_tilting(self, stamp_s: float) -> bool:
        """Whether the tilt changed just before `stamp_s`. Joint latency then causes false drops."""
        earlier_angles_rad = (
            self.head.interpolate_at(stamp_s - _TILT_WINDOW_S) if self._profile.head else None
        )
        return earlier_angles_rad is not None and bool(
            abs(earlier_angles_rad[1] - self.head.newest[1]) > _TILT_TOLERANCE_RAD
        )

    def add_colour(self, index: int, stamp_s: float, rgb: Array, camera: Camera) -> None:
        buffer = self.colour[index]
        buffer.images.append(PosedImage(rgb, camera, buffer.mount, stamp_s=stamp_s))

    def add_depth(self, index: int, stamp_s: float, depth_m: Array, camera: Camera) -> None:
        buffer = self.depth[index]
        buffer.images.append(PosedImage(depth_m, camera, buffer.mount, stamp_s=stamp_s))

    def add_scan(self, stamp_s: float, bearings_rad: Array, ranges_m: Array) -> None:
        """Store a scan's valid returns. `bearings_rad` are in the scanner's frame."""
        assert self._profile.laser
        bearings_rad = self._profile.laser.to_base_bearings(bearings_rad)
        points = ranges_m[:, None] * np.column_stack([np.cos(bearings_rad), np.sin(bearings_rad)])
        points[:, 0] += self._profile.laser.ahead_m
        self._scan = (stamp_s, points[~self._profile.body.contains_points(*points.T)])

    def add_contact(self, contact: Contact) -> None:
        """Call this whenever a message reports the sensor as triggered."""
        self._contacts.add(contact)

    def pop_contacts(self) -> set[Contact]:
        """The contacts that were reported since the last call."""
        contacts, self._contacts = self._contacts, set()
        return contacts

    def get_scan(self) -> tuple[Pose, Array]:
        """The base's pose at the last scan, and its points [N, 2] in the base's frame."""
        if not self._scan:
            return self.pose, np.empty((0, 2))
        scan_pose = self.odometry.interpolate_at(self._scan[0])
        return self.pose if scan_pose is None else Pose(*scan_pose), self._scan[1]

    def set_fault(self, source: str, fault: NavigationFault | None) -> None:
        """Set or clear a `fault` that the caller detected, such as an undecodable image."""
        if fault:
            self._faults[source] = fault
        else:
            self._faults.pop(source, None)

    def set_cpu_fraction(self, fraction: float | None) -> None:
        """Set the `fraction` of its runnable time that the control thread runs, for diagnosis."""
        self._staleness.cpu_fraction = fraction

    def list_faults(self) -> list[NavigationFault]:
        """Return the faults from `set_fault`, with NO_BASE last: missing data is more specific."""
        return sorted(self._faults.values(), key=lambda fault: fault.reason is StatusReason.NO_BASE)

    def pop_new_depth(self) -> list[PosedImage]:
        """Return each camera's newest depth image that has a pose and was not returned before."""
        newest = [
            next(filter(None, map(self.attach_pose, reversed(buffer.images))), None)
            for buffer in self.depth
        ]
        return [
            image
            for buffer, image in zip(self.depth, newest, strict=True)
            if image and buffer.accept_depth(image) and not self.is_tilting(image.stamp_s)
        ]

    def list_cameras(self) -> list[CameraWithExtrinsics]:
        """Return the depth cameras, with any head at zero pan and the profile's tilt."""
        return [
            (buffer.images[-1].camera, self.correct_extrinsics(buffer.mount))
            for buffer in self.depth
        ]

    def correct_extrinsics(self, extrinsics: CameraExtrinsics) -> CameraExtrinsics:
        return replace(
            extrinsics,
            height_m=extrinsics.height_m + self.correction.height_m,
            tilt_rad=extrinsics.tilt_rad + self.correction.tilt_rad,
            roll_rad=extrinsics.roll_rad + self.correction.roll_rad,
        )

    def attach_pose(self, image: PosedImage) -> PosedImage | None:
        """Return `image` with its pose, or None until odometry and head joints cover its stamp."""
        base, extrinsics = self.odometry.interpolate_at(image.stamp_s), image.mount
        if self._profile.head:
            if (angles_rad := self.head.interpolate_at(image.stamp_s)) is None:
                return None
            extrinsics = self._profile.compute_head_extrinsics(*angles_rad.tolist())
        if base is None:
            return None
        return replace(image, base=Pose(*base.tolist()), mount=self.correct_extrinsics(extrinsics))

    def get_frames_since(self, since_s: float) -> list[RgbdFrame] | None:
        """Return a frame from every camera, or None if some camera has none since `since_s`."""
        pairs = [
            self._pair_images(*buffers, since_s)
            for buffers in zip(self.colour, self.depth, strict=True)
        ]
        frames = [pair for pair in pairs if pair]
        return frames if len(frames) == len(pairs) else None

    def get_fault(self, now_s: float, *, needs_colour: bool) -> NavigationFault | None:
        """Return the sensor fault that forbids motion at `now_s`, if there is one."""
        self._staleness.record_stamps(now_s, self.get_newest_stamps())
        external_faults = self.list_faults()
        if external_faults and external_faults[0].reason is not StatusReason.NO_BASE:
            return external_faults[0]
        return self._find_missing_data(now_s, needs_colour) or next(iter(external_faults), None)

    def get_newest_stamps(self, with_colour: bool = True) -> dict[str, float | None]:
        """Return the newest stamp of each required topic, or None for one without messages."""
        profile = self._profile
        newest = {self._base.odometry_topic: self.odometry.newest_s}
        if profile.head and profile.driver.joint_states_topic:
            newest[profile.driver.joint_states_topic] = self.head.newest_s
        if profile.laser and self._scan:
            newest[profile.laser.scan_topic] = self._scan[0]
        buffers = [*self.depth, *(self.colour if with_colour else ())]
        return newest | {buffer.topic: buffer.newest_s for buffer in buffers}

    def _find_missing_data(self, now_s: float, needs_colour: bool) -> NavigationFault | None:
        newest = self.get_newest_stamps(needs_colour)
        if missing_topics := [topic for topic, stamp_s in newest.items() if stamp_s is None]:
            remedy = "Start the robot's drivers, or set their topics in the robot's profile."
            if missing_topics[0] == self.depth[0].topic:
                remedy = f"There is no depth. {self._profile.rig.no_depth_remedy}"
            return NavigationFault(
                StatusReason.NO_DATA,
                f"Nothing has arrived on {format_topics(missing_topics)}.",
                remedy,
            )
        if frozen_topics := [buffer.topic for buffer in self.depth if buffer.is_frozen]:
            return NavigationFault(
                StatusReason.BAD_DATA,
                f"The depth on {format_topics(frozen_topics)} is frozen: the camera moved, but "
                "the image did not change.",
                "Restart the camera's driver.",
            )
        return self._find_stale_topic(now_s, newest) or self._find_unmapped_depth(now_s)

    def _find_stale_topic(
        self, now_s: float, stamps_s: dict[str, float | None]
    ) -> NavigationFault | None:
        colour_topics = {buffer.topic for buffer in self.colour}
        for topic, stamp_s in stamps_s.items():
            timeout_s, timeout_name = self._timeout_s, self._timeout_name
            if topic in colour_topics and timeout_s < COLOUR_TIMEOUT_S:
                timeout_s, timeout_name = (
                    COLOUR_TIMEOUT_S,
                    f"the colour timeout of {COLOUR_TIMEOUT_S:g} s",
                )
            if abs(age_s := now_s - (stamp_s or 0.0)) > timeout_s:
                return self._staleness.explain_staleness(topic, age_s, timeout_s, timeout_name)
        return None

    def _find_unmapped_depth(self, now_s: float) -> NavigationFault | None:
        """Fresh depth is mapped only once odometry and the head's joints cover its stamp."""
        sources = {self._base.odometry_topic: self.odometry.newest_s or 0.0}
        if self._profile.head:
            sources[str(self._profile.driver.joint_states_topic)] = self.head.newest_s or 0.0
        source = min(sources, key=sources.__getitem__)
        for buffer in self.depth:
            if buffer.mapped and now_s - buffer.mapped.stamp_s <= self._timeout_s:
                continue
            if (offset_s := (buffer.newest_s or 0.0) - sources[source]) > PAIRING_TOLERANCE_S:
                cause = (
                    f"Clock skew or transport delay: {buffer.topic} is stamped {offset_s:.2f} s "
                    f"ahead of {source}, so its images get no pose in time."
                )
                return NavigationFault(StatusReason.NO_DATA, cause, CLOCK_REMEDY)
            if not buffer.mapped:
                cause = f"No image on {buffer.topic} has a pose from {source} yet."
                return NavigationFault(
                    StatusReason.NO_DATA, cause, "If this lasts, check that they share a clock."
                )
            age_s = now_s - buffer.mapped.stamp_s
            return self._staleness.explain_staleness(
                buffer.topic, age_s, self._timeout_s, self._timeout_name
            )
        return None

    def _pair_images(
        self, colour: ImageBuffer, depth: ImageBuffer, since_s: float
    ) -> RgbdFrame | None:
        depths = [image for image in depth.images if image.stamp_s >= since_s]
        for rgb in reversed(colour.images):
            if rgb.stamp_s < since_s or not depths:
                break
            offsets_s = [abs(image.stamp_s - rgb.stamp_s) for image in depths]
            posed_rgb, posed_depth = (
                self.attach_pose(rgb),
                self.attach_pose(depths[int(np.argmin(offsets_s))]),
            )
            if posed_rgb and posed_depth and min(offsets_s) <= PAIRING_TOLERANCE_S:
                return RgbdFrame(posed_rgb, posed_depth)
        return None

    def _is_jump(self, stamp_s: float, pose: Pose) -> bool:
        """Whether `pose` implies over twice the base's maximum speed, or the clock was reset."""
        if self.odometry.newest_s is None:
            return False
        last_pose, elapsed_s = self.pose, min(stamp_s - self.odometry.newest_s, HISTORY_S)
        rotation_rad = abs(wrap_angle(pose.yaw - last_pose.yaw))
        return bool(
            elapsed_s < 0
            or math.dist(pose.xy, last_pose.xy)
            > _JUMP_TOLERANCE_M + 2 * self._base.max_speed_m_s * elapsed_s
            or rotation_rad > _JUMP_TOLERANCE_RAD + 2 * self._base.max_turn_rad_s * elapsed_s
        )


def format_topics(topics: list[str]) -> str:
    suffix = f" and {len(topics) - 3} more" if len(topics) > 3 else ""
    return ", ".join(topics[:3]) + suffix
