"""Selects the test modules that run without ROS and PyTorch."""

import re

# Only a test module's own imports count. An indirect import through the product must fail.
_EXCLUDED_IMPORT = re.compile(
    r"^(from|import) (rclpy|\w+_msgs|\w+_srvs|torch|vil_train|vil_sim\.ros)\b", re.MULTILINE
)


def imports_ros_or_torch(path):
    return path.match("test_*.py") and bool(_EXCLUDED_IMPORT.search(path.read_text("utf-8")))
