"""Start Nav2 with its velocity output remapped to the navigator, for `controller:=nav2`.

Every argument other than `nav2_launch_file`, such as `map` or `params_file`, is passed to Nav2.
"""

import os
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_ros.actions import SetRemap

# Relative, so that it resolves in the namespace that Nav2 and the navigator share.
VELOCITY_TOPIC = "vil_nav/nav2_velocity"
# The publishers that reach the base, as NODE:TOPIC. The first matching rule applies, and these
# precede Nav2's own, so a rule without a node name would bypass the smoother and the monitor.
OUTPUTS = ["collision_monitor:cmd_vel", "docking_server:cmd_vel", "following_server:cmd_vel"]
# Before Jazzy, nav2_bringup starts no collision monitor.
HUMBLE_OUTPUTS = ["velocity_smoother:cmd_vel_smoothed", "behavior_server:cmd_vel"]


def generate_launch_description() -> LaunchDescription:
    launch_file = DeclareLaunchArgument(
        "nav2_launch_file",
        default_value="bringup_launch.py",
        description="A launch file of nav2_bringup, or the path of another one that starts Nav2.",
    )
    return LaunchDescription([launch_file, OpaqueFunction(function=_include_nav2)])


def _include_nav2(context: LaunchContext) -> list[GroupAction]:
    arguments = [
        (name, value)
        for name, value in context.launch_configurations.items()
        if isinstance(value, str)
    ]
    path = _find_launch_file(context.launch_configurations["nav2_launch_file"])
    nav2 = IncludeLaunchDescription(AnyLaunchDescriptionSource(path), launch_arguments=arguments)
    outputs = HUMBLE_OUTPUTS if os.environ.get("ROS_DISTRO") in ("humble", "iron") else OUTPUTS
    return [GroupAction([*(SetRemap(output, VELOCITY_TOPIC) for output in outputs), nav2])]


def _find_launch_file(name: str) -> str:
    path = Path(name).expanduser()
    if os.sep not in name and not path.is_file():
        path = Path(get_package_share_directory("nav2_bringup"), "launch", name)
    if not path.is_file():
        raise RuntimeError(f"nav2_launch_file is {name!r}, but {path} does not exist.")
    return str(path.absolute())
