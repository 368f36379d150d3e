"""`vil-nav doctor`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from vil_nav.commands import common_options
from vil_nav.errors import ConfigError, DeviceError, VilNavError
from vil_nav.navigation.task_preparation import load_task_models
from vil_nav.perception.panorama import SensorSpec
from vil_nav.policy.policy import load_policy
from vil_nav.robots.registry import load_profile
from vil_nav.ros.cpu_load import measure_cpu_share
from vil_nav.ros.diagnostic_checks import (
    DiagnosticResult,
    check_camera,
    check_commands,
    check_cpu,
    check_topics,
)
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.ros.topic_monitor import open_topic_monitor
from vil_nav.sensors.sensor_buffer import SENSOR_TIMEOUT_S


def main(
    robot: common_options.Robot = "auto",
    namespace: common_options.Namespace = "",
    camera_height: common_options.CameraHeight = "profile",
    camera_tilt: common_options.CameraTilt = "profile",
    model: common_options.Model = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or tensorrt.")] = "auto",
    sim: common_options.Sim = False,
    use_sim_time: Annotated[bool, typer.Option("--use-sim-time", help="Follow /clock.")] = False,
    seconds: Annotated[
        float, typer.Option(min=1, max=60, help="Duration of the measurement.")
    ] = 3.0,
    sensor_timeout_s: Annotated[
        float, typer.Option(help="The node's parameter of this name.")
    ] = SENSOR_TIMEOUT_S,
) -> dict[str, Any]:
    """Check the models and a live robot, and give a remedy for each finding. Nothing moves."""
    camera = {"camera_height": camera_height, "camera_tilt": camera_tilt}
    parameters = common_options.build_parameters(
        robot=robot, sim=sim, use_sim_time=use_sim_time, sensor_timeout_s=sensor_timeout_s, **camera
    )
    if parameters.robot_name:
        load_profile(parameters.robot_name)
    model_result, sensor_spec = _check_model(model, device)
    results = [
        model_result,
        _check_task_models(model, device),
        *_check_robot(
            parameters, common_options.make_namespace_absolute(namespace), seconds, sensor_spec
        ),
    ]
    return {
        "findings": [
            {key: value for key, value in asdict(result).items() if value} for result in results
        ],
        "success": all(result.level != "error" for result in results),
    }


def _check_model(model: Path | None, device: str) -> tuple[DiagnosticResult, SensorSpec | None]:
    try:
        policy = load_policy(model, device=device)
    except VilNavError as error:
        check = "execution provider" if isinstance(error, DeviceError) else "model"
        return DiagnosticResult(check, "error", error.cause, error.remedy), None
    return DiagnosticResult(
        "model and execution provider", "ok", policy.description
    ), policy.contract


def _check_task_models(model: Path | None, device: str) -> DiagnosticResult:
    check = "language and semantic models"
    try:
        load_task_models(model, device)
    except VilNavError as error:
        return DiagnosticResult(check, "error", error.cause, error.remedy)
    return DiagnosticResult(check, "ok", "The instruction parser and the image-text model load.")


def _check_robot(
    parameters: NodeParameters, namespace: str, seconds: float, sensor_spec: SensorSpec | None
) -> Iterator[DiagnosticResult]:
    try:
        with open_topic_monitor(parameters, namespace) as monitor:
            yield DiagnosticResult("robot", "ok", str(monitor.robot_name))
            monitor.collect_messages(seconds)
            yield (cpu := check_cpu(measure_cpu_share()))
            yield from check_topics(monitor, parameters.sensor_timeout_s, cpu)
            yield from check_commands(monitor)
            yield from check_camera(monitor, sensor_spec)
    except ConfigError as error:
        yield DiagnosticResult.from_fault("robot", error, "")
