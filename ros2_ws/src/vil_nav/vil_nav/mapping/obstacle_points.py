"""Obstacles as points with evidence, which rises with each hit and falls with each miss.

A cell holds one point in each of three layers of height, at its measured position, so clearance
is known more finely than the grid. A miss is depth that passes through that very point. A table
top is therefore not erased by the floor under it, nor a low box by dropping out of view.
"""

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from vil_nav.geometry import Array, Point
from vil_nav.mapping.depth_cloud import KERNEL_3X3, dilate_mask
from vil_nav.mapping.grid import CELL_M, PRECISE_M
from vil_nav.mapping.ground_segmentation import DEPTH_DEVIATION_M, GroundSegmentation
from vil_nav.perception.coverage import compute_half_azimuth_rad
from vil_nav.perception.self_filter import CollisionGeometry

# Rows of the table of points. Z is above the plane of the wheels, and the layer above the ground.
_X, _Y, _Z, _LAYER, _UNCERTAINTY, _EVIDENCE = range(6)
_LAYER_TOPS_M = (0.3, 0.8)
_LAYER_COUNT = len(_LAYER_TOPS_M) + 1
# A miss takes one away. What was measured imprecisely is given up sooner.
_HIT_EVIDENCE, _MAX_EVIDENCE, _MAX_IMPRECISE_EVIDENCE = 2, 8, 3
# A hit on a small surface counts only if another frame within this time had one beside it.
_CONFIRMATION_S = 0.35
_MAX_CONFIRMING_FRAMES = 48
# How far behind a point depth must land to be a miss, beside the depth's own uncertainty.
_MISS_DEPTH_M = 0.03
_UNCERTAINTY_PER_M2 = 2.5 * DEPTH_DEVIATION_M
_MEMORY_RADIUS_M = 28.0


class ObstaclePoints:
    def __init__(self, body: CollisionGeometry, range_m: float) -> None:
        self._body, self._range_m = body, range_m
        self._half_cells = round(range_m / CELL_M) + 2
        self._shape = (2 * self._half_cells + 1, 2 * self._half_cells + 1, _LAYER_COUNT)
        self._points = np.empty((6, 0))
        self._recent_hits: deque[tuple[float, Array]] = deque(maxlen=_MAX_CONFIRMING_FRAMES)

    def select_points(self, centre_xy: Point, radius_m: float) -> Array:
        """x, y and uncertainty [N, 3] of the points in a square."""
        x, y = self._points[_X] - centre_xy[0], self._points[_Y] - centre_xy[1]
        inside = np.flatnonzero(np.maximum(np.abs(x), np.abs(y)) < radius_m)
        return np.column_stack([self._points[row].take(inside) for row in (_X, _Y, _UNCERTAINTY)])

    def insert_points(self, points: Array) -> None:
        """Add points [N, 3] that no depth has shown. Misses remove them as any others."""
        if not len(points):
            return
        x, y, z = points.T
        added = np.stack(
            [x, y, z, _compute_layers(z), np.zeros(len(z)), np.full(len(z), _HIT_EVIDENCE)]
        )
        table = np.concatenate([self._points, added], axis=1)
        _, firsts = np.unique(self._compute_keys(table, (x[0], y[0])), return_index=True)
        self._points = np.concatenate(
            [self._points, table[:, firsts[firsts >= self._points.shape[1]]]], axis=1
        )

    def integrate_views(
        self, views: Sequence[GroundSegmentation], centre_xy: Point, yaw_error_rad: float
    ) -> None:
        """`yaw_error_rad` is how far the cameras' heading may be off, as they turn."""
        x, y = ((self._points[row] - centre_xy[row]).astype(np.float32) for row in (_X, _Y))
        distance_m = np.sqrt(x * x + y * y)
        is_active = distance_m < self._range_m + CELL_M
        if len(views) == 1:
            is_active &= _is_roughly_in_view(views[0], x, y, distance_m)
        active = np.flatnonzero(is_active)
        points = self._points.take(active, axis=1)
        keys = self._compute_keys(points, centre_xy)
        relative = np.column_stack([x[active], y[active], points[_Z].astype(np.float32)])
        is_missed = np.zeros(len(active), bool)
        for view in views:
            is_missed |= _find_misses(view, relative, points[_UNCERTAINTY], yaw_error_rad)
        hits, hit_keys = self._collect_hits(views, centre_xy, yaw_error_rad)

        # A hit outweighs a miss, so that one camera cannot erase what another sees now.
        is_precise = np.zeros(self._shape, bool)
        is_precise.put(keys[points[_UNCERTAINTY] <= PRECISE_M], True)
        is_smear = (hits[_UNCERTAINTY] > PRECISE_M) & dilate_mask(is_precise, 2).take(hit_keys)
        positions = np.searchsorted(hit_keys, keys)
        is_hit = np.append(hit_keys, -1)[positions] == keys
        points[_EVIDENCE] += np.where(is_hit, _HIT_EVIDENCE, -1.0 * is_missed)

        # A point that is out of view stays, or an edge would recede as it leaves the image.
        matched, matches = np.flatnonzero(is_hit), positions[is_hit]
        hit_distance_m = np.hypot(hits[_X] - centre_xy[0], hits[_Y] - centre_xy[1])
        is_nearer = hit_distance_m[matches] < distance_m[active[matched]]
        is_better = (is_missed[matched] | is_nearer) & ~is_smear[matches]
        points[:_EVIDENCE, matched[is_better]] = hits[:_EVIDENCE, matches[is_better]]
        limits = np.where(points[_UNCERTAINTY] > PRECISE_M, _MAX_IMPRECISE_EVIDENCE, _MAX_EVIDENCE)
        np.minimum(points[_EVIDENCE], limits, out=points[_EVIDENCE])

        is_new = ~is_smear
        is_new[matches] = False
        # What is under the robot, or far behind it, is forgotten.
        is_kept = (distance_m > self._body.radius_m - CELL_M / 2) & (distance_m < _MEMORY_RADIUS_M)
        parts = [
            self._points.compress(is_kept & ~is_active, axis=1),
            points.compress(is_kept[active] & (points[_EVIDENCE] > 0), axis=1),
            hits.compress(is_new, axis=1),
        ]
        self._points = np.concatenate(parts, axis=1)

    def _collect_hits(
        self, views: Sequence[GroundSegmentation], centre_xy: Point, yaw_error_rad: float
    ) -> tuple[Array, Array]:
        """The table and the keys of the nearest confirmed hit in each cell and layer."""
        selections = []
        for view in views:
            cloud = view.cloud
            is_hit = view.is_raised & (view.height_m < self._body.height_m)
            indices = np.flatnonzero(is_hit & (view.distance_m < self._range_m))
            arrays = (cloud.x, cloud.y, cloud.z, view.height_m, view.distance_m, cloud.image.pixels)
            selections.append([array.take(indices) for array in (*arrays, cloud.is_solid)])
        x, y, z, height_m, distance_m, depth_m, is_solid = map(
            np.concatenate, zip(*selections, strict=True)
        )
        x, y = x.astype(float) + centre_xy[0], y.astype(float) + centre_xy[1]
        layers = _compute_layers(height_m)
        keys = self._compute_keys((x, y, z, layers), centre_xy)

        stamp_s = views[-1].cloud.image.stamp_s
        is_supported = np.zeros(self._shape, bool)
        is_supported.put(keys[is_solid], True)
        for earlier_s, earlier in self._recent_hits:
            if 0 <= stamp_s - earlier_s < _CONFIRMATION_S:
                is_supported.put(self._compute_keys(earlier, centre_xy), True)

        nearest_m = np.full(is_supported.size, np.inf, np.float32)
        np.minimum.at(nearest_m, keys, distance_m)
        nearest = np.flatnonzero(distance_m == nearest_m[keys])
        keys, firsts = np.unique(keys[nearest], return_index=True)
        nearest = nearest[firsts]
        uncertainty_m = _compute_uncertainty_m(depth_m[nearest], yaw_error_rad)
        columns = [array[nearest] for array in (x, y, z, layers)]
        hits = np.stack([*columns, uncertainty_m, np.full(len(keys), _HIT_EVIDENCE)])
        self._recent_hits.append((stamp_s, hits))
        is_confirmed = dilate_mask(is_supported).take(keys)
        return hits[:, is_confirmed], keys[is_confirmed]

    def _compute_keys(self, table: Array | Sequence[Array], centre_xy: Point) -> Array:
        """Flat indices into `_shape`, whose middle cell is the centre's."""
        row, column = (
            np.rint(values / CELL_M).astype(np.intp) + (self._half_cells - round(centre / CELL_M))
            for values, centre in ((table[_Y], centre_xy[1]), (table[_X], centre_xy[0]))
        )
        return np.ravel_multi_index(
            (row, column, table[_LAYER].astype(np.intp)), self._shape, mode="clip"
        )


def _is_roughly_in_view(view: GroundSegmentation, x: Array, y: Array, distance_m: Array) -> Array:
    """A cheap test that passes every point in the image, or in a cell that the image shows."""
    image = view.cloud.image
    half_rad = compute_half_azimuth_rad(image.camera, image.mount)
    ahead_m = x * math.cos(image.heading_rad) + y * math.sin(image.heading_rad)
    slack_m = math.hypot(*view.cloud.position[:2]) + 2 * CELL_M
    return np.asarray(ahead_m + 2 * slack_m >= distance_m * math.cos(half_rad))


def _compute_layers(heights_m: Array) -> Array:
    return np.asarray(
        (heights_m > _LAYER_TOPS_M[0]).astype(np.intp) + (heights_m > _LAYER_TOPS_M[1])
    )


def _compute_uncertainty_m(depth_m: Array, yaw_error_rad: float) -> Array:
    return np.asarray((_UNCERTAINTY_PER_M2 * depth_m + yaw_error_rad) * depth_m)


def _find_misses(
    view: GroundSegmentation, points: Array, uncertainty_m: Array, yaw_error_rad: float
) -> Array:
    """Which points the image sees through, or measures anew at least as precisely."""
    image = view.cloud.image
    pixels, depth_m, is_in_image = view.cloud.project_points(points)
    # The nearest of the neighbours, so that an edge, a hole or an error of heading is no miss.
    radius_px = 1 + round(yaw_error_rad * image.camera.pixels_per_rad)
    nearest_m = cv2.erode(image.pixels, KERNEL_3X3, iterations=radius_px).take(pixels)
    tolerance_m = _MISS_DEPTH_M + _UNCERTAINTY_PER_M2 * depth_m**2
    is_missed = nearest_m - depth_m > tolerance_m
    is_precise = _compute_uncertainty_m(depth_m, yaw_error_rad) <= np.maximum(
        uncertainty_m, PRECISE_M
    )
    # Behind a low point, the floor comes too soon for a gap in depth to show.
    is_missed |= is_precise & view.is_floor.take(pixels)
    is_measured = view.is_raised.take(pixels) & (
        np.abs(image.pixels.take(pixels) - depth_m) < tolerance_m
    )
    return np.asarray(is_in_image & (is_missed | (is_precise & is_measured)))
