# Interbotix LoCoBot on a Create 3 or a Kobuki. See docs/robots/locobot.md.
format_version: 1
recognised_by: [locobot/dynamixel/joint_states]
aliases:
  locobot/camera/camera: [locobot/camera]
  locobot/mobile_base/odom: [locobot/odom, mobile_base/odom]
  locobot/mobile_base/cmd_vel: [locobot/commands/velocity, mobile_base/cmd_vel]
  locobot/mobile_base/wheel_status: [locobot/wheel_status, mobile_base/wheel_status]
  locobot/mobile_base/hazard_detection: [locobot/hazard_detection, mobile_base/hazard_detection]
  locobot/events: [locobot/mobile_base/events, mobile_base/events]
base:
  radius_m: 0.25
  # The laser scanner stands on top of the camera's tower.
  top_above_camera_m: 0.16
  headroom_m: 0.9
  max_speed_m_s: 0.26
  max_turn_rad_s: 1.0
  max_acceleration_m_s2: 0.5
  max_turn_acceleration_rad_s2: 2.5
  odometry_topic: locobot/mobile_base/odom
  velocity_topic: locobot/mobile_base/cmd_vel
rig:
  projection: pinhole
  height_m: 0.52
  outward_offset_m: 0.025
  depth_range_m: 4
  colour_topic: locobot/camera/camera/color/image_raw
  colour_info_topic: locobot/camera/camera/color/camera_info
  depth_topic: locobot/camera/camera/aligned_depth_to_color/image_raw
  depth_info_topic: locobot/camera/camera/aligned_depth_to_color/camera_info
  no_depth_remedy: Start the LoCoBot's driver with use_camera:=true rs_camera_align_depth:=true.
head:
  interface: joint_group
  command_topic: locobot/commands/joint_group
  joint_group: camera
  pan_joint: pan
  tilt_joint: tilt
  tilt_joint_counts: down
  pan_range_deg: [-88, 88]
  tilt_range_deg: [-73, 88]
  max_speed_deg_s: 170
  lens_arm_m: 0.053
laser: {scan_topic: locobot/scan, height_m: 0.65, yaw_deg: 180}
driver:
  joint_states_topic: locobot/dynamixel/joint_states
  # Round the sleep poses of the px100, wx200 and wx250s.
  stowed: {waist: [-0.3, 0.3], shoulder: [-2.0, -0.8], elbow: [1.3, 1.8]}
  stow_remedy: Move the arm to its sleep pose.
  wheel_status_topic: locobot/mobile_base/wheel_status
  hazard_topic: locobot/mobile_base/hazard_detection
  bumper_topic: locobot/events/bumper
  cliff_topic: locobot/events/cliff
  wheel_drop_topic: locobot/events/wheel_drop
  gamepad_topic: locobot/commands/joy_raw
  # Its left stick drives the base with no button held.
  gamepad_axes: [1]
simulation:
  # At 640x480 the D435's colour is cropped to 55 by 42 degrees.
  hfov_deg: 55
  colour_size_px: [128, 96]
  depth_size_px: [128, 96]
  published_colour_size_px: [640, 480]
  published_depth_size_px: [640, 480]
  published_rate_hz: 30
  depth_noise_m: 0.004
  depth_hole_share: 0.05
  depth_limits_m: [0.2, 8]
  depth_outlier_fraction: 0.001
  min_reflectance: 0.08
  floor_reflections: true
  max_pitch_deg: 2
  latency_s: 0.1
  odometry_drift: 0.01
