"""Writing recordings, reading bags, and replay. None of it needs ROS."""
