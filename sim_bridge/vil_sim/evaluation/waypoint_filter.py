"""The robot's obstacle grid, built from the kinematic agent's panoramas."""

from itertools import count

import numpy as np

from vil_nav.geometry import Array, Pose
from vil_nav.mapping.grid import CELL_M, CellState
from vil_nav.mapping.obstacle_map import ObstacleMap
from vil_nav.perception.cameras import Pinhole
from vil_nav.perception.frames import CameraExtrinsics, PosedImage
from vil_nav.perception.panorama import VIEW_STEP_RAD, Panorama
from vil_nav.perception.self_filter import CollisionGeometry
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.worlds.navigability_map import AGENT_HEIGHT_M, AGENT_RADIUS_M

_RANGE_M = 4.5


class WaypointFilter:
    """Tests straight lines to waypoints. Unlike a robot, the agent may cross unobserved cells."""

    def __init__(self) -> None:
        self._map = ObstacleMap(CollisionGeometry(AGENT_RADIUS_M, AGENT_HEIGHT_M), _RANGE_M)
        self._position_xy = (0.0, 0.0)

    def add_panorama(self, panorama: Panorama, viewpoint: Viewpoint, odometry: Pose) -> None:
        height, width = panorama.depth.shape[1:]
        camera = Pinhole.from_hfov(width, height, viewpoint.hfov_rad)
        extrinsics = (
            CameraExtrinsics(viewpoint.height_m, view_index * VIEW_STEP_RAD, viewpoint.tilt_rad)
            for view_index in count()
        )
        self._map.add_images(
            [
                PosedImage(depth_m, camera, view_extrinsics, odometry)
                for depth_m, view_extrinsics in zip(panorama.depth, extrinsics, strict=False)
            ]
        )
        self._position_xy = odometry.xy

    def is_clear(self, points_xy: Array) -> Array:
        fractions = np.linspace(0, 1, round(2 * _RANGE_M / CELL_M))[:, None, None]
        lines = self._position_xy + fractions * (points_xy - self._position_xy)
        cell_states = self._map.copy_grid(self._position_xy, _RANGE_M).get_states(lines)
        return np.asarray((cell_states != CellState.OBSTACLE).all(axis=0))
