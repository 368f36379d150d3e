"""Start the navigator, and with `sim:=true` a simulated robot for it to drive.

`ros2 launch` runs under the system interpreter, whichever virtual environment is active, so this
file imports only ROS and the standard library. The package's `configure` executable validates the
arguments under the interpreter that the nodes use.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

# For --show-args. A test compares these with the descriptions in vil_nav.ros.node_parameters.
ARGUMENTS = {
    "camera_height": "Metres above the floor, auto to fit the floor, or profile.",
    "camera_tilt": "Degrees, positive up, auto to fit the floor, or profile.",
    "robot": "auto, a built-in profile, or a YAML file.",
    "controller": "builtin, or nav2 to hand it the goals.",
    "record": "A directory for an MCAP recording.",
    "model": "A bundle's directory, instead of the shipped model.",
    "device": "auto, cpu, cuda or tensorrt.",
    "precision": "Such as fp32 or int8.",
    "threads": "For inference; 0 is automatic.",
    "sim": "true or habitat: drive a simulator, whose topics are in /sim.",
    "habitat_python": "The Python that has habitat-sim.",
    "seed": "The simulator's home and episode.",
    "scene": "With sim: a GLB file, instead of a generated home.",
    "routes": "With sim: a routes file, with starts and goals.",
    "route": "The zero-based index of a route in routes.",
    "dry_run": "Publish one goal, and never a velocity.",
    "start_area_clear": "Assert that unobserved floor at the start is clear.",
    "sensor_timeout_s": "Stop when depth or odometry is older than this.",
    "max_distance_m": "End an instruction after driving this many metres.",
    "max_duration_s": "End an instruction after this many seconds.",
    "use_sim_time": "Follow /clock.",
    "params_file": "A ROS parameter file; arguments override it.",
    "namespace": "The namespace of the node and of its relative topics.",
    "rviz": "Also start RViz.",
}
# The launch system reads these itself.
_RESERVED_ARGUMENTS = {
    "emulate_tty",
    "launch-prefix",
    "launch-prefix-filter",
    "sigkill_timeout",
    "sigterm_timeout",
}
_SHUTDOWN_TIMEOUT_S = 8.0


def generate_launch_description() -> LaunchDescription:
    # An empty default leaves the value to params_file, and then to the node.
    declared = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_create_nodes)])


def _create_nodes(context: LaunchContext) -> list[Node]:
    names = set(ARGUMENTS)
    # launch ignores a misspelt argument. When this file is included, the others are not ours.
    if any(word.endswith(Path(__file__).name) for word in sys.argv):
        names |= {word.partition(":=")[0] for word in context.argv} - _RESERVED_ARGUMENTS
    arguments = {name: context.launch_configurations.get(name, "") for name in names}
    configuration = _resolve_configuration(context, arguments)
    parameters = {
        name: ParameterValue(value, value_type=type(value))
        for name, value in configuration["parameters"].items()
    }
    common = {
        "package": "vil_nav",
        "namespace": arguments["namespace"],
        "output": "screen",
        "additional_env": configuration["environment"]
        | {"VIL_NAV_SUPERVISOR_PID": str(os.getpid())},
    }
    nodes = [
        Node(executable=name, parameters=[parameters], on_exit=_on_node_exit, **common)
        for name in configuration["executables"]
    ]
    if configuration["rviz"]:
        rviz_path = ExecutableInPackage("rviz2", "rviz2").perform(context)
        command = [rviz_path, "-d", str(Path(__file__).with_name("navigate.rviz"))]
        clock = {"use_sim_time": parameters["use_sim_time"]}
        nodes.append(Node(executable="rviz", arguments=command, parameters=[clock], **common))
    _forward_sigterm(nodes)
    return nodes


def _resolve_configuration(context: LaunchContext, arguments: dict[str, str]) -> dict[str, Any]:
    """Return the object that vil_nav.ros.launch_configuration prints, or raise its error."""
    executable = ExecutableInPackage("configure", "vil_nav").perform(context)
    result = subprocess.run(
        [executable], input=json.dumps(arguments), stdout=subprocess.PIPE, text=True, check=False
    )
    if result.returncode:
        raise RuntimeError(f"{executable} exited with {result.returncode}; its message is above.")
    configuration: dict[str, Any] = json.loads(result.stdout.splitlines()[-1])
    if "error" in configuration:
        raise RuntimeError(configuration["error"])
    return configuration


def _forward_sigterm(nodes: list[Node]) -> None:
    """On SIGTERM, terminate `nodes` and wait for them before the launch process exits.

    launch signals no child on SIGTERM, and ignores it as PID 1 of a container. The wait lets the
    last zero velocity be published before the container's remaining processes are killed.
    """

    def handle_sigterm(signal_number: int, _frame: Any) -> None:
        pids = [node.process_details.get("pid") for node in nodes if node.process_details]
        pids = [pid for pid in pids if pid and _is_running(pid)]
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal_number)
        deadline_s = time.monotonic() + _SHUTDOWN_TIMEOUT_S
        while any(map(_is_running, pids)) and time.monotonic() < deadline_s:
            time.sleep(0.02)
        signal.signal(signal_number, previous_handler)
        signal.raise_signal(signal_number)

    previous_handler = signal.signal(signal.SIGTERM, handle_sigterm)


def _is_running(child_pid: int) -> bool:
    """WNOWAIT leaves the exit status for launch to collect."""
    try:
        return os.waitid(os.P_PID, child_pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
    except ChildProcessError:
        return False


def _on_node_exit(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
    """Without an exception, `ros2 launch` would exit with 0 after a node failed."""
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed; its message is above.")
    return Shutdown()
