"""The launch files' imports and data, and the executables that they start."""

import ast
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from geometry_msgs.msg import Twist
from nav_msgs.msg import Path as PathMessage
from rclpy.action import ActionServer
from rclpy.node import Node
from std_msgs.msg import Header

from vil_nav.ros.interfaces import import_interface
from vil_nav.ros.launch_configuration import resolve_configuration
from vil_nav.ros.messages import LATCHED
from vil_nav.ros.nav2 import NAVIGATE_TO_POSE, Nav2Client
from vil_nav.ros.node_parameters import LAUNCH_ONLY, NodeParameters
from vil_sim.ros.navigator_client import open_isolated_client
from vil_sim.ros.vendor_types import build_packages

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "ros2_ws/src/vil_nav"
# From nav2_bringup's navigation_launch.py: each node's velocity topics, and its own remap rules.
TO_SMOOTHER = ["cmd_vel:=cmd_vel_nav"]
JAZZY_NODES = {
    "controller_server": ("cmd_vel", TO_SMOOTHER),
    "behavior_server": ("cmd_vel", TO_SMOOTHER),
    "velocity_smoother": ("cmd_vel_smoothed", TO_SMOOTHER),
    "collision_monitor": ("cmd_vel", []),
    "docking_server": ("cmd_vel", []),
    "following_server": ("cmd_vel", []),
}
HUMBLE_NODES = {
    "controller_server": ("cmd_vel", TO_SMOOTHER),
    "behavior_server": ("cmd_vel", []),
    "velocity_smoother": ("cmd_vel_smoothed", [*TO_SMOOTHER, "cmd_vel_smoothed:=cmd_vel"]),
}


def read_constant(file_name, name):
    for statement in ast.parse((ROOT / "launch" / file_name).read_text()).body:
        if isinstance(statement, ast.Assign) and statement.targets[0].id == name:
            return ast.literal_eval(statement.value)
    raise KeyError(name)


def run_configure(arguments):
    command = [sys.executable, PACKAGE / "scripts/configure"]
    output = subprocess.check_output(command, input=json.dumps(arguments), text=True, timeout=120)
    return json.loads(output)


@pytest.mark.parametrize("path", sorted(ROOT.glob("launch/*.py")), ids=lambda path: path.name)
def test_launch_file_imports_load_without_the_project(path):
    """Every import is a ROS package that package.xml declares, or loads with no site packages."""
    declared = {
        each.text for each in ElementTree.parse(PACKAGE / "package.xml").iter("exec_depend")
    }
    modules = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module)
    remaining = sorted(name for name in modules if name.partition(".")[0] not in declared)
    assert "importlib" not in remaining

    def try_import(names):
        command = [sys.executable, "-I", "-S", "-c", f"import {', '.join(names)}"]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert "No module named 'vil_nav'" in try_import(["vil_nav"])
    assert try_import(remaining) == ""


def test_declared_arguments_match_the_settings():
    expected = {name: field.description for name, field in NodeParameters.model_fields.items()}
    assert read_constant("navigate.launch.py", "ARGUMENTS") == expected | LAUNCH_ONLY


def test_configure_returns_typed_parameters():
    configuration = run_configure({"camera_height": "1", "seed": "", "sim": "true", "rviz": "1"})
    parameters = configuration["parameters"]
    assert (repr(parameters["camera_height"]), repr(parameters["seed"])) == ("1.0", "0")
    assert (configuration["executables"], configuration["rviz"]) == (
        ["navigator", "simulator"],
        True,
    )


def test_configure_reports_a_misspelt_argument():
    assert "Did you mean camera_height" in run_configure({"camera_heigth": "1"})["error"]


def test_a_real_robot_gets_no_simulator():
    configuration = resolve_configuration({"robot": "stretch"})
    assert (configuration["executables"], configuration["environment"]) == (["navigator"], {})


def test_configure_returns_the_environment_for_vendor_types(monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    for name, value in run_configure({"sim": "true", "robot": "turtlebot4"})["environment"].items():
        monkeypatch.setenv(name, value)
    code = "from irobot_create_msgs.msg import WheelStatus as T; type(T).__import_type_support__()"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("frame", ["odom", "locobot/odom"])
def test_rviz_gets_the_odometry_frame(frame):
    with open_isolated_client() as client:
        publisher = client.node.create_publisher(PathMessage, "/r1/vil_nav/path", LATCHED)
        publisher.publish(PathMessage(header=Header(frame_id=frame)))
        arguments = ["-d", "navigate.rviz", "--ros-args", "-r", "__ns:=/r1"]
        command = [sys.executable, PACKAGE / "scripts/rviz", "echo", *arguments]
        output = subprocess.check_output(command, text=True, timeout=60)
    assert output.split() == ["--fixed-frame", frame, *arguments]


@pytest.fixture
def start_nav2():
    """Create Nav2's velocity publishers in the namespace /r1, and the navigator's Nav2 client."""
    build_packages(["nav2_msgs"])
    with open_isolated_client() as client:
        context, nodes = client.node.context, []

        def start(publishers, outputs):
            target = read_constant("nav2.launch.py", "VELOCITY_TOPIC")
            topics = {}
            for name, (topic, own_rules) in publishers.items():
                rules = [*(f"{output}:={target}" for output in outputs), *own_rules]
                arguments = ["--ros-args", *(word for rule in rules for word in ("-r", rule))]
                nodes.append(Node(name, namespace="r1", context=context, cli_args=arguments))
                topics[name] = nodes[-1].create_publisher(Twist, topic, 1).topic_name
            ActionServer(
                nodes[-1], import_interface(NAVIGATE_TO_POSE), "navigate_to_pose", lambda _: None
            )
            nodes.append(Node("vil_nav", namespace="r1", context=context))
            nav2 = Nav2Client(nodes[-1], "/r1/navigate_to_pose", ["/r1/cmd_vel"], lambda: "odom")
            client.wait_until(lambda: "not offer" not in str(nav2.get_fault()), 30, "discovery")
            return nav2, topics

        yield start
        for node in nodes:
            node.destroy_node()


@pytest.mark.parametrize(
    ("publishers", "constant", "internal_topics"),
    [
        (JAZZY_NODES, "OUTPUTS", ["cmd_vel_nav", "cmd_vel_nav", "cmd_vel_smoothed"]),
        (HUMBLE_NODES, "HUMBLE_OUTPUTS", ["cmd_vel_nav"]),
    ],
)
def test_remapped_nav2_is_ready_and_keeps_its_pipeline(
    start_nav2, publishers, constant, internal_topics
):
    client, topics = start_nav2(publishers, read_constant("nav2.launch.py", constant))
    assert client.get_fault() is None
    output_topics = ["vil_nav/nav2_velocity"] * (len(topics) - len(internal_topics))
    assert list(topics.values()) == [f"/r1/{name}" for name in internal_topics + output_topics]


def test_nav2_servers_that_bypass_the_guard_are_named(start_nav2):
    client, _ = start_nav2(JAZZY_NODES, ["collision_monitor:cmd_vel"])
    assert "docking_server, following_server" in str(client.get_fault())
    assert "nav2.launch.py" in str(client.get_fault())
