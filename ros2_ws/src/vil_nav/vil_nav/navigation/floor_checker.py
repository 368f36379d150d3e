"""A head's checks of the near floor, which is outside its view while driving."""

import math
from collections import deque

import numpy as np

from vil_nav.control.collision_checker import compute_required_grid_radius_m
from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.geometry import Point, wrap_angle
from vil_nav.mapping.grid import CELL_M, PRECISE_M, CellState
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.context import StepContext
from vil_nav.navigation.head_controller import HeadController
from vil_nav.navigation.obstacle_mapper import ObstacleMapper
from vil_nav.navigation.rig_validator import RigValidator


class FloorChecker:
    """A check observes the floor straight ahead. An inspection observes one uncertain cell."""

    def __init__(
        self,
        context: StepContext,
        head_controller: HeadController,
        obstacle_mapper: ObstacleMapper,
        rig_validator: RigValidator,
    ) -> None:
        self._context, self._head_controller = context, head_controller
        self._obstacle_mapper, self._rig_validator = obstacle_mapper, rig_validator
        self._thresholds = context.thresholds.floor_check
        self.reset()

    def reset(self) -> None:
        max_count = self._thresholds.max_inspection_count
        self._inspection_positions: deque[Point] = deque(maxlen=max_count)
        self.invalidate_check()

    @property
    def is_floor_checked(self) -> bool:
        """Whether the base may move forward. Always true without a head."""
        turned_rad = abs(wrap_angle(self._context.pose.yaw - self._check_yaw_rad))
        is_recent = self._context.active_s - self._check_s < self._thresholds.valid_s
        is_valid = bool(is_recent and turned_rad < self._thresholds.valid_turn_rad)
        return is_valid or not self._head_controller.has_head

    def invalidate_check(self) -> None:
        self._check_s, self._check_yaw_rad = -math.inf, 0.0

    def renew_check(self) -> None:
        """Record that the floor straight ahead has just been observed."""
        self._check_s, self._check_yaw_rad = self._context.active_s, self._context.pose.yaw

    def compute_blind_radius_m(self) -> float:
        """The radius within which unobserved floor cannot be observed from this position."""
        if not self._head_controller.has_head:
            return self._rig_validator.compute_floor_blind_radius_m() + 0.1
        if self._may_inspect():
            return 0.0
        return self._context.profile.base.radius_m + self._thresholds.inspection_radius_m

    def check_floor(self, pan_rad: float = 0.0) -> Behavior[None]:
        """Observe the near floor at `pan_rad`, with the base at rest."""
        context = self._context
        self._head_controller.look_at_floor(pan_rad)
        yield from self._head_controller.wait_until_settled()
        end_s = context.sensor_buffer.mapped_stamp_s + self._thresholds.duration_s
        while context.sensor_buffer.mapped_stamp_s < end_s:
            yield ZERO_VELOCITY
        self._head_controller.face_path()
        if abs(pan_rad) < self._thresholds.max_pan_rad:
            self.renew_check()

    def inspect_obstruction(self) -> Behavior[bool]:
        """Observe the nearest uncertain cell in front. Return whether an inspection was made."""
        if not (self._head_controller.has_head and self._may_inspect()):
            return False
        if (bearing_rad := self._find_uncertain_bearing_rad()) is None:
            return False
        pan_rad = float(np.clip(bearing_rad, *self._head_controller.pan_range_rad))
        yield from self.check_floor(pan_rad)
        self._inspection_positions.append(self._context.pose.xy)
        return True

    def _may_inspect(self) -> bool:
        current_xy, radius_m = self._context.pose.xy, self._thresholds.inspection_radius_m
        count = sum(math.dist(xy, current_xy) < radius_m for xy in self._inspection_positions)
        return count < self._thresholds.max_inspection_count

    def _find_uncertain_bearing_rad(self) -> float | None:
        """The bearing of the nearest unobserved cell or imprecise obstacle in the base's path."""
        pose, base = self._context.pose, self._context.profile.base
        grid = self._obstacle_mapper.copy_grid(pose.xy, compute_required_grid_radius_m(base))
        unobserved_xy = grid.to_centres(*np.nonzero(grid.cells <= CellState.LIKELY))
        imprecise_xy = grid.obstacles[grid.obstacles[:, 2] > PRECISE_M, :2]
        x_m, y_m = pose.to_base(np.concatenate([unobserved_xy, imprecise_xy])).T
        distances_m = np.hypot(x_m, y_m)
        is_in_front = (x_m > 0) & (distances_m < base.radius_m + 4 * CELL_M)
        indices = np.flatnonzero(is_in_front & (np.abs(y_m) < base.radius_m + CELL_M))
        if not len(indices):
            return None
        nearest_index = indices[distances_m[indices].argmin()]
        return math.atan2(y_m[nearest_index], x_m[nearest_index])
