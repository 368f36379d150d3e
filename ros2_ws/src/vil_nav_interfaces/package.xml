<?xml version="1.0"?>
<package format="3">
  <name>vil_nav_interfaces</name>
  <version>0.6.0</version>
  <description>The FollowInstruction action of vil_nav</description>
  <maintainer email="maintainers@example.invalid">vil_nav maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <depend>geometry_msgs</depend>
  <depend>sensor_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
