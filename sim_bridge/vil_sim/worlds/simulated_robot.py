"""A differential-drive robot in a scene, for lock-step runs and for the simulator node alike."""

import math
from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from vil_nav.control.velocity import ZERO_VELOCITY, Velocity, integrate_pose, limit_velocity
from vil_nav.geometry import Array, Pose
from vil_nav.navigation.head_controller import HeadCommand
from vil_nav.perception.cameras import Camera, Equirectangular, Pinhole
from vil_nav.perception.contact import Contact
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics
from vil_nav.robots.profile import Profile
from vil_sim.rendering.depth_noise import add_floor_reflections, add_stereo_noise
from vil_sim.worlds.contact import GROUND_CLEARANCE_M, Outline
from vil_sim.worlds.world import World

# As far apart as the steps of the benchmarks' agent, so that nDTW compares.
_TRAJECTORY_STEP_M = 0.24
_CONTACT_RELEASE_M = 0.02
_MIN_DROP_M = 0.045
_PITCH_TIME_CONSTANT_S = 0.1
# Ahead, behind, left and right, in radii: where the base rests on the ground.
_SUPPORTS = 0.75 * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
# A bumper has switches, so it reports a bearing only to this resolution.
_BUMPER_STEP_RAD = math.radians(30)
_HEAD_ACCELERATION_RAD_S2 = 10.0
# Four one-row pinhole cameras cover the laser's 360 degrees, so any renderer can cast it.
_SCAN_CAMERA = Pinhole.from_hfov(64, 1, math.pi / 2)
_SCAN_COLUMN_BEARINGS_RAD = -np.arctan(
    (np.arange(_SCAN_CAMERA.width) - _SCAN_CAMERA.cx) / _SCAN_CAMERA.fx
)
SCAN_BEARINGS_RAD = np.linspace(-math.pi, math.pi, 180, endpoint=False)
SCAN_LIMITS_M = (0.15, 12.0)


class SimulatedRobot:
    """`pose` and `trajectory` are ground truth in the world frame. `odometry` starts at zero.

    A fall is the footprint overhanging a drop, which blocks the base as a wall does. `contacts`
    lists the triggered bumper and cliff sensors, if the profile has any, and `is_pressing` is true
    while the wheels drive the body into an obstacle.
    """

    def __init__(self, scene: World, profile: Profile, start: Pose, seed: int = 0) -> None:
        self.scene, self.profile, self.start, self.pose = scene, profile, start, start
        self._sim = simulation = profile.simulation
        if profile.head and not simulation.depth_noise_m:
            # Without any noise, a head that pans over bare floor would look like a frozen camera.
            self._sim = simulation.model_copy(update={"depth_noise_m": 0.002})
        colour_hfov_deg = simulation.colour_hfov_deg or simulation.hfov_deg
        self.colour_camera = self._create_camera(*simulation.colour_size_px, colour_hfov_deg)
        self.depth_camera = self._create_camera(*simulation.depth_size_px, simulation.hfov_deg)
        self._fixed_mounts = [camera.mount for camera in profile.rig.list_cameras()]
        self._rng = np.random.default_rng(seed)
        # Odometry drift: a distance scale error, a turn scale error and a curvature in rad/m.
        self._drift = simulation.odometry_drift * self._rng.uniform(-1, 1, 3) * (1, 0.5, 1)
        self.odometry, self.velocity = ORIGIN, ZERO_VELOCITY
        self.head_rad, self._head_rad_s = np.zeros(2), np.zeros(2)
        self.collisions = self.falls = 0
        self._sampled_poses = [start]
        self._command, self._command_age_s = ZERO_VELOCITY, 0.0
        self._head_command: HeadCommand | None = None
        self.contacts: list[Contact] = []
        self.is_pressing = False
        self._outline = Outline(profile.base.radius_m, profile.base.tail_m, profile.height_m)
        self._rim = self._outline.sample_rim()
        self._contact_pose: Pose | None = None
        self._ground_m = self._pitch_rad = 0.0
        self._body_pose_cache: tuple[tuple[World, Pose], Array, Array] | None = None
        self._image_cache: dict[object, tuple[object, Array]] = {}

    @property
    def mounts(self) -> list[CameraExtrinsics]:
        if self.profile.head:
            return [self.profile.compute_head_extrinsics(*self.head_rad.tolist())]
        return self._fixed_mounts

    @property
    def trajectory(self) -> list[Pose]:
        return [*self._sampled_poses, self.pose]

    def set_velocity(self, velocity: Velocity) -> None:
        if math.isfinite(velocity.forward_m_s + velocity.turn_rad_s):
            self._command, self._command_age_s = velocity, 0.0

    def set_head_command(self, head_command: HeadCommand | None) -> None:
        self._head_command = head_command or self._head_command

    def advance_time(self, step_s: float) -> None:
        """Move for a short step. Like most drivers, the base stops when commands cease."""
        self._advance_head(step_s)
        requested = (
            self._command if self._command_age_s < self._sim.command_timeout_s else ZERO_VELOCITY
        )
        self._command_age_s += step_s
        previous_m_s = self.velocity.forward_m_s
        self.velocity = limit_velocity(requested, self.velocity, self.profile.base, step_s)
        self._advance_pitch(self.velocity.forward_m_s - previous_m_s, step_s)
        self.contacts, self.is_pressing = [], False
        if self.velocity == ZERO_VELOCITY:
            return
        candidates = (self.velocity, Velocity(0.0, self.velocity.turn_rad_s))
        unblocked = (
            v
            for v in candidates
            if not self._check_contact_at(integrate_pose(self.pose, v, step_s))
        )
        self.velocity = next(unblocked, ZERO_VELOCITY)
        self.pose = pose = integrate_pose(self.pose, self.velocity, step_s)
        self._ground_m = float(self._compute_body_pose(pose)[0][2])
        if self._contact_pose and math.dist(pose.xy, self._contact_pose.xy) > _CONTACT_RELEASE_M:
            self._contact_pose = None
        scale, turn_scale, curvature_rad_m = self._drift.tolist()
        forward_m_s, turn_rad_s = self.velocity.forward_m_s, self.velocity.turn_rad_s
        turn_rad_s = turn_rad_s * (1 + turn_scale) + forward_m_s * curvature_rad_m
        self.odometry = integrate_pose(
            self.odometry, Velocity(forward_m_s * (1 + scale), turn_rad_s), step_s
        )
        if math.dist(pose.xy, self._sampled_poses[-1].xy) >= _TRAJECTORY_STEP_M:
            self._sampled_poses.append(pose)

    def read_head_joints_rad(self) -> list[float]:
        """Pan and tilt as they were up to twice the profile's lag ago."""
        lag_s = self.profile.head.joint_lag_s if self.profile.head else 0.0
        return list((self.head_rad - self._head_rad_s * self._rng.uniform(0, 2 * lag_s)).tolist())

    def compute_sensor_pose(self, mount: CameraExtrinsics) -> tuple[Array, Array]:
        """Its position and optical rotation in the world, on a body that leans and pitches."""
        origin, rotation = self._compute_body_pose(self.pose)
        cos, sin = math.cos(self._pitch_rad), math.sin(self._pitch_rad)
        rotation = rotation @ np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
        offset, optical = mount.compute_pose(ORIGIN)
        return origin + rotation @ offset, rotation @ optical

    def capture_colour(self, index: int) -> Array:
        return self._render_cached(self.scene.render_colour, self.colour_camera, index)

    def capture_depth_m(self, index: int) -> Array:
        true_depth_m = self._render_cached(self._render_depth, self.depth_camera, index)
        return add_stereo_noise(true_depth_m, self._sim, self._rng)

    def capture_scan_m(self) -> Array:
        """Along SCAN_BEARINGS_RAD on the scanner's axes; infinite where nothing returns."""
        laser = self.profile.laser
        assert laser
        yaws_rad = math.radians(laser.yaw_deg) + math.pi / 2 * np.arange(4)
        mounts = [
            CameraExtrinsics(laser.height_m, yaw_rad, ahead_m=laser.ahead_m) for yaw_rad in yaws_rad
        ]
        depth_m = [
            self.scene.render_depth(_SCAN_CAMERA, *self.compute_sensor_pose(mount))[0]
            for mount in mounts
        ]
        offsets_rad = SCAN_BEARINGS_RAD * math.cos(math.radians(laser.roll_deg)) + math.pi / 4
        sector = (offsets_rad // (math.pi / 2)).astype(int) % 4
        tangent = np.tan(offsets_rad % (math.pi / 2) - math.pi / 4)
        column = (
            np.rint(_SCAN_CAMERA.cx - _SCAN_CAMERA.fx * tangent)
            .clip(0, _SCAN_CAMERA.width - 1)
            .astype(int)
        )
        ranges_m = (np.array(depth_m) / np.cos(_SCAN_COLUMN_BEARINGS_RAD))[sector, column]
        in_range = (ranges_m > SCAN_LIMITS_M[0]) & (ranges_m < SCAN_LIMITS_M[1])
        return np.where(in_range, ranges_m + self._rng.normal(0, 0.005, len(sector)), np.inf)

    def _advance_head(self, step_s: float) -> None:
        head, head_command = self.profile.head, self._head_command
        if not (head and head_command):
            return
        lower, upper = np.radians([head.pan_range_deg, head.tilt_range_deg]).T
        error_rad = (
            np.clip((head_command.pan_rad, head_command.tilt_rad), lower, upper) - self.head_rad
        )
        max_rad_s = np.minimum(
            (head_command.speed_rad_s, math.inf), math.radians(head.max_speed_deg_s)
        )
        braking_rad_s = np.sqrt(2 * _HEAD_ACCELERATION_RAD_S2 * np.abs(error_rad))
        requested_rad_s = np.sign(error_rad) * np.minimum(max_rad_s, braking_rad_s)
        max_change_rad_s = _HEAD_ACCELERATION_RAD_S2 * step_s
        self._head_rad_s += np.clip(
            requested_rad_s - self._head_rad_s, -max_change_rad_s, max_change_rad_s
        )
        step_rad = self._head_rad_s * step_s
        reaches_target = (step_rad * error_rad >= 0) & (np.abs(step_rad) >= np.abs(error_rad))
        self._head_rad_s[reaches_target] = 0
        self.head_rad = np.clip(
            self.head_rad + np.where(reaches_target, error_rad, step_rad), lower, upper
        )

    def _advance_pitch(self, speed_change_m_s: float, step_s: float) -> None:
        """The body pitches up under acceleration and down under braking."""
        limit_m_s = self.profile.base.max_acceleration_m_s2 * step_s
        fraction = min(max(speed_change_m_s / (limit_m_s + 1e-12), -1), 1)
        target_rad = math.radians(self._sim.max_pitch_deg) * fraction
        lag_rad = (self._pitch_rad - target_rad) * math.exp(-step_s / _PITCH_TIME_CONSTANT_S)
        self._pitch_rad = round(target_rad + lag_rad, 5) if abs(lag_rad) > 1e-4 else target_rad

    def _measure_ground_m(self, pose: Pose, points: Array) -> Array:
        """Under `points` [N, 2] of the base's frame."""
        start_m = np.full(len(points), self._ground_m + 1.5 * GROUND_CLEARANCE_M)
        return self.scene.measure_ground_m(np.column_stack([pose.to_odom(points), start_m]))

    def _compute_body_pose(self, pose: Pose) -> tuple[Array, Array]:
        """The position and rotation of the base where it rests on the ground."""
        if not self._body_pose_cache or self._body_pose_cache[0] != (self.scene, pose):
            supports = _SUPPORTS * self._outline.radius_m
            heights_m = self._measure_ground_m(pose, supports)
            heights_m[np.abs(heights_m - self._ground_m) > GROUND_CLEARANCE_M] = self._ground_m
            pitch_rad, roll_rad = np.arctan(
                (heights_m[::2] - heights_m[1::2]) / (2 * supports[0, 0])
            )
            rotation = Rotation.from_euler("ZYX", (pose.yaw, -pitch_rad, roll_rad)).as_matrix()
            self._body_pose_cache = (
                (self.scene, pose),
                np.array([*pose.xy, heights_m.mean()]),
                rotation,
            )
        return self._body_pose_cache[1:]

    def _check_contact_at(self, pose: Pose) -> bool:
        """Return whether `pose` collides or overhangs a drop, and count each new contact."""
        position, rotation = self._compute_body_pose(pose)
        rim_heights_m = position[2] + self._rim @ rotation[2, :2]
        drop_points = self._rim[
            self._measure_ground_m(pose, self._rim) < rim_heights_m - _MIN_DROP_M
        ]
        contact_points = self.scene.find_contacts(self._outline, position, rotation)
        if not (len(drop_points) or len(contact_points)):
            return False
        is_fall = not len(contact_points)
        if not self._contact_pose:
            self.falls += is_fall
            self.collisions += not is_fall
        self.is_pressing |= pose.xy != self.pose.xy
        self._contact_pose, driver = self.pose, self.profile.driver
        x_m, y_m = (drop_points if is_fall else contact_points).mean(axis=0)
        has_sensor = driver.hazard_topic or (driver.cliff_topic if is_fall else driver.bumper_topic)
        if has_sensor and x_m > 0:
            bearing_rad = round(math.atan2(y_m, x_m) / _BUMPER_STEP_RAD) * _BUMPER_STEP_RAD
            self.contacts = [Contact("cliff" if is_fall else "bumper", bearing_rad)]
        return True

    def _render_depth(self, camera: Camera, position: Array, rotation: Array) -> Array:
        depth_m = self.scene.render_depth(camera, position, rotation, self._sim.min_reflectance)
        if self._sim.floor_reflections:
            return add_floor_reflections(depth_m, camera, position, rotation)
        return depth_m

    def _render_cached(
        self, render: Callable[[Camera, Array, Array], Array], camera: Camera, index: int
    ) -> Array:
        """Render camera `index` again only if the scene or the camera's pose has changed."""
        mount, key = self.mounts[index], (render.__name__, index)
        state, cached = (self.scene, self.pose, self._pitch_rad, mount), self._image_cache.get(key)
        if not cached or cached[0] != state:
            cached = self._image_cache[key] = (
                state,
                render(camera, *self.compute_sensor_pose(mount)),
            )
        return cached[1]

    def _create_camera(self, width: int, height: int, hfov_deg: float) -> Camera:
        if self.profile.rig.projection == "equirectangular":
            return Equirectangular(width, height)
        return Pinhole.from_hfov(width, height, math.radians(hfov_deg))
