"""The memory of floor and obstacles, built from depth, a laser scanner and contact sensors.

A cell is floor only once depth has landed on it, so holes and shadows stay unknown.
"""

import math

import numpy as np

from vil_nav.geometry import Array, Point, Pose, wrap_angle
from vil_nav.mapping.depth_cloud import DepthCloud, dilate_mask
from vil_nav.mapping.floor_layer import FloorLayer
from vil_nav.mapping.grid import CELL_M, CellState, Grid
from vil_nav.mapping.ground_model import MAX_SLOPE, SEED_RANGE_M, compute_bins, estimate_ground
from vil_nav.mapping.ground_segmentation import STEP_M, GroundSegmentation
from vil_nav.mapping.obstacle_points import ObstaclePoints
from vil_nav.mapping.overhangs import DarkOverhangDetector, extend_edge_on_overhangs
from vil_nav.perception.contact import Contact
from vil_nav.perception.frames import PosedImage
from vil_nav.perception.self_filter import CollisionGeometry

_MIN_SUNKEN_CELL_COUNT = 50
# No camera clears what a bumper found, such as glass, so it is forgotten after this time.
_CONTACT_MEMORY_S = 120.0
_CONTACT_HALF_WIDTH_M = 0.3
# Floor this far into the view that loses its depth may be hidden by something nearer than the view.
_NEAR_EDGE_M = 0.15
_MIN_OCCLUDED_CELL_COUNT = 4
# A dense scan is thinned to one point in a square of this side.
_SCAN_SPACING_M = 0.02


class ObstacleMap:
    """A 40 m square that follows the robot. It holds the laser's last scan alone."""

    def __init__(self, body: CollisionGeometry, range_m: float, min_depth_m: float = 0.0) -> None:
        self._body, self._range_m, self._min_depth_m = body, range_m, min_depth_m
        self._floor = FloorLayer(range_m, min_depth_m)
        self._points = ObstaclePoints(body, range_m)
        self._overhangs = DarkOverhangDetector(body.height_m)
        self._scan_xy: Array = np.empty((0, 2))
        # Columns: x, y and the stamp at which the point expires.
        self._contacts: Array = np.empty((0, 3))

    def copy_grid(self, centre_xy: Point, radius_m: float, *, with_scan: bool = True) -> Grid:
        """A copy of the square around a point, which another thread may read."""
        grid = self._floor.copy_window(centre_xy, radius_m)
        # The floor layer's own obstacles are low steps.
        measured = self._list_obstacles(centre_xy, radius_m + CELL_M / 2, with_scan)
        obstacles = np.concatenate([measured, grid.obstacles])
        grid.cells[grid.to_indices(obstacles[:, :2])] = CellState.OBSTACLE
        return Grid(grid.cells, grid.origin_xy, obstacles)

    def add_images(self, images: list[PosedImage], yaw_error_rad: float = 0.0) -> bool:
        """Take in images of about one time. True if most of the known floor in them has sunk."""
        if not images:
            return False
        base = images[-1].base
        self._floor.follow_robot(base.xy)
        clouds = [DepthCloud.from_image(image, self._body, base.xy) for image in images]
        cloud_bins = [compute_bins(cloud.x, cloud.y) for cloud in clouds]
        known = self._floor.copy_window(base.xy, self._range_m)
        obstacles = self._points.select_points(base.xy, SEED_RANGE_M) - (*base.xy, 0)
        origin_xy = (known.origin_xy[0] - base.x, known.origin_xy[1] - base.y)
        known = Grid(known.cells, origin_xy, obstacles)
        ground = estimate_ground(clouds, cloud_bins, self._range_m, known)
        views = [
            GroundSegmentation.from_cloud(cloud, *bins, ground)
            for cloud, bins in zip(clouds, cloud_bins, strict=True)
        ]
        self._points.integrate_views(views, base.xy, yaw_error_rad)
        near_xy = self._list_obstacles(base.xy, self._min_depth_m + 0.3)[:, :2] - base.xy
        measured_count = sunken_count = 0
        for view in views:
            is_shadowed = self._find_shadows(view.cloud, near_xy)
            update = self._floor.integrate_view(view, ground, base.xy, is_shadowed)
            measured_count += update.measured_count
            sunken_count += update.sunken_count
            self._mark_near_occluder(view.cloud, update.occluded, base.xy)
            self._points.insert_points(extend_edge_on_overhangs(view, base.xy, self._body.height_m))
        # Only a camera that faces ahead can see an overhang in the way.
        front = min(views, key=lambda view: abs(wrap_angle(view.cloud.image.mount.yaw_rad)))
        if abs(wrap_angle(front.cloud.image.mount.yaw_rad)) < math.pi / 4:
            self._points.insert_points(self._overhangs.find_points(front, ground, base.xy))
        self._floor.mark_footprint(base, self._body)
        self._contacts = self._contacts[self._contacts[:, 2] > images[-1].stamp_s]
        return sunken_count > max(measured_count / 2, _MIN_SUNKEN_CELL_COUNT)

    def set_scan(self, pose: Pose, points: Array, height_m: float) -> None:
        """A level beam at `height_m` meets a ramp far away, so floor there overrules it."""
        points_xy = pose.to_odom(points)
        states = self._floor.grid.cells[self._floor.grid.to_indices(points_xy)]
        is_far = np.hypot(*points.T) > height_m / MAX_SLOPE
        points_xy = points_xy[
            ~(is_far & ((states == CellState.FLOOR) | (states == CellState.LIKELY)))
        ]
        squares = np.rint(points_xy / _SCAN_SPACING_M)
        self._scan_xy = points_xy[np.diff(squares, axis=0, prepend=np.inf).any(axis=1)]

    def mark_contact(self, contact: Contact, pose: Pose, stamp_s: float) -> None:
        """A line tangent to the rim at the sensor, since the obstacle may be a door or an edge."""
        along_m = np.arange(-_CONTACT_HALF_WIDTH_M, _CONTACT_HALF_WIDTH_M + 0.01, CELL_M / 2)
        line = np.column_stack([np.full_like(along_m, self._body.radius_m), along_m])
        line_xy = Pose(*pose.xy, pose.yaw + contact.bearing_rad).to_odom(line)
        points = np.column_stack([line_xy, np.full(len(line), stamp_s + _CONTACT_MEMORY_S)])
        contacts = np.concatenate([points, self._contacts])
        _, newest = np.unique(np.rint(contacts[:, :2] / _SCAN_SPACING_M), axis=0, return_index=True)
        self._contacts = contacts[newest]

    def invalidate_floor(self) -> None:
        """Drive on no floor until it is seen again."""
        cells = self._floor.grid.cells
        cells[cells == CellState.FLOOR] = CellState.LIKELY

    def assume_start_clear(self, pose: Pose, radius_m: float) -> None:
        """Take the unseen floor within a radius as clear, as far as the first obstacle or drop."""
        bearings_rad = np.linspace(0, math.tau, 1440, endpoint=False)
        radii_m = np.arange(0, radius_m + 3 * CELL_M, CELL_M / 2)
        directions = np.stack([np.cos(bearings_rad), np.sin(bearings_rad)], axis=-1)
        points = pose.xy + directions[:, None] * radii_m[:, None]
        local_grid = self.copy_grid(pose.xy, radii_m[-1] + CELL_M)
        # Dilated, so that no ray slips between the points of a wall.
        hazards = dilate_mask(local_grid.cells > CellState.FLOOR)
        is_visible = ~np.logical_or.accumulate(hazards[local_grid.to_indices(points)], axis=1)
        # Where the first floor in view gave no depth, something too near to measure may hide it.
        is_visible &= ~(is_visible & self._floor.is_missing(points)).any(axis=1, keepdims=True)
        floor = self._floor.grid
        cells = floor.to_indices(points)
        known = floor.cells[cells]
        ends_on_floor = (is_visible & (known == CellState.FLOOR))[
            :, radii_m > 2 * self._body.radius_m
        ]
        state = np.where(ends_on_floor.any(axis=1), CellState.ASSUMED, CellState.UNCERTAIN).astype(
            np.uint8
        )
        self._floor.assume_states(cells, is_visible * state[:, None])

    def _list_obstacles(self, centre_xy: Point, radius_m: float, with_scan: bool = True) -> Array:
        """x, y and uncertainty [N, 3] of the points of every sensor in a square."""
        exact_xy = np.concatenate(
            [self._contacts[:, :2], self._scan_xy[: None if with_scan else 0]]
        )
        exact_xy = exact_xy[np.maximum(*np.abs(exact_xy - centre_xy).T) < radius_m]
        exact = np.column_stack([exact_xy, np.zeros(len(exact_xy))])
        return np.concatenate([self._points.select_points(centre_xy, radius_m), exact])

    def _find_shadows(self, cloud: DepthCloud, obstacles_xy: Array) -> Array:
        """By degree from the lens: whether a known obstacle is too near to be measured."""
        x, y = (obstacles_xy - cloud.position[:2]).T
        # Depth is planar, so the camera's blind zone reaches farther at the sides of the image.
        depth_m = x * math.cos(cloud.image.heading_rad) + y * math.sin(cloud.image.heading_rad)
        is_near = (depth_m > 0) & (depth_m < self._min_depth_m + CELL_M)
        return _mark_degrees(x[is_near], y[is_near])

    def _mark_near_occluder(self, cloud: DepthCloud, occluded: Array, centre_xy: Point) -> None:
        """If the nearest floor in view has lost its depth, the cause may be anywhere on the way."""
        if len(occluded) < _MIN_OCCLUDED_CELL_COUNT:
            return
        rays = occluded - cloud.position
        lengths_m = np.hypot(rays[:, 0], rays[:, 1])[:, None] + 1e-6
        _, depth_m, is_in_image = cloud.project_points(
            occluded - rays * (1, 1, 0) / lengths_m * _NEAR_EDGE_M
        )
        # A dark object that is on the map, and has come nearer than the view, explains the loss.
        dark_xy = self._floor.copy_window(centre_xy, float(lengths_m.min())).list_centres(
            CellState.NO_RETURN
        )
        x, y = (dark_xy - centre_xy - cloud.position[:2]).T
        is_nearer = np.hypot(x, y) < lengths_m.min() - _NEAR_EDGE_M
        degrees = np.degrees(np.arctan2(rays[:, 1], rays[:, 0])).astype(np.intp)
        is_explained = _mark_degrees(x[is_nearer], y[is_nearer])[degrees]
        rays = rays[(~is_in_image | (depth_m < self._min_depth_m)) & ~is_explained]
        if len(rays) < _MIN_OCCLUDED_CELL_COUNT:
            return
        points = (cloud.position + rays * np.linspace(0, 1, 16)[:, None, None]).reshape(-1, 3)
        is_clear_of_base = np.hypot(points[:, 0], points[:, 1]) > self._body.radius_m + 2 * CELL_M
        points = points[is_clear_of_base & (points[:, 2] > STEP_M)]
        self._points.insert_points(points + np.array([*centre_xy, 0]))


def _mark_degrees(x: Array, y: Array) -> Array:
    """Bool [360], indexed by signed degrees: the bearings that cells at these offsets cover."""
    bearings_deg = np.degrees(np.arctan2(y, x))
    half_widths_deg = np.degrees(np.arctan2(1.5 * CELL_M, np.hypot(x, y)))
    starts, ends = (
        (bearings_deg + sign * half_widths_deg + 360).astype(np.intp) for sign in (-1, 1)
    )
    changes = np.bincount(starts, minlength=720) - np.bincount(ends + 1, minlength=720)
    return np.asarray(np.cumsum(changes).reshape(2, 360).any(axis=0))
