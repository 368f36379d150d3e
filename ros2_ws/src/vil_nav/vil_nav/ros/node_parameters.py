"""The nodes' parameters. This needs no rclpy, so a launch checks them before it starts."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from vil_nav.config.yaml_loader import (
    StrictConfig,
    make_unknown_key_error,
    read_yaml,
    validate_config,
)
from vil_nav.errors import ConfigError
from vil_nav.navigation.config import MAX_DISTANCE_M, MAX_DURATION_S, NavigationConfig
from vil_nav.robots.profile import AnyCase, HeightM, Profile, TiltDeg
from vil_nav.robots.registry import load_profile
from vil_nav.ros import NODE_NAME
from vil_nav.sensors.sensor_buffer import SENSOR_TIMEOUT_S

SIM_PREFIX = "/sim"
LAUNCH_ONLY = {
    "params_file": "A ROS parameter file; arguments override it.",
    "namespace": "The namespace of the node and of its relative topics.",
    "rviz": "Also start RViz.",
}


def _validate_keyword_or_number(value: Any, validate_number: ValidatorFunctionWrapHandler) -> Any:
    keyword = str(value).strip().lower()
    return keyword if keyword in ("auto", "profile") else validate_number(value)


# Validated as a number, unless it is `auto` or `profile`.
_OrKeyword = WrapValidator(_validate_keyword_or_number)
_PROFILE: Any = "profile"
_SimName = BeforeValidator(lambda value: str(value).strip().lower().replace("true", "builtin"))


class NodeParameters(StrictConfig):
    camera_height: Annotated[HeightM, _OrKeyword] = Field(
        default=_PROFILE, description="Metres above the floor, auto to fit the floor, or profile."
    )
    camera_tilt: Annotated[TiltDeg, _OrKeyword] = Field(
        default=_PROFILE, description="Degrees, positive up, auto to fit the floor, or profile."
    )
    robot: str = Field(default="auto", description="auto, a built-in profile, or a YAML file.")
    controller: Annotated[Literal["builtin", "nav2"], AnyCase] = Field(
        default="builtin", description="builtin, or nav2 to hand it the goals."
    )
    record: str = Field(default="", description="A directory for an MCAP recording.")
    model: str = Field(
        default="", description="A bundle's directory, instead of the shipped model."
    )
    device: Annotated[Literal["auto", "cpu", "cuda", "tensorrt"], AnyCase] = Field(
        default="auto", description="auto, cpu, cuda or tensorrt."
    )
    precision: Annotated[str, AnyCase] = Field(default="auto", description="Such as fp32 or int8.")
    threads: int = Field(default=0, ge=0, le=256, description="For inference; 0 is automatic.")
    sim: Annotated[Literal["false", "builtin", "habitat"], _SimName] = Field(
        default="false", description="true or habitat: drive a simulator, whose topics are in /sim."
    )
    habitat_python: str = Field(default="", description="The Python that has habitat-sim.")
    seed: int = Field(default=0, ge=0, description="The simulator's home and episode.")
    scene: str = Field(default="", description="With sim: a GLB file, instead of a generated home.")
    routes: str = Field(default="", description="With sim: a routes file, with starts and goals.")
    route: int = Field(default=0, ge=0, description="The zero-based index of a route in routes.")
    dry_run: bool = Field(default=False, description="Publish one goal, and never a velocity.")
    start_area_clear: bool = Field(
        default=False, description="Assert that unobserved floor at the start is clear."
    )
    sensor_timeout_s: float = Field(
        default=SENSOR_TIMEOUT_S,
        ge=0.1,
        le=2,
        description="Stop when depth or odometry is older than this.",
    )
    max_distance_m: float = Field(
        default=MAX_DISTANCE_M,
        ge=0.1,
        le=10_000,
        description="End an instruction after driving this many metres.",
    )
    max_duration_s: float = Field(
        default=MAX_DURATION_S,
        ge=1,
        le=86_400,
        description="End an instruction after this many seconds.",
    )
    use_sim_time: bool = Field(default=False, description="Follow /clock.")

    @model_validator(mode="before")
    @classmethod
    def _set_habitat_timeout(cls, values: dict[str, Any]) -> dict[str, Any]:
        """On a CPU, Habitat renders slower than real time, and its simulation slows to match."""
        is_habitat = str(values.get("sim")).strip().lower() == "habitat"
        return {"sensor_timeout_s": 2.0} | values if is_habitat else values

    @model_validator(mode="after")
    def _require_routes_for_route(self) -> "NodeParameters":
        if self.route and not self.routes:
            raise ValueError(f"route is {self.route}, but routes is not set. Give a routes file")
        return self

    @property
    def simulated(self) -> bool:
        return self.sim != "false"

    @property
    def robot_name(self) -> str | None:
        """None if it must be recognised from live topics. The simulator's default is `generic`."""
        if self.robot.strip().lower() != "auto":
            return self.robot
        return "generic" if self.simulated else None

    @property
    def camera_override(self) -> tuple[float | None, float | None]:
        height, tilt = self.camera_height, self.camera_tilt
        return None if isinstance(height, str) else height, None if isinstance(tilt, str) else tilt

    def as_parameters(self) -> dict[str, Any]:
        return dict(self)

    def build_navigation_config(self) -> NavigationConfig:
        return NavigationConfig(
            start_area_clear=self.start_area_clear,
            dry_run=self.dry_run,
            fit_height=str(self.camera_height) == "auto",
            fit_tilt=str(self.camera_tilt) == "auto",
            sensor_timeout_s=self.sensor_timeout_s,
            max_distance_m=self.max_distance_m,
            max_duration_s=self.max_duration_s,
        )

    def make_topic_resolver(self, namespace: str) -> Callable[[str], str]:
        """Makes a topic's name absolute. With `sim`, all of them lie under /sim."""

        def resolve_topic(topic: str) -> str:
            name = topic if topic.startswith("/") else f"{namespace.rstrip('/')}/{topic}"
            return SIM_PREFIX + name if self.simulated else name

        return resolve_topic

    def build_profile(self, namespace: str = "/", robot: str | None = None) -> Profile:
        profile = load_profile(robot or self.robot_name or "generic")
        return profile.with_camera(*self.camera_override).with_topics(
            self.make_topic_resolver(namespace)
        )


class _RvizParameters(StrictConfig):
    rviz: bool = False


def parse_launch_arguments(arguments: dict[str, str]) -> tuple[NodeParameters, bool]:
    """The parameters from launch arguments over `params_file`, and whether to start RViz."""
    known = [*NodeParameters.model_fields, *LAUNCH_ONLY]
    for key in arguments.keys() - known:
        raise make_unknown_key_error(key, known, "Launch arguments")
    provided = {key: value for key, value in arguments.items() if value != ""}
    values: dict[str, Any] = {}
    if "params_file" in provided:
        values = _read_parameter_file(Path(provided["params_file"]), provided.get("namespace", ""))
    values |= {key: value for key, value in provided.items() if key not in LAUNCH_ONLY}
    parameters = validate_config(NodeParameters, values, "Launch arguments")
    if parameters.simulated and parameters.use_sim_time:
        raise ConfigError("The simulator publishes no /clock.", "Leave use_sim_time off with sim.")
    if not parameters.simulated and (parameters.scene or parameters.routes):
        raise ConfigError(
            "scene and routes configure the simulator, but sim is false.",
            "Add sim:=true, or omit them to drive a real robot.",
        )
    if parameters.simulated and "start_area_clear" not in values:
        parameters = parameters.model_copy(update={"start_area_clear": True})
    parameters.build_profile()
    return parameters, validate_config(
        _RvizParameters, {"rviz": provided.get("rviz", False)}, "Launch arguments"
    ).rviz


def _read_parameter_file(path: Path, namespace: str) -> dict[str, Any]:
    """ROS would silently ignore a file whose node name does not match."""
    names = ("**", f"**/{NODE_NAME}", NODE_NAME, f"{namespace.strip('/')}/{NODE_NAME}")
    sections = [
        section.get("ros__parameters") if isinstance(section, dict) else None
        for name, section in read_yaml(path.expanduser()).items()
        if str(name).strip("/") in names
    ]
    if not sections or not all(isinstance(section, dict) for section in sections):
        raise ConfigError(
            f"{path} has no parameters for this node.",
            f"Put them under '{NODE_NAME}:' and then 'ros__parameters:'.",
        )
    values = {key: value for section in sections for key, value in (section or {}).items()}
    validate_config(NodeParameters, values, str(path))
    return values
