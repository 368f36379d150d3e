"""A persistent 2D map of what has been seen during a task, for planning a search.

It never authorises motion: a robot drives by its obstacle map, whose floor expires.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vil_nav.geometry import Array, Point
from vil_nav.mapping.depth_cloud import KERNEL_3X3, dilate_mask
from vil_nav.mapping.grid import CELL_M
from vil_nav.perception.cameras import get_pixel_rays
from vil_nav.perception.frames import PosedImage, is_measured

_MAX_RANGE_M = 7.0
# A cell counts as seen within the first range if it is beside furniture, the second if it is beside
# a wall, and otherwise within _MAX_RANGE_M, since it is evidently empty.
_FURNITURE_RANGE_M, _WALL_RANGE_M, _BESIDE_M = 3.0, 5.5, 0.5
_ERASING_RANGE_M = 3.0
_GROWTH_M = 2.0
_BEARING_COUNT = 240
_SAMPLES_PER_RAD = 70
_FLOOR_TOLERANCE_M, _FLOOR_SLOPE = 0.08, 0.02
_SIGHT_BAND_M = (0.0, 1.8)
_WALL_BAND_M = (1.15, 1.9)


class ExplorationMap:
    """Boolean layers, indexed by [row, column] along y and x. They grow as needed.

    Attributes:
        is_obstacle: Something is in the robot's way, or the floor drops.
        is_wall: Something is there at eye level, which separates rooms.
        is_open: No obstacle was detected between a viewpoint and the cell, or its floor was seen.
        is_seen: The cell, or the furniture on it, has been in view from near enough to recognise.
        is_blocked: The robot failed to pass, whatever the cameras show.
    """

    def __init__(self, robot_height_m: float) -> None:
        self._robot_height_m = robot_height_m
        self._origin_xy = np.zeros(2)
        self._layers = np.zeros((5, 0, 0), bool)

    is_obstacle = property(lambda self: self._layers[0])
    is_open = property(lambda self: self._layers[1])
    is_seen = property(lambda self: self._layers[2])
    is_blocked = property(lambda self: self._layers[3])
    is_wall = property(lambda self: self._layers[4])

    @property
    def seen_area_m2(self) -> float:
        return float(self.is_seen.sum() * CELL_M**2)

    def to_indices(self, points_xy: ArrayLike) -> tuple[Array, Array]:
        """Return the rows and columns of `points_xy` [..., 2], clipped to the map."""
        cells = np.rint((np.asarray(points_xy) - self._origin_xy) / CELL_M).astype(np.intp)
        row_count, column_count = self.is_open.shape
        return cells[..., 1].clip(0, row_count - 1), cells[..., 0].clip(0, column_count - 1)

    def to_positions(self, rows: ArrayLike, columns: ArrayLike) -> Array:
        return np.asarray(np.stack([columns, rows], axis=-1) * CELL_M + self._origin_xy)

    def add_viewpoint(self, position: Point, images: Sequence[PosedImage]) -> None:
        """Integrate the depth `images` that were captured around `position`."""
        self._grow_around(position)
        points = np.vstack([_unproject_depth(image) for image in images])
        offsets, height_m = points[:, :2] - position, points[:, 2]
        range_m = np.hypot(*offsets.T)
        is_floor = np.abs(height_m) < _FLOOR_TOLERANCE_M + _FLOOR_SLOPE * range_m
        is_hit = ~is_floor & (height_m < self._robot_height_m)
        # The floor ends where a ray to a lower surface crosses its plane.
        camera_height_m = np.mean([image.mount.height_m for image in images])
        scale = np.where(is_floor, 1, camera_height_m / (camera_height_m - height_m.clip(max=0)))
        points_xy, range_m = position + offsets * scale[:, None], range_m * scale
        is_near = range_m < _MAX_RANGE_M

        hits = self._rasterise_points(points_xy[is_hit & is_near])
        floor = self._rasterise_points(points_xy[is_floor & is_near])
        # Newer floor erases older obstacles, which removes the double walls of odometry drift.
        near_floor = self._rasterise_points(points_xy[is_floor & (range_m < _ERASING_RANGE_M)])
        self.is_obstacle[(near_floor > 0) & ~dilate_mask(hits > 0, 3)] = False
        self.is_obstacle[hits > 0] = True
        is_wall = (height_m > _WALL_BAND_M[0]) & (height_m < _WALL_BAND_M[1]) & is_near
        self.is_wall[self.to_indices(points_xy[is_wall])] = True

        bins = (np.arctan2(*offsets.T[::-1]) % math.tau / math.tau * _BEARING_COUNT).astype(int)
        bins %= _BEARING_COUNT
        is_in_sight = is_floor | ((height_m > _SIGHT_BAND_M[0]) & (height_m < _SIGHT_BAND_M[1]))
        farthest_m, nearest_hit_m = np.zeros(_BEARING_COUNT), np.full(_BEARING_COUNT, _MAX_RANGE_M)
        np.maximum.at(farthest_m, bins[is_in_sight], range_m[is_in_sight])
        np.minimum.at(nearest_hit_m, bins[is_hit], range_m[is_hit])
        floor = cv2.morphologyEx(floor, cv2.MORPH_CLOSE, KERNEL_3X3, iterations=2)
        self.is_open[floor > 0] = True
        self._fill_star(self.is_open, position, np.minimum(nearest_hit_m, farthest_m))
        for sight_m, is_excluded in (
            (_FURNITURE_RANGE_M, np.zeros_like(self.is_seen)),
            (_WALL_RANGE_M, self.find_cells_beside_furniture()),
            (_MAX_RANGE_M, dilate_mask(self.is_obstacle, round(_BESIDE_M / CELL_M))),
        ):
            is_visible = np.zeros_like(self.is_seen)
            self._fill_star(is_visible, position, np.minimum(farthest_m, sight_m))
            self.is_seen[is_visible & ~is_excluded] = True

    def find_cells_beside_furniture(self) -> Array:
        is_furniture = self.is_obstacle & ~dilate_mask(self.is_wall, 3)
        return dilate_mask(is_furniture, round(_BESIDE_M / CELL_M))

    def add_obstacles(self, points_xy: Array) -> None:
        self.is_obstacle[self.to_indices(points_xy)] = True

    def mark_blocked(self, position: ArrayLike) -> None:
        self.is_blocked[self.to_indices(position)] = True

    def _rasterise_points(self, points_xy: Array) -> Array:
        cells = np.zeros(self.is_open.shape, np.uint8)
        cells[self.to_indices(points_xy)] = 1
        return cells

    def _fill_star(self, layer: Array, centre_xy: Point, ranges_m: Array) -> None:
        """Set the cells of `layer` that are nearer than the range of their bearing."""
        bearings_rad = (np.arange(_BEARING_COUNT) + 0.5) * math.tau / _BEARING_COUNT
        directions = np.column_stack([np.cos(bearings_rad), np.sin(bearings_rad)])
        rows, columns = self.to_indices(centre_xy + directions * ranges_m[:, None])
        cv2.fillPoly(layer.view(np.uint8), [np.column_stack([columns, rows]).astype(np.int32)], 1)

    def _grow_around(self, position: Point) -> None:
        if not self._layers.size:
            self._origin_xy = np.array(position)
        cell = (np.array(position) - self._origin_xy)[::-1] / CELL_M
        margin = _MAX_RANGE_M / CELL_M + 2
        deficits = np.array([margin - cell, cell + margin - self._layers.shape[1:]]).T
        padding = np.where(deficits > 0, deficits + _GROWTH_M / CELL_M, 0).astype(int)
        if padding.any():
            self._layers = np.pad(self._layers, [(0, 0), *padding])
            self._origin_xy = self._origin_xy - padding[::-1, 0] * CELL_M


def _unproject_depth(image: PosedImage) -> Array:
    """Return a subsample [N, 3] of the measured points, in the odometry frame."""
    stride = max(round(image.camera.pixels_per_rad / _SAMPLES_PER_RAD), 1)
    depth_m, rays = (
        image.pixels[::stride, ::stride],
        get_pixel_rays(image.camera)[::stride, ::stride],
    )
    position, rotation = image.mount.compute_pose(image.base)
    is_valid = is_measured(depth_m)
    return np.asarray(rays[is_valid] * depth_m[is_valid, None] @ rotation.T + position)
