"""`vil-nav demo`: the navigator node drives the simulator over real ROS 2 topics."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from vil_nav.commands.common_options import CameraHeight, CameraTilt
from vil_nav.commands.common_options import build_parameters as checked_settings
from vil_nav.errors import ConfigError, VilNavError
from vil_nav.geometry import Array, path_length_m
from vil_nav.messages import decoding
from vil_nav.messages.status_values import SUCCESS_REASONS
from vil_nav.ros import messages
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.status import NavigationState, StatusReason
from vil_sim.evaluation.metrics import Trajectory, score_trajectory
from vil_sim.report.video import FRAME_RATE_HZ, SPEED_UP, StateSample, VideoRenderer
from vil_sim.ros.navigator_client import NavigatorClient, open_isolated_client
from vil_sim.ros.node import create_robot
from vil_sim.ros.robot_topics import RobotTopics
from vil_sim.ros.vendor_types import build_packages, list_vendor_packages
from vil_sim.worlds.simulated_robot import SimulatedRobot
from vil_sim.worlds.world import HabitatPythonOption, OpenScene, SimOption, open_simulator

# The first start downloads the models' backbones.
_START_TIMEOUT_S = 900.0
# Added to max_duration_s, which omits the preparation of the robot and waits for its sensors.
_RUN_TIMEOUT_MARGIN_S = 300.0


def main(
    robot: Annotated[str, typer.Option(help="A profile's name, or a YAML file.")] = "generic",
    camera_height: CameraHeight = "profile",
    camera_tilt: CameraTilt = "profile",
    seed: Annotated[int, typer.Option(help="Picks the home and the episode.")] = 0,
    scene: Annotated[
        str, typer.Option(help="A GLB file [default: the routes file's, or a generated home].")
    ] = "",
    routes: Annotated[str, typer.Option(help="A routes file, with starts and goals.")] = "",
    route: Annotated[int, typer.Option(help="The zero-based index of a route in --routes.")] = 0,
    instruction: Annotated[
        str | None, typer.Option(help="Your own words. Success is still the episode's goal.")
    ] = None,
    model: Annotated[str, typer.Option(help="A bundle, instead of the shipped model.")] = "",
    out: Annotated[Path, typer.Option(help="The folder for the video.")] = Path("demo_out"),
    record: Annotated[str, typer.Option(help="A folder for an MCAP recording.")] = "",
    sim: SimOption = "builtin",
    habitat_python: HabitatPythonOption = "",
) -> dict[str, Any]:
    """Send an instruction over ROS 2, drive a simulated robot, and write a video."""
    options = {"camera_height": camera_height, "camera_tilt": camera_tilt, "seed": seed}
    simulated = {"sim": sim, "start_area_clear": True}
    simulated |= {"scene": scene, "routes": routes, "route": route}
    settings = checked_settings(**options, **simulated, robot=robot, model=model, record=record)
    if scene and not routes and instruction is None:
        raise ConfigError(
            "--scene alone provides no instruction.", "Add --routes FILE or --instruction TEXT."
        )
    with open_simulator(settings.sim, habitat_python) as open_scene:
        return _run_demo(settings, open_scene, instruction, out)


def _run_demo(
    settings: NodeParameters, open_scene: OpenScene, instruction: str | None, out: Path
) -> dict[str, Any]:
    episode, simulated_robot = create_robot(settings, settings.build_profile(), open_scene)
    if instruction is not None:
        episode = replace(episode, instruction=instruction)
    out.mkdir(parents=True, exist_ok=True)
    build_packages(list_vendor_packages(simulated_robot.profile))

    with open_isolated_client() as client, client.start_navigator(settings.as_parameters()):
        RobotTopics(client.node, simulated_robot)
        client.wait_until_ready(_START_TIMEOUT_S)
        recorder = _Recorder(client, simulated_robot)
        timeout_s = settings.max_duration_s + _RUN_TIMEOUT_MARGIN_S
        ending = client.run_instruction(episode.instruction, timeout_s)
        recorder.record()
    has_started = "goal" in client.latest or ending.reason is StatusReason.NOT_FOUND
    if ending.state is NavigationState.FAILED and not has_started:
        raise VilNavError(ending.message, ending.remedy)

    print("Writing the video...", file=sys.stderr)
    video, still = out / "demo.mp4", out / "demo.png"
    VideoRenderer(simulated_robot, episode, recorder.samples).write_video(video, still)
    trace = Trajectory.from_poses(
        simulated_robot.trajectory,
        simulated_robot.collisions,
        client.message_counts["place"],
        ending.reason.value,
    )
    # Without a goal, success depends only on how the navigator says that the task ended.
    expected_reasons = (StatusReason.NOT_FOUND,) if episode.is_target_absent else SUCCESS_REASONS
    scores = (
        None if episode.goal is None else score_trajectory(episode, trace, simulated_robot.scene)
    )
    return {
        "success": (scores is None or bool(scores["sr"])) and ending.reason in expected_reasons,
        "collisions": trace.collisions + simulated_robot.falls,
        "instruction": episode.instruction,
        "ending": trace.ending,
        "message": ending.message,
        "confidence": ending.sighting and ending.sighting.confidence,
        "distance_to_goal_m": round(scores["ne"], 2) if scores else None,
        "driven_m": round(path_length_m(trace.path), 2),
        "decisions": trace.decisions,
        "duration_s": round(recorder.samples[-1].time_s, 1),
        "video": video,
        "picture": still,
    }


class _Recorder:
    """Samples the navigator's topics, and the true pose, for the video."""

    def __init__(self, client: NavigatorClient, robot: SimulatedRobot) -> None:
        self._operator, self._robot, self._started_s = client, robot, time.monotonic()
        self.samples: list[StateSample] = []
        client.node.create_timer(SPEED_UP / FRAME_RATE_HZ, self.record)

    def record(self) -> None:
        latest = self._operator.latest
        shown: dict[str, Any] = {}
        if "heatmap" in latest:
            shown["heatmap"] = decoding.to_depth_m(latest["heatmap"])
        if "obstacles" in latest:
            shown["grid"] = messages.to_grid(latest["obstacles"])
        if "goal" in latest:
            shown["goal"] = _to_xy_array([latest["goal"].pose.position])
        if "path" in latest:
            shown["path"] = _to_xy_array(
                [stamped.pose.position for stamped in latest["path"].poses]
            )
        if "graph" in latest:
            markers = [marker for marker in latest["graph"].markers if marker.ns != "edges"]
            shown |= {marker.ns: _to_xy_array(marker.points) for marker in markers}
        status, events = self._operator.status, self._operator.events
        shown["reason"] = status.message or (events[-1].reason if events else "")
        if sighting := status.sighting or (events[-1].sighting if events else None):
            shown["sighting"] = np.array([sighting.position[:2]])
        elapsed_s, state = time.monotonic() - self._started_s, status.state.value
        self.samples.append(StateSample(self._robot.pose, elapsed_s, state, **shown))


def _to_xy_array(points: list[Any]) -> Array:
    return np.array([(point.x, point.y) for point in points]).reshape(-1, 2)
