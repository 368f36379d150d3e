"""What is known of the ground in each cell of a 40 m square that follows the robot.

Each cell filters its height above the surrounding ground over frames, since a 3 cm rug and a
5 cm step differ by less than one frame's noise.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from vil_nav.geometry import Array, Point, Pose
from vil_nav.mapping.depth_cloud import dilate_mask
from vil_nav.mapping.grid import CELL_M, CellState, Grid
from vil_nav.mapping.ground_model import SECTOR_COUNT, GroundModel, compute_bins
from vil_nav.mapping.ground_segmentation import GroundSegmentation
from vil_nav.perception.coverage import compute_half_azimuth_rad
from vil_nav.perception.self_filter import CollisionGeometry

_SIDE_CELLS = 800
_RECENTRE_M = 8.0
# Odometry drift displaces old floor, which may then lie under an obstacle that is not in view.
_FLOOR_EXPIRY_TRAVEL_M = 6.0
# Travel is summed in steps of this length, so that the noise of a standing robot adds none.
_TRAVEL_STEP_M = 0.25
# A pixel that spans more floor than this could hide the edge of a step.
_MAX_PIXEL_SPAN_M = 0.15
# A cell is a step once its height is so many standard deviations beyond a rug's.
_RUG_M, _STEP_DEVIATIONS = 0.033, 2.2
_PROCESS_VARIANCE_M2, _INITIAL_VARIANCE_M2 = 0.0015**2, 1.0
# Deeper readings count as this, so that one frame does not outweigh many.
_MAX_DROP_M = 0.15
# Floor that returns no depth in so many frames in a row is no longer free. Random patches of holes
# overlap in single cells, so a cell with fewer than two such neighbours needs more frames.
_MISSING_FRAME_COUNT, _ISOLATED_MISSING_FRAME_COUNT = 4, 7
_NEIGHBOUR_OFFSETS = np.add.outer([-_SIDE_CELLS, 0, _SIDE_CELLS], [-1, 0, 1]).reshape(-1, 1)
_MISSING_RANGE_M = 3.0
_NEAR_FLOOR_PX = 3
# Sectors start at the base, and a lens may be away from it.
_SECTOR_SLACK_RAD = 0.1


@dataclass(frozen=True, eq=False)
class FloorUpdate:
    """Of the known floor in one image: how many cells were measured, and how many had sunk.

    `occluded` [N, 3] are ground points, relative to the centre, that have just lost their depth.
    """

    measured_count: int
    sunken_count: int
    occluded: Array


class FloorLayer:
    def __init__(self, range_m: float, min_depth_m: float) -> None:
        self._range_m, self._min_depth_m = range_m, min_depth_m
        shape = (_SIDE_CELLS, _SIDE_CELLS)
        self.grid = Grid(np.zeros(shape, np.uint8), (-_SIDE_CELLS / 2 * CELL_M,) * 2)
        self._height_m, self._variance_m2 = np.zeros((2, *shape), np.float32)
        self._missing_counts = np.zeros(shape, np.uint8)
        self._travel_m = 0.0
        self._travel_xy: Point | None = None
        # The value of `_travel_m` at which each cell was last measured, driven on or assumed.
        self._observed_travel_m = np.zeros(shape, np.float32)

    def copy_window(self, centre_xy: Point, radius_m: float) -> Grid:
        window, origin_xy = self._select_window(centre_xy, radius_m)
        return Grid(self.grid.cells[window].copy(), origin_xy)

    def is_missing(self, points_xy: Array) -> Array:
        """Whether the cell at each point has been in view, and has returned no depth."""
        return np.asarray(
            self._missing_counts[self.grid.to_indices(points_xy)] >= _MISSING_FRAME_COUNT
        )

    def integrate_view(
        self, view: GroundSegmentation, ground: GroundModel, centre_xy: Point, is_shadowed: Array
    ) -> FloorUpdate:
        """`is_shadowed` marks, by degree from the lens, obstacles that are too near to measure."""
        cloud, cells = view.cloud, self.grid.cells.ravel()
        indices, points, distance_m = self._list_cells(view, ground, centre_xy)
        pixels, depth_m, is_in_image = cloud.project_points(points)
        lens_m, resolution = float(cloud.position[2]), cloud.image.camera.pixels_per_rad
        is_near = distance_m**2 + lens_m**2 < _MAX_PIXEL_SPAN_M * lens_m * resolution

        distant = indices[is_in_image & ~is_near & view.is_floor.ravel()[pixels]]
        cells[distant[cells[distant] == CellState.UNKNOWN]] = CellState.LIKELY

        measured = np.flatnonzero(is_in_image & is_near & view.is_ground.ravel()[pixels])
        was_floor = cells[indices[measured]] == CellState.FLOOR
        heights_m = np.maximum(view.height_m.take(pixels[measured]), -_MAX_DROP_M)
        self._filter_heights(indices[measured], heights_m, view.deviation_m.take(pixels[measured]))

        is_expected = is_in_image & is_near & (distance_m < _MISSING_RANGE_M)
        is_expected &= depth_m > self._min_depth_m + CELL_M
        self._missing_counts.put(indices[is_expected & cloud.is_valid.ravel()[pixels]], 0)
        missing = np.flatnonzero(is_expected & view.is_missing.ravel()[pixels])
        x, y = (points[missing, :2] - cloud.position[:2]).T
        missing = missing[~is_shadowed[np.degrees(np.arctan2(y, x)).astype(np.intp)]]
        borders_floor = dilate_mask(view.is_floor, _NEAR_FLOOR_PX).take(pixels[missing])
        is_lost = self._count_missing(indices[missing], borders_floor)
        sunken_count = int((was_floor & (heights_m <= -_MAX_DROP_M)).sum())
        return FloorUpdate(int(was_floor.sum()), sunken_count, points[missing[is_lost]])

    def mark_footprint(self, pose: Pose, body: CollisionGeometry) -> None:
        window, origin_xy = self._select_window(
            pose.xy, max(body.radius_m, body.tail_m) + 2 * CELL_M
        )
        cells = self.grid.cells[window]
        centres = Grid(cells, origin_xy).to_centres(*np.indices(cells.shape))
        is_covered = body.contains_points(*np.moveaxis(pose.to_base(centres), -1, 0))
        cells[is_covered & (cells != CellState.DROP)] = CellState.FLOOR
        self._observed_travel_m[window][is_covered] = self._travel_m

    def assume_states(self, indices: tuple[Array, Array], states: Array) -> None:
        """Raise the cells at `indices` to `states`, where less is known of them."""
        is_raised = states > self.grid.cells[indices]
        self._observed_travel_m[indices[0][is_raised], indices[1][is_raised]] = self._travel_m
        np.maximum.at(self.grid.cells, indices, states)

    def follow_robot(self, xy: Point) -> None:
        """Keep `xy` near the centre, and demote the floor that has expired to LIKELY."""
        self._recentre_on(xy)
        self._travel_xy = self._travel_xy or xy
        if (step_m := math.dist(xy, self._travel_xy)) < _TRAVEL_STEP_M:
            return
        self._travel_m, self._travel_xy = self._travel_m + step_m, xy
        cells = self.grid.cells
        is_expired = self._observed_travel_m < self._travel_m - _FLOOR_EXPIRY_TRAVEL_M
        is_expired &= (cells > CellState.LIKELY.value) & (cells <= CellState.FLOOR.value)
        cells[is_expired], self._variance_m2[is_expired] = CellState.LIKELY, 0

    def _recentre_on(self, xy: Point) -> None:
        steps = np.rint(np.subtract(xy, self.grid.origin_xy) / CELL_M - _SIDE_CELLS / 2)
        if np.abs(steps).max() * CELL_M < _RECENTRE_M:
            return
        shift = np.array([[1.0, 0.0, -steps[0]], [0.0, 1.0, -steps[1]]])
        layers = (self._height_m, self._variance_m2, self._missing_counts, self._observed_travel_m)
        for layer in (self.grid.cells, *layers):
            layer[:] = cv2.warpAffine(layer, shift, layer.shape, flags=cv2.INTER_NEAREST)
        x, y = self.grid.origin_xy + steps * CELL_M
        self.grid = Grid(self.grid.cells, (x, y))

    def _list_cells(
        self, view: GroundSegmentation, ground: GroundModel, centre_xy: Point
    ) -> tuple[Array, Array, Array]:
        """The cells in the image's sectors: flat indices, ground points and distances."""
        image = view.cloud.image
        half_rad = compute_half_azimuth_rad(image.camera, image.mount) + _SECTOR_SLACK_RAD
        first_sector = math.floor(
            (image.heading_rad - half_rad + math.pi) / math.tau * SECTOR_COUNT
        )
        sectors = (first_sector % SECTOR_COUNT, math.ceil(half_rad / math.pi * SECTOR_COUNT))
        offsets, x, y, bins, distance_m = _select_disc_sectors(self._range_m, sectors)
        row, column = self.grid.to_indices(centre_xy)
        shift_x, shift_y = (self.grid.to_centres(row, column) - centre_xy).tolist()
        x, y = x + shift_x, y + shift_y
        points = np.column_stack([x, y, ground.predict_height_m(x, y, bins)])
        return offsets + (row * _SIDE_CELLS + column), points, distance_m

    def _filter_heights(self, indices: Array, heights_m: Array, deviations_m: Array) -> None:
        """A Kalman update of each cell. A variance of zero stands for no measurement yet."""
        mean_m, variance_m2 = self._height_m.take(indices), self._variance_m2.take(indices)
        variance_m2[variance_m2 == 0] = _INITIAL_VARIANCE_M2
        variance_m2 += _PROCESS_VARIANCE_M2
        gain = variance_m2 / (variance_m2 + deviations_m**2)
        mean_m += gain * (heights_m - mean_m)
        variance_m2 *= 1 - gain
        is_step = np.abs(mean_m) > _RUG_M + _STEP_DEVIATIONS * np.sqrt(variance_m2)
        steps = np.where(mean_m < 0, CellState.DROP, CellState.OBSTACLE)
        self.grid.cells.put(indices, np.where(is_step, steps, CellState.FLOOR))
        self._height_m.put(indices, mean_m)
        self._variance_m2.put(indices, variance_m2)
        self._observed_travel_m.put(indices, self._travel_m)

    def _count_missing(self, indices: Array, borders_floor: Array) -> Array:
        """Returns which of the cells have just ceased to be floor.

        A dark object stands where its patch of holes meets floor. The rest may be its shadow.
        """
        counts = np.minimum(self._missing_counts.take(indices) + 1, _ISOLATED_MISSING_FRAME_COUNT)
        self._missing_counts.put(indices, counts)
        is_persistent = (
            self._missing_counts.take(indices + _NEIGHBOUR_OFFSETS) >= _MISSING_FRAME_COUNT
        )
        is_missing = (counts >= _MISSING_FRAME_COUNT) & (is_persistent.sum(axis=0) >= 3)
        is_missing |= counts == _ISOLATED_MISSING_FRAME_COUNT
        states = self.grid.cells.take(indices)
        is_lost = is_missing & (states == CellState.FLOOR)
        states[is_missing & (states > CellState.LIKELY) & (states <= CellState.FLOOR)] = (
            CellState.LIKELY
        )
        states[is_missing & borders_floor & (states <= CellState.FLOOR)] = CellState.NO_RETURN
        self.grid.cells.put(indices, states)
        return np.asarray(is_lost)

    def _select_window(
        self, centre_xy: Point, radius_m: float
    ) -> tuple[tuple[slice, slice], Point]:
        rows, columns = self.grid.to_indices(np.add(centre_xy, [[-radius_m], [radius_m]]))
        x, y = self.grid.to_centres(rows[0], columns[0])
        return (slice(rows[0], rows[1] + 1), slice(columns[0], columns[1] + 1)), (x, y)


@lru_cache(maxsize=80)
def _select_disc_sectors(range_m: float, sectors: tuple[int, int]) -> tuple[Array, ...]:
    """Offset, x, y, bin and distance of the cells in a first sector and so many more."""
    half_cells = math.floor(range_m / CELL_M)
    rows, columns = np.indices((2 * half_cells + 1,) * 2).reshape(2, -1) - half_cells
    x, y = (columns * CELL_M).astype(np.float32), (rows * CELL_M).astype(np.float32)
    bins, distance_m = compute_bins(x, y)
    is_in_sectors = (bins - sectors[0]) % SECTOR_COUNT <= sectors[1]
    is_selected = (is_in_sectors | (distance_m < 1)) & (distance_m < range_m)
    return tuple(a[is_selected] for a in (rows * _SIDE_CELLS + columns, x, y, bins, distance_m))
