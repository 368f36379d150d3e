"""Start RViz with the robot's odometry frame as its fixed frame.

The frame is known only at run time: a LoCoBot's is `odom` on a Create 3, and `locobot/odom` on a
Kobuki. The arguments are RViz's command line, which replaces this process.
"""

import os
import sys

import rclpy
from nav_msgs.msg import Path
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from vil_nav.ros import NODE_NAME
from vil_nav.ros.messages import LATCHED
from vil_nav.ros.supervisor import watch_supervisor


def wait_for_odometry_frame(node: Node) -> str:
    """Return the frame of the navigator's `path`, which it publishes once it has odometry."""
    paths: list[Path] = []
    subscription = node.create_subscription(Path, f"{NODE_NAME}/path", paths.append, LATCHED)
    node.get_logger().info(
        f"RViz starts when the robot's odometry arrives and {subscription.topic_name} is published."
    )
    while not paths:
        rclpy.spin_once(node, timeout_sec=0.2)
    return str(paths[0].header.frame_id)


def main() -> None:
    watch_supervisor()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node(f"{NODE_NAME}_rviz")
    try:
        frame = wait_for_odometry_frame(node)
    finally:
        node.destroy_node()
        rclpy.shutdown()
    executable, *arguments = sys.argv[1:]
    os.execvp(executable, [executable, "--fixed-frame", frame, *arguments])
