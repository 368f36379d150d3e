"""A snapshot of what is known of the floor, on cells aligned with the odometry frame."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from vil_nav.geometry import Array, Point

CELL_M = 0.05
# An obstacle whose position is less certain than this may be a smear of one beside it.
PRECISE_M = 0.035


class CellState(IntEnum):
    UNKNOWN = 0
    # Floor seen from too far, or too long ago, to drive on it. A path may be planned over it.
    LIKELY = 1
    # Unobserved floor that start_area_clear asserts. It is UNCERTAIN where the first surface
    # beyond it is an obstacle, whose foot may reach under the cameras' view.
    UNCERTAIN = 2
    ASSUMED = 3
    FLOOR = 4
    DROP = 5
    OBSTACLE = 6
    # In view and within range, yet without depth: perhaps a black or shiny object.
    NO_RETURN = 7


@dataclass(frozen=True, eq=False)
class Grid:
    """`cells` is [rows along y, columns along x]; `origin_xy` is the centre of cell [0, 0].

    `measured_obstacles` [N, 3] has x, y and the uncertainty of each obstacle point, in metres.
    """

    cells: Array
    origin_xy: Point
    measured_obstacles: Array | None = None

    @cached_property
    def obstacles(self) -> Array:
        """As `measured_obstacles`. Without those, the centres of the OBSTACLE cells."""
        if self.measured_obstacles is not None:
            return self.measured_obstacles
        centres = self.list_centres(CellState.OBSTACLE)
        return np.column_stack([centres, np.zeros(len(centres))])

    def to_indices(self, points_xy: ArrayLike) -> tuple[Array, Array]:
        """Rows and columns. Points outside land on the border."""
        steps = np.rint((np.asarray(points_xy) - self.origin_xy) / CELL_M).astype(np.intp)
        rows, columns = self.cells.shape
        steps = np.minimum(np.maximum(steps, 0), (columns - 1, rows - 1))
        return steps[..., 1], steps[..., 0]

    def get_states(self, points_xy: ArrayLike) -> Array:
        """The cell at each point. The border, and all beyond it, reads as unknown."""
        return np.asarray(np.pad(self.cells[1:-1, 1:-1], 1)[self.to_indices(points_xy)])

    def to_centres(self, rows: Array, columns: Array) -> Array:
        return np.stack([columns, rows], axis=-1) * CELL_M + self.origin_xy

    def list_centres(self, state: CellState) -> Array:
        """The centres [N, 2] of all cells of one state."""
        return self.to_centres(*np.nonzero(self.cells == state))
