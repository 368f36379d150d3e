<?xml version="1.0"?>
<package format="3">
  <name>vil_nav</name>
  <version>0.6.0</version>
  <description>Vision-language navigation for ROS 2 robots</description>
  <maintainer email="maintainers@example.invalid">vil_nav maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- ONNX Runtime and the other Python libraries come from pip: see docs/robot.md. -->
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
