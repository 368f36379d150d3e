"""What the robot has seen during one task. Only the policy's thread may use it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vil_nav.config.navigation_thresholds import SearchThresholds
from vil_nav.geometry import Array, Point, Pose
from vil_nav.mapping.exploration_map import ExplorationMap
from vil_nav.perception.frames import RgbdFrame
from vil_nav.perception.self_filter import CollisionGeometry
from vil_nav.search.avoidance import find_object_cells, find_room_cells
from vil_nav.search.path_planner import ExplorationPlanner
from vil_nav.semantics.encoder import ImageTextEncoder
from vil_nav.semantics.keyframes import KeyframeViews, encode_keyframe, reproject_views
from vil_nav.semantics.semantic_map import SemanticMap

# A capture that reveals less, this near to a keyframe, is encoded only to confirm a goal.
_MIN_NEW_AREA_M2, _KEYFRAME_SPACING_M = 2.0, 2.0
_SAME_POSITION_M = 0.25


@dataclass(frozen=True, eq=False)
class Capture:
    """A panorama at `pose`. `obstacles_xy` [N, 2] adds what its frames may not show."""

    pose: Pose
    get_frames: Callable[[], list[RgbdFrame]]
    obstacles_xy: Array


class TaskMemory:
    """Captures are mapped at once, and encoded only on request, because that is slow.

    A request encodes one capture, so that no job delays a new instruction for long.

    Attributes:
        new_area_m2: How much unseen space the latest capture revealed.
    """

    def __init__(
        self,
        encoder: ImageTextEncoder,
        body: CollisionGeometry,
        avoid: Sequence[str],
        thresholds: SearchThresholds,
    ) -> None:
        self._encoder, self._body, self._thresholds = encoder, body, thresholds
        self.avoid = avoid
        self.grid, self.semantic_map = ExplorationMap(body.height_m), SemanticMap(encoder)
        self.visited_xy, self.new_area_m2 = np.zeros((0, 2)), 0.0
        self._pending: list[tuple[KeyframeViews, float]] = []

    def set_avoided_phrases(self, avoid: Sequence[str]) -> None:
        self.avoid = avoid

    def add_capture(self, capture: Capture) -> None:
        frames, seen_area_m2 = capture.get_frames(), self.grid.seen_area_m2
        self.grid.add_viewpoint(capture.pose.xy, [frame.depth for frame in frames])
        self.grid.add_obstacles(capture.obstacles_xy)
        self.visited_xy = np.vstack([self.visited_xy, capture.pose.xy])
        self.new_area_m2 = self.grid.seen_area_m2 - seen_area_m2
        self._pending.append((reproject_views(frames, capture.pose), self.new_area_m2))

    def add_keyframe(self, capture: Capture) -> None:
        """Map and encode `capture`."""
        self.add_capture(capture)
        self.encode_capture_near(capture.pose.xy)

    def encode_novel_capture(self) -> bool:
        """Encode the oldest capture that adds to the semantic map. Return False if none does."""
        return self._encode_first_capture(
            lambda views, new_area_m2: (
                new_area_m2 > _MIN_NEW_AREA_M2
                or not self._has_keyframe_near(views.position, _KEYFRAME_SPACING_M)
            )
        )

    def encode_capture_near(self, position: Point, radius_m: float = _SAME_POSITION_M) -> bool:
        """Encode the oldest capture within `radius_m`. Return False if none is left."""
        return self._encode_first_capture(
            lambda views, _: math.dist(views.position, position) < radius_m
        )

    def compute_keep_out_mask(self) -> Array:
        """Return the cells of `grid` that belong to the recognised regions of `avoid`."""
        is_keep_out = np.zeros(self.grid.is_seen.shape, bool)
        for phrase in self.avoid:
            is_room = self.semantic_map.get_query(phrase).is_room
            for candidate in self.semantic_map.find_candidates(phrase):
                if candidate.score >= self._thresholds.avoidance_score:
                    point_xy, viewpoint_xy = candidate.point[:2], candidate.keyframe.position
                    is_keep_out |= (
                        find_room_cells(self.grid, point_xy, np.array(viewpoint_xy))
                        if is_room
                        else find_object_cells(self.grid, point_xy)
                    )
        return is_keep_out

    def create_planner(self, start_xy: Point) -> ExplorationPlanner:
        is_keep_out = self.compute_keep_out_mask()
        return ExplorationPlanner(self.grid, start_xy, self._body.radius_m, is_keep_out)

    def _encode_first_capture(self, predicate: Callable[[KeyframeViews, float], bool]) -> bool:
        # A second view from one position would count as agreement, although it adds no evidence.
        self._pending = [
            (views, new_area_m2)
            for views, new_area_m2 in self._pending
            if not self._has_keyframe_near(views.position, _SAME_POSITION_M)
        ]
        for index, (views, new_area_m2) in enumerate(self._pending):
            if predicate(views, new_area_m2):
                self.semantic_map.add_keyframe(encode_keyframe(self._encoder, views))
                del self._pending[index]
                return True
        return False

    def _has_keyframe_near(self, position: Point, radius_m: float) -> bool:
        keyframes = self.semantic_map.keyframes
        return any(math.dist(keyframe.position, position) < radius_m for keyframe in keyframes)
