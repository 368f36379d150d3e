"""Options and output fields that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from vil_nav.config.yaml_loader import validate_config
from vil_nav.policy.decision import Decision
from vil_nav.ros.node_parameters import NodeParameters

Robot = Annotated[str, typer.Option(help="auto, a profile's name, or a YAML file.")]
Namespace = Annotated[str, typer.Option(help="The namespace of the robot's topics.")]
CameraHeight = Annotated[str, typer.Option(help="Metres above the floor, or auto to fit it.")]
CameraTilt = Annotated[str, typer.Option(help="Degrees, positive up, or auto to fit it.")]
Model = Annotated[Path | None, typer.Option(help="A bundle [default: the built-in model].")]
Sim = Annotated[bool, typer.Option("--sim", help="Use the simulator's topics, under /sim.")]


def build_parameters(**values: Any) -> NodeParameters:
    return validate_config(NodeParameters, values, "Options")


def make_namespace_absolute(namespace: str) -> str:
    return "/" + namespace.strip().strip("/")


def describe_decision(decision: Decision) -> dict[str, Any]:
    return {
        "stop": decision.stop,
        "target": np.round(decision.target, 3),
        "reason": decision.reason.value,
        "waypoints": np.round(decision.waypoints, 3),
        "options": [
            {
                "position": option.position and np.round(option.position, 3),
                "probability": round(option.probability, 4),
            }
            for option in decision.options
        ],
    }
