"""Names and fields of the vendors' message types that the navigator reads."""

WHEEL_STATUS = "irobot_create_msgs/msg/WheelStatus"
HAZARD_VECTOR = "irobot_create_msgs/msg/HazardDetectionVector"
BUMPER_EVENT = "kobuki_ros_interfaces/msg/BumperEvent"
CLIFF_EVENT = "kobuki_ros_interfaces/msg/CliffEvent"
WHEEL_DROP_EVENT = "kobuki_ros_interfaces/msg/WheelDropEvent"

# For recordings, which are written and read without the vendors' packages.
DEFINITIONS = {
    WHEEL_STATUS: (
        "std_msgs/Header header\nint16 current_ma_left\nint16 current_ma_right\n"
        "int16 pwm_left\nint16 pwm_right\nbool wheels_enabled"
    ),
    "irobot_create_msgs/msg/HazardDetection": "std_msgs/Header header\nuint8 type",
    HAZARD_VECTOR: "std_msgs/Header header\nirobot_create_msgs/HazardDetection[] detections",
    BUMPER_EVENT: "uint8 bumper\nuint8 state",
    CLIFF_EVENT: "uint8 sensor\nuint8 state\nuint16 bottom",
    WHEEL_DROP_EVENT: "uint8 wheel\nuint8 state",
}
