# TurtleBot 4 Standard, with its fixed OAK-D. See docs/robots/turtlebot4.md.
format_version: 1
recognised_by: [oakd/rgb/preview/image_raw, oakd/stereo/image_raw]
base:
  radius_m: 0.175
  top_above_camera_m: 0.12
  headroom_m: 0.9
  max_speed_m_s: 0.3
  max_turn_rad_s: 1.6
  max_acceleration_m_s2: 0.8
  max_turn_acceleration_rad_s2: 4.0
  max_wheel_speed_m_s: 0.306
  wheel_separation_m: 0.233
  odometry_topic: odom
  velocity_topic: cmd_vel
  velocity_stamped: true
rig:
  projection: pinhole
  height_m: 0.24
  ahead_m: -0.06
  depth_range_m: 4
  min_depth_m: 0.7
  colour_topic: oakd/rgb/preview/image_raw
  colour_info_topic: oakd/rgb/preview/camera_info
  depth_topic: oakd/stereo/image_raw
  depth_info_topic: oakd/stereo/camera_info
  no_depth_remedy: >-
    Depth is off on a stock TurtleBot 4. Set `i_pipeline_type: RGBD` in turtlebot4_bringup's
    config/oakd_pro.yaml (oakd_lite.yaml on the Lite), restart its service, and undock.
laser: {scan_topic: scan, height_m: 0.19, ahead_m: -0.04, yaw_deg: 90}
driver:
  wheel_status_topic: wheel_status
  hazard_topic: hazard_detection
  gamepad_topic: joy
simulation:
  hfov_deg: 69
  # The colour preview is the middle square of the picture.
  colour_hfov_deg: 42
  colour_size_px: [96, 96]
  depth_size_px: [160, 90]
  published_colour_size_px: [250, 250]
  published_depth_size_px: [1280, 720]
  published_rate_hz: 30
  depth_noise_m: 0.004
  depth_hole_share: 0.05
  depth_limits_m: [0.7, 8]
  depth_outlier_fraction: 0.001
  min_reflectance: 0.08
  floor_reflections: true
  max_pitch_deg: 2
  latency_s: 0.1
  odometry_drift: 0.01
