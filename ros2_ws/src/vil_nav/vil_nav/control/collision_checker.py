"""The last check on a command: the robot must be able to stop on floor that it knows."""

import math

import numpy as np

from vil_nav.control.velocity import ZERO_VELOCITY, Velocity
from vil_nav.geometry import Array, Pose
from vil_nav.mapping.grid import CELL_M, CellState, Grid
from vil_nav.perception.self_filter import TAIL_WIDTH_FRACTION
from vil_nav.robots.profile import BaseConfig

# From the footprint to a measured obstacle: this at a crawl, and more in proportion to speed.
OBSTACLE_MARGIN_M, MARGIN_PER_SPEED_S = 0.03, 0.15
# From the footprint to cell centres. Unseen cells need only stay out from under the robot.
CELL_MARGINS_M = {
    CellState.DROP: 0.15,
    CellState.NO_RETURN: 0.07,
    CellState.UNKNOWN: 0.0,
    CellState.LIKELY: 0.0,
}
_MARGIN_OF_CELL_M = np.array([CELL_MARGINS_M.get(state, np.nan) for state in CellState])
# A corner of the tail could slip between two points of a wall with less.
_TAIL_MARGIN_M = 0.04
_REACTION_S = 0.3
_ARC_FRACTIONS = np.linspace(0, 1, 11)
_SLOWDOWN_FRACTIONS = (1, 0.75, 0.5, 0.25, 0)
# The pose may move on by this much before a fresh grid comes.
_GRID_SLACK_M = 0.15


class CollisionChecker:
    """Tests motions from `pose`, given as complex positions and unit headings in its frame."""

    def __init__(self, grid: Grid, pose: Pose, base: BaseConfig) -> None:
        self._base = base
        margins_m = _MARGIN_OF_CELL_M[grid.cells]
        cells = np.nonzero(margins_m >= 0)
        ahead_m, left_m = pose.to_base(
            np.concatenate([grid.obstacles[:, :2], grid.to_centres(*cells)])
        ).T
        self._hazards = ahead_m + 1j * left_m
        self._is_obstacle = np.arange(len(ahead_m)) < len(grid.obstacles)
        self._margins_m = np.concatenate(
            [np.full(len(grid.obstacles), OBSTACLE_MARGIN_M), margins_m[cells]]
        )

    def find_safe_poses(self, positions: Array, headings: Array, speed_m_s: float = 0.0) -> Array:
        """Bool, shaped as `positions`. A robot that is already too near may still move away."""
        base = self._base
        margins_m = self._margins_m + self._is_obstacle * (MARGIN_PER_SPEED_S * speed_m_s)
        extent_m = np.abs(positions).max() + compute_turning_radius_m(base)
        is_near = np.abs(self._hazards) < extent_m + margins_m
        hazards, margins_m = self._hazards[is_near], margins_m[is_near]
        offsets = hazards - positions[..., None]
        limits_m = np.minimum(np.abs(hazards), base.radius_m + margins_m)
        is_safe = (np.abs(offsets) >= limits_m - 1e-9).all(axis=-1)
        if compute_turning_radius_m(base) > base.radius_m:
            # The floor behind may never come into view, so the tail avoids known hazards only.
            is_known = margins_m > 0
            limits_m = np.where(self._is_obstacle[is_near], _TAIL_MARGIN_M, 1.5 * CELL_M)[is_known]
            limits_m = np.minimum(self._measure_to_tail_m(hazards[is_known]), limits_m)
            distances_m = self._measure_to_tail_m(offsets[..., is_known] / headings[..., None])
            is_safe &= (distances_m >= limits_m - 1e-9).all(axis=-1)
        return np.asarray(is_safe)

    def is_safe(self, velocity: Velocity) -> bool:
        """Whether the robot could react and brake along this velocity's arc."""
        base, forward_m_s, turn_rad_s = self._base, velocity.forward_m_s, velocity.turn_rad_s
        times_s = _ARC_FRACTIONS * max(
            _compute_stopping_time_s(forward_m_s, base.max_acceleration_m_s2),
            _compute_stopping_time_s(turn_rad_s, base.max_turn_acceleration_rad_s2),
        )
        turned_rad = turn_rad_s * times_s
        chords = forward_m_s * times_s * np.sinc(turned_rad / math.tau) * np.exp(0.5j * turned_rad)
        return bool(self.find_safe_poses(chords, np.exp(1j * turned_rad), forward_m_s).all())

    def _measure_to_tail_m(self, points: Array) -> Array:
        """Signed distances to the tail's rectangle, of complex points in the base's frame."""
        half_length_m = self._base.tail_m / 2
        along_m = np.abs(points.real + half_length_m) - half_length_m
        across_m = np.abs(points.imag) - TAIL_WIDTH_FRACTION * self._base.radius_m
        outside_m = np.hypot(np.maximum(along_m, 0), np.maximum(across_m, 0))
        return np.asarray(outside_m + np.minimum(np.maximum(along_m, across_m), 0))


def compute_turning_radius_m(base: BaseConfig) -> float:
    """The radius that the footprint sweeps in a turn on the spot."""
    return max(base.radius_m, math.hypot(base.tail_m, TAIL_WIDTH_FRACTION * base.radius_m))


def compute_required_grid_radius_m(base: BaseConfig) -> float:
    """How much of the grid around the robot `compute_safe_velocity` needs."""
    stopping_distance_m = base.max_speed_m_s * _compute_stopping_time_s(
        base.max_speed_m_s, base.max_acceleration_m_s2
    )
    margin_m = max(
        *CELL_MARGINS_M.values(), OBSTACLE_MARGIN_M + MARGIN_PER_SPEED_S * base.max_speed_m_s
    )
    return (
        stopping_distance_m + compute_turning_radius_m(base) + margin_m + _GRID_SLACK_M + 2 * CELL_M
    )


def is_within_grid(pose: Pose, grid: Grid, base: BaseConfig) -> bool:
    """Whether `grid` holds all that `compute_safe_velocity` must check at `pose`."""
    offsets_m = np.subtract(pose.xy, grid.origin_xy)
    border_m = min(*offsets_m, *(np.subtract(grid.cells.shape[::-1], 1) * CELL_M - offsets_m))
    return bool(border_m >= compute_required_grid_radius_m(base) - _GRID_SLACK_M - 2 * CELL_M)


def compute_safe_velocity(
    requested: Velocity, pose: Pose, grid: Grid, base: BaseConfig
) -> Velocity:
    """`requested`, slowed as far as it must be. A round base may always turn; none may reverse."""
    if requested == ZERO_VELOCITY:
        return ZERO_VELOCITY
    checker = CollisionChecker(grid, pose, base)
    forward_m_s, turn_rad_s = max(requested.forward_m_s, 0.0), requested.turn_rad_s
    # If a tail cannot swing at all, the turn is reduced too.
    candidates = dict.fromkeys(
        Velocity(forward_m_s * fraction, turn_rad_s * turn_fraction)
        for turn_fraction in (1, 0.5, 0)
        for fraction in _SLOWDOWN_FRACTIONS
    )
    return next(filter(checker.is_safe, candidates), ZERO_VELOCITY)


def _compute_stopping_time_s(speed: float, deceleration: float) -> float:
    """The time at full speed that covers as much ground as reacting and then braking."""
    return _REACTION_S + abs(speed) / (2 * deceleration)
