"""The packets on the private socket between the navigator and its safety monitor."""

import struct

import numpy as np

from vil_nav.control.safety_monitor import VelocityRequest
from vil_nav.control.velocity import Velocity
from vil_nav.mapping.grid import Grid

MAX_BYTES = 2**17
STOP, CONNECTED, UNCONNECTED = b"0", b"+", b"-"
# Followed by the age in seconds, as text, of the data for which a request was rejected.
STALE = b"!"
_HEADER = struct.Struct("<5d2I")


def encode_request(request: VelocityRequest) -> bytes:
    velocity, grid = request.velocity, request.grid
    header_values = (velocity.forward_m_s, velocity.turn_rad_s, request.sensed_s, *grid.origin_xy)
    # Relative to the grid, since float32 cannot hold a far position.
    obstacles = (grid.obstacles - (*grid.origin_xy, 0)).astype("<f4")
    return (
        _HEADER.pack(*header_values, *grid.cells.shape) + grid.cells.tobytes() + obstacles.tobytes()
    )


def decode_request(packet: bytes) -> VelocityRequest | None:
    if packet == STOP:
        return None
    forward_m_s, turn_rad_s, sensed_s, x, y, row_count, column_count = _HEADER.unpack_from(packet)
    cells = np.frombuffer(packet, np.uint8, row_count * column_count, _HEADER.size).reshape(
        row_count, column_count
    )
    obstacles = np.frombuffer(packet, "<f4", offset=_HEADER.size + cells.size).reshape(-1, 3)
    grid = Grid(cells, (x, y), obstacles + np.array([x, y, 0]))
    return VelocityRequest(Velocity(forward_m_s, turn_rad_s), grid, sensed_s)
