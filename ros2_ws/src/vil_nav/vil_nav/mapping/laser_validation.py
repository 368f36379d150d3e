"""Checks a laser scanner's stated orientation against the floor that the cameras have mapped."""

from itertools import product

import numpy as np

from vil_nav.geometry import Array, Pose
from vil_nav.mapping.depth_cloud import dilate_mask
from vil_nav.mapping.grid import CellState, Grid
from vil_nav.robots.profile import LaserConfig
from vil_nav.status import NavigationFault, StatusReason

CHECK_RADIUS_M = 3.5
_TOLERANCE_CELLS = 3
_MIN_RETURN_COUNT = 30
# People near the robot contradict the map too, so another orientation must also fit much better.
_MIN_CONTRADICTED_FRACTION, _MAX_ALTERNATIVE_RATIO = 0.12, 0.2


def check_laser_orientation(laser: LaserConfig, scan: Array, pose: Pose, grid: Grid) -> None:
    """Raises if many returns lie on open floor, and hardly any would with the scanner turned."""
    returns = scan @ (1, 1j) - laser.ahead_m
    returns = returns[np.abs(returns) < CHECK_RADIUS_M] * np.exp(-1j * np.radians(laser.yaw_deg))
    if len(returns) < _MIN_RETURN_COUNT:
        return
    is_near_obstacle = dilate_mask(grid.cells == CellState.OBSTACLE, _TOLERANCE_CELLS)
    is_open = (
        (grid.cells == CellState.FLOOR) | (grid.cells == CellState.LIKELY)
    ) & ~is_near_obstacle

    def measure_fit(is_mirrored: bool, turn_deg: int) -> tuple[float, float]:
        """The fractions of the returns on open floor, and on obstacles."""
        rotation = np.exp(1j * np.radians(laser.yaw_deg + turn_deg))
        points = (returns.conj() if is_mirrored else returns) * rotation + laser.ahead_m
        cells = grid.to_indices(pose.to_odom(np.column_stack([points.real, points.imag])))
        return float(is_open[cells].mean()), float(is_near_obstacle[cells].mean())

    fits = {key: measure_fit(*key) for key in product((False, True), (0, 90, 180, 270))}
    contradicted, confirmed = fits[False, 0]
    (is_mirrored, turn_deg), best = max(fits.items(), key=lambda item: item[1][1] - item[1][0])
    is_better = (
        best[0] < _MAX_ALTERNATIVE_RATIO * contradicted and best[1] > confirmed + contradicted / 2
    )
    if contradicted > _MIN_CONTRADICTED_FRACTION and is_better:
        raise NavigationFault(
            StatusReason.BAD_MOUNT,
            f"With laser.yaw_deg={laser.yaw_deg:g} and laser.roll_deg={laser.roll_deg}, "
            f"{contradicted:.0%} of the near returns on {laser.scan_topic} lie on open floor.",
            f"Set laser.yaw_deg={(laser.yaw_deg + turn_deg) % 360:g} and laser.roll_deg="
            f"{180 * (is_mirrored != bool(laser.roll_deg))} in the robot's profile.",
        )
