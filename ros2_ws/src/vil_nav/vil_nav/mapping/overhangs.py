"""Locates overhangs that depth does not show whole. The floor under one is visible and free.

One that returns no depth, such as a black table top, is triangulated from the lower edge of its
patch of holes. One at the camera's own height shows only its front edge.
"""

import math
from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from vil_nav.geometry import Array, Point
from vil_nav.mapping.depth_cloud import DepthCloud, dilate_mask
from vil_nav.mapping.grid import CELL_M
from vil_nav.mapping.ground_model import GroundModel
from vil_nav.mapping.ground_segmentation import GroundSegmentation
from vil_nav.perception.cameras import get_pixel_rays

_KEYFRAME_COUNT, _KEYFRAME_SPACING_M = 3, 0.1
_MAX_RAY_COUNT = 120
_MIN_EDGE_PX = 12
_MAX_DEPTH_M, _MAX_BACKGROUND_M = 2.2, 6.0
_RECURRENCE_M = 0.15
# Farther depths are tried too, so that the sill of a distant window is not taken for a near edge.
_DEPTHS_M = np.concatenate(
    [np.arange(0.35, _MAX_DEPTH_M, 0.025), np.geomspace(_MAX_DEPTH_M, 20, 16)]
)
# An edge that fits more depths than this, as one along the direction of travel does, is ambiguous.
_MAX_AMBIGUITY_M = 0.5
# A lower edge is the foot of something, which the floor layer marks.
_MIN_HEIGHT_M = 0.1
# The top is taken to go on behind its edge, until depth passes through it.
_EXTENSIONS_M = np.arange(0, 0.9, 2 * CELL_M)
# Within this angle of the horizon, a level surface is seen edge-on.
_EDGE_ON_RAD = 0.06
# Depth passes at least this far under an overhang. A narrower one is part of a chair or the like.
_MIN_UNDERCUT_M, _MIN_WIDTH_M, _MAX_EDGE_DEPTH_M = 0.6, 0.55, 2.5
_BELOW_PX = 2


@dataclass(frozen=True, eq=False)
class _Keyframe:
    """`cloud` has its pose in the odometry frame, corrected for the body's pitch."""

    cloud: DepthCloud
    is_near_edge: Array


class DarkOverhangDetector:
    """Follows one camera."""

    def __init__(self, height_m: float) -> None:
        self._height_m = height_m
        self._keyframes: deque[_Keyframe] = deque(maxlen=_KEYFRAME_COUNT)
        self._previous_points: Array = np.empty((0, 3))
        self._was_missing: Array = np.zeros((0, 0), bool)

    def find_points(self, view: GroundSegmentation, ground: GroundModel, centre_xy: Point) -> Array:
        """Points [N, 3] in the odometry frame. There are new ones only at each keyframe."""
        was_missing, self._was_missing = self._was_missing, view.is_missing
        lens_xy = view.cloud.position[:2].astype(float) + centre_xy
        if self._keyframes:
            moved_m = math.dist(self._keyframes[-1].cloud.position[:2], lens_xy)
            if moved_m < _KEYFRAME_SPACING_M:
                return np.empty((0, 3))
        slope_x, slope_y, _ = ground.plane
        levelling = Rotation.from_rotvec((-slope_y, slope_x, 0)).as_matrix()
        position = levelling @ view.cloud.position + (*centre_xy, 0)
        cloud = replace(view.cloud, position=position, rotation=levelling @ view.cloud.rotation)
        is_edge = _find_lower_edges(view)
        points = np.empty((0, 3))
        if was_missing.shape == is_edge.shape and len(self._keyframes) == _KEYFRAME_COUNT:
            # Random patches of holes differ from frame to frame.
            pixels = np.flatnonzero(is_edge & dilate_mask(was_missing, 2))
            pixels = pixels[:: math.ceil(len(pixels) / _MAX_RAY_COUNT) or 1]
            rays = get_pixel_rays(cloud.image.camera).reshape(-1, 3)[pixels] @ cloud.rotation.T
            below_m = _read_below(view, cloud.image.pixels, 1).take(pixels)
            is_attached = self._is_on_edges(cloud.position + rays * below_m[:, None])
            # Holes above distant floor are the end of the camera's range.
            points = self._triangulate(cloud, rays[~is_attached & (below_m < _MAX_BACKGROUND_M)])
        self._keyframes.append(_Keyframe(cloud, dilate_mask(is_edge)))
        # A chance match does not recur at the next keyframe.
        previous, self._previous_points = self._previous_points, points
        return np.asarray(points[KDTree(previous).query(points)[0] < _RECURRENCE_M])

    def _is_on_edges(self, points: Array) -> Array:
        """False for the points that some keyframe shows away from every edge.

        The edge of a window, or the foot of a dark sofa, stays with the surface below it.
        """
        is_on_edge = np.ones(len(points), bool)
        for keyframe in self._keyframes:
            indices, _, is_in_image = keyframe.cloud.project_points(points)
            is_on_edge &= ~is_in_image | dilate_mask(keyframe.is_near_edge, 2).take(indices)
        return is_on_edge

    def _triangulate(self, cloud: DepthCloud, rays: Array) -> Array:
        samples = cloud.position + rays[:, None] * _DEPTHS_M[:, None]
        # A keyframe cannot rule out a depth that lies outside its image, nor confirm it.
        is_consistent, is_confirmed = np.ones((2, *samples.shape[:2]), bool)
        for keyframe in self._keyframes:
            indices, _, is_in_image = keyframe.cloud.project_points(samples[is_consistent])
            is_confirmed[is_consistent] &= is_in_image
            is_consistent[is_consistent] = ~is_in_image | keyframe.is_near_edge.take(indices)
        nearest, farthest = is_consistent.argmax(axis=1), -1 - is_consistent[:, ::-1].argmax(axis=1)
        edges, ends = (samples[np.arange(len(rays)), index] for index in (nearest, farthest))
        is_found = (is_consistent & is_confirmed).any(axis=1) & (_DEPTHS_M[farthest] < _MAX_DEPTH_M)
        is_found &= _DEPTHS_M[farthest] - _DEPTHS_M[nearest] < _MAX_AMBIGUITY_M
        is_found &= (ends[:, 2] > _MIN_HEIGHT_M) & (edges[:, 2] < self._height_m)
        if is_found.sum() < _MIN_EDGE_PX:
            return np.empty((0, 3))
        onward = rays[is_found] * (1, 1, 0) / np.hypot(*rays[is_found, :2].T)[:, None]
        return np.asarray((edges[is_found] + onward * _EXTENSIONS_M[:, None, None]).reshape(-1, 3))


def extend_edge_on_overhangs(view: GroundSegmentation, centre_xy: Point, height_m: float) -> Array:
    """Points [N, 3] in the odometry frame that the front edge of an overhang hides."""
    cloud, depth_m = view.cloud, view.cloud.image.pixels
    is_edge = view.is_raised & (depth_m < _MAX_EDGE_DEPTH_M) & (cloud.z < height_m)
    is_edge &= np.abs(cloud.z - cloud.position[2]) < _EDGE_ON_RAD * depth_m
    undercut_m = _read_below(view, depth_m * cloud.is_valid, _BELOW_PX) - depth_m
    is_edge &= undercut_m > _MIN_UNDERCUT_M
    if is_edge.sum() < _MIN_EDGE_PX:
        return np.empty((0, 3))
    # Dilated, so that a patch of holes does not split an edge.
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(dilate_mask(is_edge, 2).view(np.uint8))
    widths_m = (
        np.asarray(boxes[:, 2:4].max(axis=1))[labels.astype(np.intp)]
        * depth_m
        / cloud.image.camera.pixels_per_rad
    )
    pixels = np.flatnonzero(is_edge & (widths_m > _MIN_WIDTH_M))[::3]
    edges = np.column_stack([values.take(pixels) for values in (cloud.x, cloud.y, cloud.z)])
    onward = (edges - cloud.position) / depth_m.take(pixels)[:, None]
    points = edges + onward * _EXTENSIONS_M[:, None, None] + np.array([*centre_xy, 0])
    return np.asarray(points[_EXTENSIONS_M[:, None] < undercut_m.take(pixels)])


def _find_lower_edges(view: GroundSegmentation) -> Array:
    """The holes that have a measured pixel just below them."""
    is_edge = view.is_missing & _read_below(view, view.cloud.image.pixels > 0, 1)
    is_edge[[0, -1]] = is_edge[:, [0, -1]] = False
    return np.asarray(is_edge)


def _read_below(view: GroundSegmentation, values: Array, distance_px: int) -> Array:
    """For each pixel, the value `distance_px` lower in the world, however the image is rolled."""
    roll_rad = view.cloud.image.mount.roll_rad
    shift_px = [-distance_px * round(part) for part in (math.cos(roll_rad), math.sin(roll_rad))]
    return np.roll(values, shift_px, axis=(0, 1))
