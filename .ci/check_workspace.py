"""Checks the colcon install directory in the first argument, whose setup.bash is sourced."""

import json
import subprocess
import sys
from pathlib import Path

from ament_index_python import get_package_prefix
from rclpy.serialization import deserialize_message, serialize_message
from vil_nav_interfaces.action import FollowInstruction

import vil_nav
import vil_sim

install_directory = Path(sys.argv[1])
for package in ("vil_nav", "vil_nav_interfaces"):
    assert Path(get_package_prefix(package)) == install_directory / package

# The workspace must take precedence over the editable install in .venv.
prefix = install_directory / "vil_nav"
for module in (vil_nav, vil_sim):
    assert Path(module.__file__).is_relative_to(prefix), module.__file__
assert (prefix / "share/vil_nav/launch/navigate.launch.py").is_file()
for name in ("compact", "language", "semantic"):
    assert list(Path(vil_nav.__file__).parent.glob(f"models/{name}/*.onnx")), name
configuration = subprocess.check_output([prefix / "lib/vil_nav/configure"], input=b"{}")
assert json.loads(configuration)["executables"] == ["navigator"]

goal = FollowInstruction.Goal(instruction="Go to the kitchen.")
assert deserialize_message(serialize_message(goal), FollowInstruction.Goal) == goal
