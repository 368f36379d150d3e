"""Exact contact between a robot's solid body and triangles.

It shares no code with the robot's collision checker, so that it can expose that checker's errors.
"""

import math
from dataclasses import dataclass

import numpy as np

from vil_nav.geometry import Array

# The wheels climb anything lower.
GROUND_CLEARANCE_M = 0.06
_TAIL_WIDTH_FRACTION = 0.8
_RIM_POINT_COUNT = 24
# Triangles are selected again once the body has moved this far.
_NEIGHBOURHOOD_M = 0.4


@dataclass(frozen=True)
class Outline:
    """An upright cylinder, and a box that ends `tail_m` behind its axis."""

    radius_m: float
    tail_m: float
    height_m: float

    @property
    def tail_half_width_m(self) -> float:
        return _TAIL_WIDTH_FRACTION * self.radius_m

    @property
    def outer_radius_m(self) -> float:
        return max(self.radius_m, math.hypot(self.tail_m, self.tail_half_width_m))

    def sample_rim(self) -> Array:
        """Points [N, 2] on the outline, in the base's frame."""
        angles_rad = np.linspace(0, math.tau, _RIM_POINT_COUNT, endpoint=False)
        circle = self.radius_m * np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])
        tail = [
            (-self.tail_m * fraction, side * self.tail_half_width_m)
            for fraction in (0.5, 0.75, 1)
            for side in (-1, 0, 1)
        ]
        return np.vstack([circle, tail])


class TriangleCollider:
    def __init__(self, triangles: Array) -> None:
        self._triangles = triangles
        self._lower, self._upper = triangles.min(axis=1), triangles.max(axis=1)
        self._selection: tuple[Outline, Array, tuple[Array, Array, Array]] | None = None

    def find_contacts(self, outline: Outline, position: Array, rotation: Array) -> Array:
        """Points [N, 2] in the base's frame at which a triangle enters the body."""
        nearby, lower, upper = self._select_nearby(outline, position)
        # The world's bounding boxes reject most triangles before they are transformed.
        limit_m = outline.outer_radius_m
        lean = math.hypot(*rotation[:2, 2])
        side_m = limit_m + lean * outline.height_m
        bottom_m = GROUND_CLEARANCE_M - 2 * lean * limit_m
        is_candidate = (upper > np.add(position, (-side_m, -side_m, bottom_m))[:, None]) & (
            lower < np.add(position, (side_m, side_m, outline.height_m + lean * limit_m))[:, None]
        )
        triangles = (nearby[is_candidate.all(axis=0)] - position) @ rotation
        if not len(triangles):
            return np.empty((0, 2))
        edges = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2)
        heights_m = (GROUND_CLEARANCE_M, outline.height_m)
        segments = np.concatenate(
            [_clip_segments(edges.reshape(-1, 2, 3), 2, *heights_m)]
            + [_slice_triangles(edges, height_m) for height_m in heights_m]
        )[..., :2]
        starts, directions = segments[:, 0], segments[:, 1] - segments[:, 0]
        fractions = -(starts * directions).sum(axis=1) / ((directions**2).sum(axis=1) + 1e-18)
        nearest = starts + directions * fractions.clip(0, 1)[:, None]
        on_cylinder = nearest[np.hypot(*nearest.T) < outline.radius_m]
        half_width_m = outline.tail_half_width_m
        behind = _clip_segments(segments, 0, -outline.tail_m, 0)
        on_tail = _clip_segments(behind, 1, -half_width_m, half_width_m).mean(axis=1)
        return np.concatenate([on_cylinder, on_tail])

    def _select_nearby(self, outline: Outline, position: Array) -> tuple[Array, Array, Array]:
        """Triangles [N, 3, 3], and the lower and upper corners [3, N] of their bounding boxes."""
        if self._selection:
            selected_outline, centre, selected = self._selection
            if selected_outline == outline and math.dist(centre, position) < _NEIGHBOURHOOD_M:
                return selected
        # The allowance for the height covers a body that leans.
        extent_m = outline.outer_radius_m + _NEIGHBOURHOOD_M + 0.2 * outline.height_m
        is_near = (self._upper[:, :2] > position[:2] - extent_m) & (
            self._lower[:, :2] < position[:2] + extent_m
        )
        is_low = self._lower[:, 2] < position[2] + outline.height_m + _NEIGHBOURHOOD_M
        indices = np.flatnonzero(is_near[:, 0] & is_near[:, 1] & is_low)
        lower, upper = (np.ascontiguousarray(a[indices].T) for a in (self._lower, self._upper))
        self._selection = (outline, position, (self._triangles[indices], lower, upper))
        return self._selection[2]


def _clip_segments(segments: Array, axis: int, lower: float, upper: float) -> Array:
    """The parts of segments [N, 2, D] whose coordinate on `axis` is between the limits."""
    coordinates = segments[..., axis]
    segments = segments[
        (coordinates.max(axis=1) > lower) & (coordinates.min(axis=1) < upper) & (lower < upper)
    ]
    starts, directions = segments[:, 0], segments[:, 1] - segments[:, 0]
    lengths = np.where(directions[:, axis] == 0, 1e-12, directions[:, axis])
    fractions = (np.array([lower, upper]) - starts[:, axis, None]) / lengths[:, None]
    return np.asarray(starts[:, None] + directions[:, None] * fractions.clip(0, 1)[..., None])


def _slice_triangles(edges: Array, height_m: float) -> Array:
    """The segments [N, 2, 3] in which a level plane cuts triangles, given as edges [M, 3, 2, 3]."""
    is_above = edges[..., 2] > height_m
    starts, ends = np.moveaxis(edges[is_above[..., 0] != is_above[..., 1]], 1, 0)
    fractions = (height_m - starts[:, 2]) / (ends[:, 2] - starts[:, 2])
    return np.asarray((starts + (ends - starts) * fractions[:, None]).reshape(-1, 2, 3))
