"""The part of navigate.launch.py that needs the project, which it runs as a subprocess.

It reads the launch arguments as a JSON object on stdin, and prints one JSON object on stdout.
"""

import importlib
import json
import os
import sys
from typing import Any

from vil_nav.errors import VilNavError
from vil_nav.extras import missing_extra_as_error
from vil_nav.robots.profile import Profile
from vil_nav.ros.node_parameters import parse_launch_arguments


def resolve_configuration(arguments: dict[str, str]) -> dict[str, Any]:
    """Return the `executables` to start, their `parameters` and `environment`, and `rviz`."""
    parameters, rviz = parse_launch_arguments(arguments)
    return {
        "executables": ["navigator", "simulator"] if parameters.simulated else ["navigator"],
        "parameters": parameters.as_parameters(),
        "environment": _build_vendor_types(parameters.build_profile())
        if parameters.simulated
        else {},
        "rviz": rviz,
    }


def _build_vendor_types(profile: Profile) -> dict[str, str]:
    """Return the environment variables that make the simulated robot's message types importable."""
    original = dict(os.environ)
    with missing_extra_as_error():
        # By name, as in the command table: vil_nav has no static dependency on the simulator.
        vendor_types = importlib.import_module("vil_sim.ros.vendor_types")
    vendor_types.build_packages(vendor_types.list_vendor_packages(profile))
    return {name: value for name, value in os.environ.items() if original.get(name) != value}


def main() -> None:
    try:
        configuration = resolve_configuration(json.load(sys.stdin))
    except (VilNavError, OSError) as error:
        configuration = {"error": str(error)}
    print(json.dumps(configuration))
