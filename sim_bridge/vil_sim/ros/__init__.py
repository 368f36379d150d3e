"""The simulator behind real ROS 2 topics."""
