"""Poses, velocities, images, statuses and grids as ROS messages, and back."""

import array
import math

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs import msg as geometry
from nav_msgs.msg import OccupancyGrid
from numpy.typing import ArrayLike
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from vil_nav.control.velocity import Velocity
from vil_nav.geometry import Array
from vil_nav.mapping.grid import CELL_M, CellState, Grid
from vil_nav.messages.status_values import format_status_values
from vil_nav.perception.cameras import Pinhole
from vil_nav.ros import NODE_NAME
from vil_nav.status import NavigationState, Status

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Best effort matches a publisher of either reliability.
NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_OCCUPANCY = {
    CellState.UNKNOWN: -1,
    CellState.LIKELY: 10,
    CellState.UNCERTAIN: 40,
    CellState.ASSUMED: 20,
    CellState.FLOOR: 0,
    CellState.NO_RETURN: 98,
    CellState.DROP: 99,
    CellState.OBSTACLE: 100,
}
_LEVELS = {
    NavigationState.WAITING: DiagnosticStatus.WARN,
    NavigationState.FAILED: DiagnosticStatus.ERROR,
}


def make_point_message(xy: ArrayLike) -> geometry.Point:
    x, y = np.asarray(xy, dtype=float)[:2].tolist()
    return geometry.Point(x=x, y=y)


def make_position_message(xyz: ArrayLike) -> geometry.Point:
    x, y, z = np.asarray(xyz, dtype=float).tolist()
    return geometry.Point(x=x, y=y, z=z)


def make_marker_message(
    header: Header, name: str, shape: int, size_m: float, rgb: tuple[float, ...]
) -> Marker:
    marker = Marker(header=header, ns=name, type=shape)
    marker.scale.x = marker.scale.y = marker.scale.z = size_m
    marker.color = ColorRGBA(r=rgb[0], g=rgb[1], b=rgb[2], a=1.0)
    return marker


def make_pose_message(xy: ArrayLike, yaw_rad: float = 0.0) -> geometry.Pose:
    orientation = geometry.Quaternion(z=math.sin(yaw_rad / 2), w=math.cos(yaw_rad / 2))
    return geometry.Pose(position=make_point_message(xy), orientation=orientation)


def make_twist_message(velocity: Velocity) -> geometry.Twist:
    return geometry.Twist(
        linear=geometry.Vector3(x=float(velocity.forward_m_s)),
        angular=geometry.Vector3(z=float(velocity.turn_rad_s)),
    )


def to_velocity(message: geometry.Twist | geometry.TwistStamped) -> Velocity:
    twist = message.twist if isinstance(message, geometry.TwistStamped) else message
    return Velocity(twist.linear.x, twist.angular.z)


def make_image_message(pixels: Array, header: Header) -> Image:
    """From uint8 RGB, uint16 or float32."""
    message = Image(header=header, height=pixels.shape[0], width=pixels.shape[1])
    message.encoding = {"uint8": "rgb8", "uint16": "16UC1", "float32": "32FC1"}[pixels.dtype.name]
    message.step = pixels[0].nbytes
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(pixels).data.cast("B"))
    message.data = data
    return message


def make_info_message(camera: Pinhole, header: Header) -> CameraInfo:
    info = CameraInfo(header=header, width=camera.width, height=camera.height)
    info.k = [camera.fx, 0.0, camera.cx, 0.0, camera.fy, camera.cy, 0.0, 0.0, 1.0]
    info.p = np.column_stack([info.k.reshape(3, 3), np.zeros(3)]).ravel()
    return info


def make_status_message(status: Status) -> DiagnosticStatus:
    values = format_status_values(status)
    return DiagnosticStatus(
        level=_LEVELS.get(status.state, DiagnosticStatus.OK),
        name=NODE_NAME,
        message=status.message,
        values=[KeyValue(key=key, value=value) for key, value in values.items()],
    )


def make_grid_message(grid: Grid, header: Header) -> OccupancyGrid:
    message = OccupancyGrid(header=header)
    message.info.resolution = CELL_M
    message.info.height, message.info.width = grid.cells.shape
    message.info.origin = make_pose_message(np.subtract(grid.origin_xy, CELL_M / 2))
    occupancy = np.array([_OCCUPANCY[cell_state] for cell_state in CellState], np.int8)[grid.cells]
    message.data = array.array("b", occupancy.tobytes())
    return message


def to_grid(message: OccupancyGrid) -> Grid:
    occupancy = np.frombuffer(message.data, np.int8).reshape(message.info.height, -1)
    cells = np.select([occupancy == value for value in _OCCUPANCY.values()], list(_OCCUPANCY))
    corner = message.info.origin.position
    return Grid(cells.astype(np.uint8), (corner.x + CELL_M / 2, corner.y + CELL_M / 2))
