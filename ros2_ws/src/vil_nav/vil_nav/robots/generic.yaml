# A round base with a ring of twelve RGB-D cameras. Copy this file to describe your own robot.
format_version: 1
recognised_by: [camera_0/color/image_raw]
base:
  radius_m: 0.18
  headroom_m: 1.8
  max_speed_m_s: 0.4
  max_turn_rad_s: 1.2
  max_acceleration_m_s2: 0.8
  max_turn_acceleration_rad_s2: 3.0
  odometry_topic: odom
  velocity_topic: cmd_vel
  velocity_stamped: false
rig:
  projection: pinhole
  height_m: 1.25
  tilt_deg: 0
  yaws_deg: [0, 30, 60, 90, 120, 150, 180, 210, 240, 270, 300, 330]
  colour_topic: camera_{index}/color/image_raw
  colour_info_topic: camera_{index}/color/camera_info
  depth_topic: camera_{index}/depth/image_raw
  depth_info_topic: camera_{index}/depth/camera_info
simulation:
  hfov_deg: 90
  colour_size_px: [196, 196]
  # 120 degrees high, as wide-angle time-of-flight cameras are, so that near floor is in view.
  depth_size_px: [64, 112]
