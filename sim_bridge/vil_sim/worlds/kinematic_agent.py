"""The benchmark agent, which rotates in place and then steps open-loop toward each target."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np

from vil_nav.geometry import Array, Point, Pose, wrap_angle
from vil_sim.worlds.world import World

STEP_M = 0.25
_RECOVERY_OFFSETS_RAD = np.radians([90, 60, 30, -30, -60, -90])
_POSITION_TOLERANCE_M = 2e-3


@dataclass(frozen=True)
class MotionModel:
    """A nonzero `turn_unit_rad` quantises turns, and allows only whole steps.

    Without `sliding`, a blocked agent tries other directions, as ETPNav's "tryout" does.
    """

    turn_unit_rad: float = 0.0
    sliding: bool = True


PUBLISHED_MOTION_MODELS = {
    "r2r": MotionModel(math.radians(15)),
    "rxr": MotionModel(math.radians(30), sliding=False),
}


class KinematicAgent:
    """`poses` holds the start and the pose after every step."""

    def __init__(self, world: World, start: Pose, motion_model: MotionModel, rng: Random) -> None:
        self._world, self._motion_model, self._rng = world, motion_model, rng
        self.pose, self.poses, self.collisions = start, [start], 0

    def move_to(self, target: Point) -> None:
        x_m, y_m = self.pose.to_base(target)
        distance_m, turn_rad = math.hypot(x_m, y_m), math.atan2(y_m, x_m)
        if distance_m < _POSITION_TOLERANCE_M:
            return
        if unit_rad := self._motion_model.turn_unit_rad:
            turn_rad, step_count = (
                round(turn_rad / unit_rad) * unit_rad,
                int(distance_m / STEP_M + 1e-6),
            )
            step_m = STEP_M
        else:
            step_count = math.ceil(distance_m / STEP_M)
            step_m = distance_m / step_count
        yaw_rad = wrap_angle(self.pose.yaw + turn_rad)
        if (remaining_steps := self._apply_steps(yaw_rad, step_m, step_count)) is not None:
            self._recover_from_collision(yaw_rad, remaining_steps)
        self.turn_to(yaw_rad)

    def turn_to(self, yaw_rad: float) -> None:
        self.pose = Pose(self.pose.x, self.pose.y, yaw_rad, self.pose.z)

    def _apply_steps(self, yaw_rad: float, step_m: float, step_count: int) -> int | None:
        """Without sliding, stop at a collision and return the remaining step count."""
        step = step_m * np.array([math.cos(yaw_rad), math.sin(yaw_rad), 0.0])
        path: Array = self._world.apply_steps(
            self.pose.xyz, step, step_count, self._motion_model.sliding
        )
        for completed_steps, (x, y, z) in enumerate(path.tolist(), 1):
            has_collided = math.dist((x, y), self.pose.xy) < step_m - _POSITION_TOLERANCE_M
            self.pose = Pose(x, y, yaw_rad, z)
            self.poses.append(self.pose)
            self.collisions += has_collided
            if has_collided and not self._motion_model.sliding:
                return step_count - completed_steps
        return None

    def _recover_from_collision(self, yaw_rad: float, remaining_steps: int) -> None:
        for offset_rad in _RECOVERY_OFFSETS_RAD * self._rng.choice((1, -1)):
            previous_xy = self.pose.xy
            self._apply_steps(yaw_rad + offset_rad, STEP_M, 1)
            if math.dist(previous_xy, self.pose.xy) > _POSITION_TOLERANCE_M:
                self._apply_steps(yaw_rad, STEP_M, remaining_steps)
                return
