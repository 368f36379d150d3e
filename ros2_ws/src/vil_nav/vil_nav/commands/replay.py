"""`vil-nav replay`."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import cv2
import typer

from vil_nav.atomic_write import check_unused, create_directory_atomically
from vil_nav.commands import common_options
from vil_nav.language.parser import InstructionParser
from vil_nav.messages.status_values import format_status_values
from vil_nav.policy.policy import load_policy
from vil_nav.recording.bag_reader import BagReader
from vil_nav.recording.plan_tracker import ReplayedTask
from vil_nav.recording.replay import read_robot_config, replay_bag
from vil_nav.recording.replay_runner import ReplayDecision
from vil_nav.visualization.decision_plot import MAP_RADIUS_M, draw_decision


def main(
    bag: Annotated[Path, typer.Argument(help="A ROS 2 bag, or its .mcap or .db3 file.")],
    instruction: Annotated[str | None, typer.Option(help="Replaces the recorded ones.")] = None,
    robot: common_options.Robot = "auto",
    namespace: common_options.Namespace = "",
    camera_height: common_options.CameraHeight = "profile",
    camera_tilt: common_options.CameraTilt = "profile",
    model: common_options.Model = None,
    out: Annotated[Path, typer.Option(help="A new directory for the images.")] = Path("replay_out"),
) -> dict[str, Any]:
    """List a recording's steps and choices, run the policy on it, and plot each decision."""
    parameters = common_options.build_parameters(
        robot=robot, camera_height=camera_height, camera_tilt=camera_tilt
    )
    check_unused(out)
    reader = BagReader.open(bag)
    decisions: list[dict[str, Any]] = []
    namespace = common_options.make_namespace_absolute(namespace)
    profile, config = read_robot_config(reader, parameters, namespace)
    policy = load_policy(model)

    def save_decision(task: ReplayedTask, result: ReplayDecision) -> None:
        record, file_name = result.record, f"decision_{len(decisions) + 1:03}.png"
        grid = result.copy_grid(record.pose.xy, 1.5 * MAP_RADIUS_M)
        image = cv2.cvtColor(draw_decision(record, grid), cv2.COLOR_RGB2BGR)
        (directory / file_name).write_bytes(cv2.imencode(".png", image)[1].tobytes())
        print(f"Decision {len(decisions) + 1}", file=sys.stderr)
        pose = {"x": record.pose.x, "y": record.pose.y, "yaw": record.pose.yaw}
        decisions.append(
            {"instruction": task.instruction, "step_index": task.step_index}
            | {"time_s": round(result.time_s, 2)}
            | {"place": {key: round(value, 3) for key, value in pose.items()}}
            | {"share_seen": round(result.panorama_coverage, 2)}
            | common_options.describe_decision(record.decision)
            | {"picture": out / file_name}
        )

    with closing(reader), create_directory_atomically(out) as directory:
        load_parser = partial(InstructionParser, model)
        tasks = replay_bag(reader, policy, profile, config, instruction, save_decision, load_parser)
    return {
        "model": policy.description,
        "recorded_with": reader.metadata.get("model"),
        "cut_short": reader.is_truncated,
        "tasks": list(map(_describe_task, tasks)),
        "decisions": decisions,
    }


def _describe_task(task: ReplayedTask) -> dict[str, Any]:
    outcome = task.outcome
    return {
        "instruction": task.instruction,
        "time_s": round(task.time_s, 2),
        "plan": task.plan and task.plan.model_dump(mode="json"),
        "events": [
            {"time_s": round(time_s, 2)} | event.model_dump(mode="json", exclude_none=True)
            for time_s, event in task.events
        ],
        "outcome": outcome and {"message": outcome.message} | format_status_values(outcome),
    }
