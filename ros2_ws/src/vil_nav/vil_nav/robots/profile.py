"""The schema of a robot profile. Angles are degrees in the file, and radians outside it."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    TypeAdapter,
    ValidationInfo,
    field_validator,
)

from vil_nav.config.yaml_loader import FormatVersion, StrictConfig, validate_config
from vil_nav.geometry import Array
from vil_nav.perception.frames import CameraExtrinsics
from vil_nav.perception.self_filter import CollisionGeometry


def _validate_topic_name(name: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name.replace("{index}", "0"), re.ASCII):
        raise ValueError("Give a ROS topic name, such as camera/depth/image_raw")
    return name


def _validate_height(height_m: float) -> float:
    if not 0.1 <= height_m <= 2.5:
        raise ValueError("Give the lens's height above the floor in metres, from 0.1 to 2.5")
    return height_m


def _validate_tilt(tilt_deg: float) -> float:
    if abs(tilt_deg) > 60:
        raise ValueError("Give the tilt in degrees, positive up, from -60 to 60")
    return tilt_deg


def _validate_range_order(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError("Give the lower bound first")
    return bounds


Topic = Annotated[str, AfterValidator(_validate_topic_name)]
HeightM = Annotated[float, AfterValidator(_validate_height)]
TiltDeg = Annotated[float, AfterValidator(_validate_tilt)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_Range = Annotated[tuple[float, float], AfterValidator(_validate_range_order)]
_AsInteger = BeforeValidator(TypeAdapter(int).validate_python)
_OffsetM = Annotated[float, Field(ge=-0.5, le=0.5)]
_Rectification = Annotated[Literal["auto", "raw", "rectified"], AnyCase]
_ImageSidePx = Annotated[int, Field(ge=16, le=2048)]


class BaseConfig(StrictConfig):
    """A differential-drive base: a circle centred on the axle, with an optional rear extension."""

    radius_m: float = Field(ge=0.05, le=0.6)
    tail_m: float = Field(default=0.0, ge=0, le=0.8)
    top_above_camera_m: float = Field(default=0.1, ge=0, le=2)
    # The minimum clearance under an overhang, even if the robot is lower than this.
    headroom_m: float = Field(default=0.0, ge=0, le=3)
    max_speed_m_s: float = Field(ge=0.05, le=1)
    max_turn_rad_s: float = Field(ge=0.1, le=3)
    max_acceleration_m_s2: float = Field(ge=0.1, le=5)
    max_turn_acceleration_rad_s2: float = Field(ge=0.2, le=10)
    # A driver that clips each wheel's speed separately would change the collision-checked arc.
    max_wheel_speed_m_s: float = Field(default=5.0, ge=0.05, le=5)
    wheel_separation_m: float = Field(default=0.3, ge=0.05, le=1.2)
    odometry_topic: Topic
    velocity_topic: Topic
    velocity_stamped: bool = False


@dataclass(frozen=True)
class RigCamera:
    mount: CameraExtrinsics
    colour_topic: str
    depth_topic: str
    colour_info_topic: str | None
    depth_info_topic: str | None


class CameraRigConfig(StrictConfig):
    """Identical cameras at one height and tilt. In topics, {index} indexes `yaws_deg`."""

    projection: Annotated[Literal["pinhole", "equirectangular"], AnyCase]
    height_m: HeightM
    tilt_deg: TiltDeg = 0.0
    roll_deg: float = Field(default=0.0, ge=-180, le=180)
    yaws_deg: tuple[float, ...] = Field(default=(0.0,), min_length=1, max_length=16)
    ahead_m: _OffsetM = 0.0
    outward_offset_m: float = Field(default=0.0, ge=0, le=0.3)
    depth_range_m: float = Field(default=5.0, ge=2, le=8)
    # The sensor's minimum range. Missing depth within it is no evidence of anything.
    min_depth_m: float = Field(default=0.3, ge=0, le=1)
    sweep_deg_s: float = Field(default=90.0, ge=10, le=180)
    colour_topic: Topic
    depth_topic: Topic
    colour_info_topic: Topic | None = Field(default=None, validate_default=True)
    depth_info_topic: Topic | None = Field(default=None, validate_default=True)
    # Whether a topic's images are raw (distorted) or rectified. `auto` infers it from the name.
    colour_rectification: _Rectification = "auto"
    depth_rectification: _Rectification = "auto"
    no_depth_remedy: str = "Switch depth on in the camera's driver."

    # Checks across keys are field validators, which run even when other keys are invalid.
    @field_validator("colour_topic", "depth_topic", "colour_info_topic", "depth_info_topic")
    @classmethod
    def _check_topic(cls, topic: str | None, info: ValidationInfo) -> str | None:
        if topic is None and info.data.get("projection") == "pinhole":
            raise ValueError("Give a pinhole rig colour_info_topic and depth_info_topic")
        if topic and len(info.data.get("yaws_deg", ())) > 1 and "{index}" not in topic:
            raise ValueError("Put {index} in each topic, so that every camera has its own")
        return topic

    def list_cameras(self) -> list[RigCamera]:
        return [self._build_camera(index) for index in range(len(self.yaws_deg))]

    def compute_extrinsics(
        self, yaw_rad: float, tilt_rad: float, lens_arm_m: float = 0.0
    ) -> CameraExtrinsics:
        """Return the pose of a camera whose lens is `lens_arm_m` in front of its tilt axis."""
        outward_m = self.outward_offset_m + lens_arm_m * math.cos(tilt_rad)
        return CameraExtrinsics(
            self.height_m + lens_arm_m * math.sin(tilt_rad),
            yaw_rad,
            tilt_rad,
            math.radians(self.roll_deg),
            ahead_m=self.ahead_m + outward_m * math.cos(yaw_rad),
            left_m=outward_m * math.sin(yaw_rad),
        )

    def _build_camera(self, index: int) -> RigCamera:
        def format_topic(topic: str) -> str:
            return topic.replace("{index}", str(index))

        extrinsics = self.compute_extrinsics(
            math.radians(self.yaws_deg[index]), math.radians(self.tilt_deg)
        )
        colour_info, depth_info = (
            format_topic(topic) if topic and self.projection == "pinhole" else None
            for topic in (self.colour_info_topic, self.depth_info_topic)
        )
        return RigCamera(
            extrinsics,
            format_topic(self.colour_topic),
            format_topic(self.depth_topic),
            colour_info,
            depth_info,
        )


class HeadConfig(StrictConfig):
    """A pan-tilt unit. Ranges are positive left and up, whatever the joints' sign convention."""

    interface: Annotated[Literal["follow_joint_trajectory", "joint_group"], AnyCase]
    command_topic: Topic
    joint_group: str = "camera"
    pan_joint: str
    tilt_joint: str
    tilt_joint_counts: Annotated[Literal["up", "down"], AnyCase] = "up"
    pan_range_deg: _Range
    tilt_range_deg: _Range
    max_speed_deg_s: float = Field(ge=10, le=720)
    lens_arm_m: float = Field(default=0.0, ge=0, le=0.3)
    # The mean delay from a joint measurement to its stamp.
    joint_lag_s: float = Field(default=0.0, ge=0, le=0.1)

    @field_validator("pan_range_deg")
    @classmethod
    def _check_pan_range(cls, range_deg: tuple[float, float]) -> tuple[float, float]:
        if not range_deg[0] <= 0 <= range_deg[1]:
            raise ValueError("Give a pan_range_deg that includes 0, which is straight ahead")
        return range_deg

    @property
    def tilt_sign(self) -> int:
        return 1 if self.tilt_joint_counts == "up" else -1


class LaserConfig(StrictConfig):
    """A horizontal laser scanner. It is required only after its first message."""

    scan_topic: Topic
    height_m: float = Field(ge=0.02, le=2)
    ahead_m: _OffsetM = 0.0
    yaw_deg: float = 0.0
    # 180 for a scanner that is mounted upside down, whose beams run clockwise.
    roll_deg: Annotated[Literal[0, 180, -180], _AsInteger] = 0

    def to_base_bearings(self, bearings_rad: Array) -> Array:
        """Convert bearings on the scanner's axes to bearings on the base's."""
        return (-bearings_rad if self.roll_deg else bearings_rad) + math.radians(self.yaw_deg)


class DriverConfig(StrictConfig):
    """The topics and services for the state of the robot's driver."""

    joint_states_topic: Topic | None = None
    # The range that each joint must be in, where the robot has that joint.
    stowed: dict[str, _Range] = Field(default_factory=dict)
    stow_remedy: str = "Stow the arm."
    run_stop_topic: Topic | None = None
    wheel_status_topic: Topic | None = None
    # The bumper and cliff sensors of a Create 3, and those of a Kobuki.
    hazard_topic: Topic | None = None
    bumper_topic: Topic | None = None
    cliff_topic: Topic | None = None
    wheel_drop_topic: Topic | None = None
    gamepad_topic: Topic | None = None
    # Axes that signal a takeover, as every button does. Omit triggers, which rest at one limit.
    gamepad_axes: tuple[NonNegativeInt, ...] = ()
    homed_topic: Topic | None = None
    mode_topic: Topic | None = None
    # The service is called only from `resting_mode`: in other modes another client has control.
    driving_mode: str = "navigation"
    resting_mode: str = "position"
    mode_service: Topic | None = None


class SimulationConfig(StrictConfig):
    """The simulated sensors and base. A real robot's images are described by its CameraInfo."""

    hfov_deg: float = Field(default=90.0, ge=20, le=150)
    colour_hfov_deg: float | None = Field(default=None, ge=20, le=150)
    colour_size_px: tuple[_ImageSidePx, _ImageSidePx] = (196, 196)
    depth_size_px: tuple[_ImageSidePx, _ImageSidePx] = (64, 64)
    # The standard deviation at 1 m. It grows with the square of the depth, as stereo's does.
    depth_noise_m: float = Field(default=0.0, ge=0, le=0.05)
    depth_hole_share: float = Field(default=0.0, ge=0, le=0.5)
    depth_limits_m: _Range = (0.0, 60.0)
    # The fraction of pixels that hold a random depth, as stereo mismatches do.
    depth_outlier_fraction: float = Field(default=0.0, ge=0, le=0.01)
    # Surfaces darker than this, from 0 to 1, return no depth.
    min_reflectance: float = Field(default=0.0, ge=0, le=0.5)
    # Whether the floor mirrors ceiling lamps, whose depth is then measured below the floor.
    floor_reflections: bool = False
    # How far the body pitches at the base's maximum acceleration.
    max_pitch_deg: float = Field(default=0.0, ge=0, le=5)
    latency_s: float = Field(default=0.0, ge=0, le=0.3)
    odometry_drift: float = Field(default=0.0, ge=0, le=0.1)
    command_timeout_s: float = Field(default=0.5, ge=0.1, le=5)
    reliable: bool = False
    # The real driver's image sizes and rate. Over ROS, rendered images are upscaled to these.
    published_colour_size_px: tuple[_ImageSidePx, _ImageSidePx] | None = None
    published_depth_size_px: tuple[_ImageSidePx, _ImageSidePx] | None = None
    published_rate_hz: float | None = Field(default=None, ge=5, le=60)


class Profile(StrictConfig):
    format_version: FormatVersion
    # `robot:=auto` selects this profile if one of these topics is published.
    recognised_by: tuple[Topic, ...] = ()
    # Alternative names for a topic or a topic prefix, in other versions of a driver.
    aliases: dict[Topic, tuple[Topic, ...]] = Field(default_factory=dict)
    base: BaseConfig
    rig: CameraRigConfig
    head: HeadConfig | None = None
    laser: LaserConfig | None = None
    driver: DriverConfig = Field(default=DriverConfig(), validate_default=True)
    simulation: SimulationConfig = SimulationConfig()

    @field_validator("head")
    @classmethod
    def _check_head(cls, head: HeadConfig | None, info: ValidationInfo) -> HeadConfig | None:
        rig = info.data.get("rig")
        if head and rig and (rig.yaws_deg != (0.0,) or rig.projection != "pinhole"):
            raise ValueError("A head carries one pinhole camera, so leave yaws_deg out")
        return head

    @field_validator("driver")
    @classmethod
    def _check_driver(cls, driver: DriverConfig, info: ValidationInfo) -> DriverConfig:
        # A head that is absent from `info.data` was given, and is invalid.
        if (info.data.get("head", True) or driver.stowed) and not driver.joint_states_topic:
            raise ValueError("With a head or stowed joints, give driver.joint_states_topic")
        return driver

    @property
    def height_m(self) -> float:
        """The height of the robot's top above the floor."""
        return self.rig.height_m + self.base.top_above_camera_m

    @property
    def body(self) -> CollisionGeometry:
        return CollisionGeometry(self.base.radius_m, self.height_m, self.base.tail_m)

    def compute_head_extrinsics(self, pan_rad: float, tilt_rad: float) -> CameraExtrinsics:
        return self.rig.compute_extrinsics(
            pan_rad, tilt_rad, self.head.lens_arm_m if self.head else 0.0
        )

    def list_topic_names(self, topic: str) -> list[str]:
        """Return `topic` and its aliases."""
        return [topic] + [
            alias_prefix + topic.removeprefix(prefix)
            for prefix, alias_prefixes in self.aliases.items()
            if f"{topic}/".startswith(f"{prefix}/")
            for alias_prefix in alias_prefixes
        ]

    def with_camera(
        self, height_m: float | None = None, tilt_deg: float | None = None
    ) -> "Profile":
        """Return a copy with the rig at `height_m` and `tilt_deg`. None keeps the current value."""
        overrides = {"height_m": height_m, "tilt_deg": tilt_deg}
        values = self.rig.model_dump() | {
            key: value for key, value in overrides.items() if value is not None
        }
        return self.model_copy(
            update={"rig": validate_config(CameraRigConfig, values, "The camera")}
        )

    def with_topics(self, rename: Callable[[str], str]) -> "Profile":
        """Return a copy with `rename` applied to every topic and service name."""

        def rename_section_topics(section: StrictConfig) -> StrictConfig:
            names = {
                key: rename(value)
                for key, value in section
                if key.endswith(("_topic", "_service")) and value
            }
            return section.model_copy(update=names)

        update: dict[str, Any] = {
            key: rename_section_topics(value)
            for key, value in self
            if isinstance(value, StrictConfig)
        }
        update["recognised_by"] = tuple(map(rename, self.recognised_by))
        update["aliases"] = {
            rename(key): tuple(map(rename, value)) for key, value in self.aliases.items()
        }
        return self.model_copy(update=update)
