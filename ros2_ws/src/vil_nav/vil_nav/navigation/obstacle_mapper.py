"""Integrates depth images, laser scans and contacts into the obstacle map."""

from collections import deque
from dataclasses import replace

import numpy as np

from vil_nav.control.collision_checker import compute_turning_radius_m
from vil_nav.geometry import Point, Pose, wrap_angle
from vil_nav.mapping.grid import CELL_M, CellState, Grid
from vil_nav.mapping.laser_validation import CHECK_RADIUS_M, check_laser_orientation
from vil_nav.mapping.obstacle_map import ObstacleMap
from vil_nav.navigation.context import StepContext
from vil_nav.navigation.rig_validator import RigValidator
from vil_nav.perception.contact import Contact
from vil_nav.perception.frames import PosedImage
from vil_nav.sensors.sensor_buffer import format_topics
from vil_nav.status import NavigationFault, StatusReason


class ObstacleMapper:
    """Owns the obstacle map.

    Attributes:
        reset_count: How often the whole map has been discarded.
        contacts: The bumper and cliff sensors that triggered before the last `update_map`.
    """

    def __init__(
        self, context: StepContext, rig_validator: RigValidator, start_area_clear: bool
    ) -> None:
        self._context, self._rig_validator = context, rig_validator
        self._profile, self._thresholds = context.profile, context.thresholds.mapping
        # A head observes the near floor, so it ignores `start_area_clear`.
        self._is_start_pose_pending = start_area_clear and not self._profile.head
        self._start_pose: Pose | None = None
        self._is_start_area_marked = False
        self._jump_count = self.reset_count = 0
        self._map = self._create_map(height_correction_m=0.0)
        self.contacts: set[Contact] = set()
        self._idle_start_s = 0.0
        camera_count = len(self._profile.rig.list_cameras())
        self._idle_view_keys: deque[tuple[float, ...]] = deque(maxlen=2 * camera_count)

    def copy_grid(self, centre_xy: Point, radius_m: float) -> Grid:
        return self._map.copy_grid(centre_xy, radius_m)

    def update_map(self, is_idle: bool = False) -> bool:
        """Integrate new sensor data. Return whether the odometry jumped, which resets the map."""
        sensor_buffer = self._context.sensor_buffer
        if has_jumped := self._jump_count != sensor_buffer.jumps:
            self._jump_count, self._start_pose = sensor_buffer.jumps, None
            self._reset_map()
        images = sensor_buffer.pop_new_depth()
        sensor_buffer.extrinsics_estimator.add_images(images)
        if sensor_buffer.update_correction():
            self._reset_map()
        elif self._add_depth(self._throttle_images(images) if is_idle else images) and is_idle:
            # The robot was lifted, and odometry does not measure where it is put down.
            self._start_pose = None
            self._reset_map()
        if self._profile.laser and sensor_buffer.has_pose:
            self._map.set_scan(*sensor_buffer.get_scan(), self._profile.laser.height_m)
        self.contacts = sensor_buffer.pop_contacts()
        for contact in self.contacts if sensor_buffer.has_pose else ():
            stamp_s = sensor_buffer.odometry.newest_s or 0.0
            self._map.mark_contact(contact, sensor_buffer.pose, stamp_s)
        return has_jumped

    def get_fault(self) -> NavigationFault | None:
        """An image without depth is a fault, unless a mapped obstacle is too near to measure."""
        sensor_buffer = self._context.sensor_buffer
        topics = [
            stream.topic
            for stream in sensor_buffer.depth
            if stream.is_blind and not self._faces_close_obstacle(stream.mapped)
        ]
        if not topics:
            return sensor_buffer.extrinsics_estimator.fault
        return NavigationFault(
            StatusReason.BAD_DATA,
            f"The depth on {format_topics(topics)} is almost all holes.",
            "Uncover the camera, or move the robot away from what fills its view.",
        )

    def record_start_pose(self) -> None:
        """`start_area_clear` applies only at the first pose at which there is no fault."""
        if self._is_start_pose_pending:
            self._is_start_pose_pending, self._start_pose = False, self._context.pose

    def mark_start_area_clear(self) -> None:
        """Call this after a panorama, so that the area ends before any observed obstacle."""
        if self._start_pose and not self._is_start_area_marked:
            self._is_start_area_marked = True
            radius_m = self._rig_validator.compute_floor_blind_radius_m()
            radius_m = min(radius_m, self._thresholds.max_floor_blind_radius_m)
            self._map.assume_start_clear(self._start_pose, radius_m)

    def begin_idle_period(self) -> None:
        self._idle_start_s = self._context.now_s

    def expire_idle_floor(self) -> None:
        """After a long idle period, a robot with a head must observe the floor again."""
        idle_s = self._context.now_s - self._idle_start_s
        if self._profile.head and idle_s > self._thresholds.idle_floor_timeout_s:
            self._map.invalidate_floor()

    def is_near_floor_observed(self) -> bool:
        radius_m = self._profile.base.radius_m + self._thresholds.near_floor_margin_m
        cells = self.copy_grid(self._context.pose.xy, radius_m).cells
        return bool(np.mean(cells <= CellState.LIKELY) < 0.3)

    def has_room_to_turn(self) -> bool:
        radius_m, xy = compute_turning_radius_m(self._profile.base), self._context.pose.xy
        obstacles_xy = self.copy_grid(xy, radius_m + 2 * CELL_M).obstacles[:, :2]
        is_near = np.hypot(*(obstacles_xy - xy).T) < radius_m + CELL_M
        return radius_m == self._profile.base.radius_m or not is_near.any()

    def check_laser(self) -> None:
        """Raise a NavigationFault if the laser's configured orientation contradicts the map."""
        if laser := self._profile.laser:
            pose, points = self._context.sensor_buffer.get_scan()
            grid = self._map.copy_grid(pose.xy, CHECK_RADIUS_M, with_scan=False)
            check_laser_orientation(laser, points, pose, grid)

    def get_blocked_fault(self) -> NavigationFault:
        """The fault to report if no mapped floor leads away from the robot."""
        blind_radius_m = self._rig_validator.compute_floor_blind_radius_m()
        is_near_floor_known = self._is_start_area_marked or self._profile.head
        if not is_near_floor_known and blind_radius_m > self._profile.base.radius_m:
            return NavigationFault(
                StatusReason.BLIND_START,
                f"The cameras cannot see the floor within {blind_radius_m:.1f} m of the robot.",
                "Make sure that it is clear and restart with start_area_clear:=true, or first "
                "drive the robot that far by hand.",
            )
        return NavigationFault(
            StatusReason.BOXED_IN,
            "No mapped floor that is wide enough for the base leads away from the robot.",
            "Clear a path or move the robot. Very dark or shiny floor returns no depth.",
        )

    def _add_depth(self, images: list[PosedImage]) -> bool:
        """Return whether most of the mapped floor in `images` lies below its mapped height."""
        if not images:
            return False
        return self._map.add_images(images, self._estimate_yaw_error_rad(images[-1]))

    def _estimate_yaw_error_rad(self, image: PosedImage) -> float:
        """The camera's turn rate multiplied by the uncertainty of the stamps."""
        sensor_buffer, head = self._context.sensor_buffer, self._profile.head
        window_s, stamp_error_s = self._thresholds.rate_window_s, self._thresholds.stamp_error_s
        head_before = sensor_buffer.head.interpolate_at(image.stamp_s - window_s)
        head_after = sensor_buffer.head.interpolate_at(image.stamp_s)
        base_before = sensor_buffer.odometry.interpolate_at(image.stamp_s - window_s)
        error_rad_s = 0.0
        if base_before is not None:
            error_rad_s += abs(wrap_angle(image.base.yaw - base_before[2])) * stamp_error_s
        if head and head_before is not None and head_after is not None:
            error_rad_s += abs(head_after[0] - head_before[0]) * (head.joint_lag_s + stamp_error_s)
        return float(error_rad_s) / window_s

    def _throttle_images(self, images: list[PosedImage]) -> list[PosedImage]:
        """Return at most one image per `idle_period_s` from each unchanged camera pose."""
        period_s = self._thresholds.idle_period_s
        views = {
            (round(image.stamp_s / period_s), *_quantize_pose(image)): image for image in images
        }
        new_keys = [key for key in views if key not in self._idle_view_keys]
        self._idle_view_keys.extend(new_keys)
        return [views[key] for key in new_keys]

    def _faces_close_obstacle(self, image: PosedImage | None) -> bool:
        if image is None or self._rig_validator.is_omnidirectional:
            return False
        range_m = self._profile.rig.min_depth_m + self._thresholds.close_range_margin_m
        dx, dy = (self.copy_grid(image.base.xy, range_m).obstacles[:, :2] - image.base.xy).T
        is_in_view = np.abs(wrap_angle(np.arctan2(dy, dx) - image.heading_rad)) < 0.5
        return bool((is_in_view & (np.hypot(dx, dy) < range_m)).any())

    def _reset_map(self) -> None:
        self._map = self._create_map(self._context.sensor_buffer.correction.height_m)
        self._is_start_area_marked = False
        self.reset_count += 1
        self._idle_view_keys.clear()

    def _create_map(self, height_correction_m: float) -> ObstacleMap:
        profile = self._profile
        height_m = max(profile.height_m + height_correction_m, profile.base.headroom_m)
        body = replace(profile.body, height_m=height_m)
        return ObstacleMap(body, profile.rig.depth_range_m, profile.rig.min_depth_m)


def _quantize_pose(image: PosedImage) -> list[float]:
    """The camera's pose, rounded to 0.01 m and 0.01 rad."""
    values = (*image.base.xy, image.mount.height_m, image.heading_rad, image.mount.tilt_rad)
    return [round(value, 2) for value in values]
