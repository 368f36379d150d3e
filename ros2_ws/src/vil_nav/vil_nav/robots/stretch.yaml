# Hello Robot Stretch, with the D435i on its head. See docs/robots/stretch.md.
format_version: 1
recognised_by: [stretch/joint_states, stretch/cmd_vel]
aliases:
  camera: [camera/camera]
base:
  radius_m: 0.22
  tail_m: 0.28
  top_above_camera_m: 0.1
  max_speed_m_s: 0.26
  max_turn_rad_s: 1.0
  # The ramp that the driver asks of each wheel, which may be all the braking there is.
  max_acceleration_m_s2: 0.12
  max_turn_acceleration_rad_s2: 0.76
  max_wheel_speed_m_s: 0.3
  wheel_separation_m: 0.315
  odometry_topic: odom
  velocity_topic: stretch/cmd_vel
rig:
  projection: pinhole
  height_m: 1.32
  tilt_deg: -12
  # The camera is mounted upright: the right of its image points at the floor.
  roll_deg: 90
  depth_range_m: 4
  colour_topic: camera/color/image_raw
  colour_info_topic: camera/color/camera_info
  depth_topic: camera/aligned_depth_to_color/image_raw
  depth_info_topic: camera/aligned_depth_to_color/camera_info
  no_depth_remedy: Run `ros2 launch stretch_core d435i_low_resolution.launch.py`.
head:
  interface: follow_joint_trajectory
  command_topic: stretch_controller/follow_joint_trajectory
  pan_joint: joint_head_pan
  tilt_joint: joint_head_tilt
  pan_range_deg: [-220, 84]
  tilt_range_deg: [-85, 23]
  max_speed_deg_s: 170
  lens_arm_m: 0.04
  # Its servos are read at 15 Hz, and the readings are stamped when they are published.
  joint_lag_s: 0.033
laser: {scan_topic: scan_filtered, height_m: 0.17, yaw_deg: 180}
driver:
  joint_states_topic: stretch/joint_states
  # Unless the wrist is turned in, the gripper stands out beside the base.
  stowed: {wrist_extension: [-0.05, 0.05], joint_wrist_yaw: [2.5, 4.2]}
  stow_remedy: Run `ros2 service call /stow_the_robot std_srvs/srv/Trigger`.
  run_stop_topic: is_runstopped
  gamepad_topic: joy
  homed_topic: is_homed
  mode_topic: mode
  mode_service: switch_to_navigation_mode
simulation:
  hfov_deg: 69
  colour_size_px: [160, 90]
  depth_size_px: [160, 90]
  published_colour_size_px: [1280, 720]
  published_depth_size_px: [1280, 720]
  published_rate_hz: 15
  depth_noise_m: 0.004
  depth_hole_share: 0.05
  depth_limits_m: [0.2, 8]
  depth_outlier_fraction: 0.001
  min_reflectance: 0.08
  floor_reflections: true
  max_pitch_deg: 2
  latency_s: 0.1
  odometry_drift: 0.01
  reliable: true
