"""Message types by name, since a vendor's are installed only where its robot is."""

import importlib
from typing import Any

from vil_nav.errors import ConfigError

HEAD_TYPES = {
    "follow_joint_trajectory": "control_msgs/action/FollowJointTrajectory",
    "joint_group": "interbotix_xs_msgs/msg/JointGroupCommand",
}


def import_interface(name: str) -> Any:
    """The class of a name such as `control_msgs/action/FollowJointTrajectory`."""
    package, category, class_name = name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.{category}"), class_name)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise ConfigError(
            f"This needs the ROS package {package}, which is not installed.",
            "Source the workspace that has the robot's driver, or install that package.",
        ) from error
