"""The navigator node and its messages: the robot's only rclpy code."""

NODE_NAME = "vil_nav"
