"""Decoding of ROS messages without rclpy, for the node and for replay."""
