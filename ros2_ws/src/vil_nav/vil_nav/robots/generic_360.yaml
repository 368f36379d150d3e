# A round base with one equirectangular RGB-D camera, whose middle column faces forward.
format_version: 1
recognised_by: [panorama/color/image_raw]
base:
  radius_m: 0.18
  headroom_m: 1.8
  max_speed_m_s: 0.4
  max_turn_rad_s: 1.2
  max_acceleration_m_s2: 0.8
  max_turn_acceleration_rad_s2: 3.0
  odometry_topic: odom
  velocity_topic: cmd_vel
rig:
  projection: equirectangular
  height_m: 1.25
  colour_topic: panorama/color/image_raw
  depth_topic: panorama/depth/image_raw
simulation:
  colour_size_px: [640, 320]
  depth_size_px: [256, 128]
