"""The choice of the next action in the search for one goal."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from vil_nav.config.navigation_thresholds import SearchThresholds
from vil_nav.geometry import Array, Point
from vil_nav.language.task_plan import GoalDescription
from vil_nav.search.avoidance import truncate_at_doorway
from vil_nav.search.memory import TaskMemory
from vil_nav.search.path_planner import ExplorationPlanner
from vil_nav.search.viewpoints import (
    find_same_side,
    list_frontier_viewpoints,
    select_standoff_position,
)
from vil_nav.semantics.semantic_map import Candidate
from vil_nav.status import Sighting

# An anchor's best patch changes a candidate's score by these amounts. Beyond the radius, a patch
# loses this much score per metre.
_ANCHOR_EFFECT = (-4.0, 0.0, 3.0), (-4.0, -1.6, 1.0)
_ANCHOR_RADIUS_M, _ANCHOR_DECAY_PER_M = 2.0, 2.5
# A viewpoint's relevance is the mean context score within the radius, with this many of 1 added.
_CONTEXT_RADIUS_M, _CONTEXT_PRIOR_COUNT, _RELEVANCE_RANGE = 1.3, 4, (0.4, 4.0)
# The probability that a viewpoint of full gain and no relevance reveals the goal.
_DISCOVERY_PROBABILITY = 0.25
# An inspection is as likely as not to confirm a candidate that lacks this much score. Each
# earlier inspection reduces that, since it suggests that the phrase has many false matches.
_INSPECTION_GAIN, _INSPECTION_DISCOUNT = 1.8, 0.4
_MAX_INSPECTION_COUNT = 8
_ROOM_RADIUS_M = 3.0
_SAME_CANDIDATE_M, _VISITED_M, _MAX_APPROACH_COUNT = 1.0, 0.5, 4
# More area than this does not make a viewpoint better, so that a room is finished before the next.
_FULL_GAIN_M2 = 8.0
_MIN_PLAUSIBLE_CONFIDENCE = 0.2


class ActionKind(Enum):
    EXPLORE = "explore"
    INSPECT = "inspect"
    ARRIVE = "arrive"
    GIVE_UP = "give_up"


@dataclass(frozen=True, eq=False)
class SearchAction:
    """Follow `path` [N, 2]. Then capture a panorama, or for the last two kinds face `sighting`."""

    kind: ActionKind
    path: Array
    reason: str
    sighting: Sighting | None = None


@dataclass(frozen=True, eq=False)
class _Option:
    """A position for the next panorama. `utility` is its probability of success per metre."""

    position: Array
    utility: float
    reason: str
    candidate: Candidate | None = None


def _compute_anchor_effect(candidate: Candidate, points: Array, scores: Array) -> float:
    """`points` [N, 3] and `scores` [N] are those of every patch, for one anchor."""
    excess_m = np.linalg.norm(points[:, :2] - candidate.xy, axis=1) - _ANCHOR_RADIUS_M
    best_score = (scores - _ANCHOR_DECAY_PER_M * excess_m.clip(min=0)).max()
    return float(np.interp(best_score, *_ANCHOR_EFFECT))


class GoalSearch:
    """Only the policy's thread may use it."""

    def __init__(
        self, memory: TaskMemory, goal: GoalDescription, thresholds: SearchThresholds
    ) -> None:
        self._memory, self.goal, self._thresholds = memory, goal, thresholds
        self._policy_stop_xy: Point | None = None
        self._ends_route = False
        self._inspected_xy: list[Point] = []
        self._attempted_xy = np.zeros((0, 2))

    def set_policy_stop(self, position: Point, ends_route: bool) -> None:
        """Favour the candidates that are in view from `position`."""
        self._policy_stop_xy, self._ends_route = position, ends_route

    def has_strong_candidate(self) -> bool:
        candidates = self._list_candidates()
        return bool(candidates) and candidates[0].score >= self._thresholds.confirmation_score

    def select_action(
        self, position: Point, travelled_m: float, may_explore: bool = True
    ) -> SearchAction:
        """`travelled_m` is the length of the search so far."""
        planner, thresholds = self._memory.create_planner(position), self._thresholds
        candidates, final_score = self._list_candidates(), thresholds.final_confirmation_score
        decay = (0, thresholds.confirmation_decay_m), (thresholds.confirmation_score, final_score)
        frontier = self._select_frontier(planner) if may_explore else None
        required_score = float(np.interp(travelled_m, *decay)) if frontier else final_score
        options = [frontier] if frontier else []
        for candidate in candidates:
            if candidate.score < required_score - thresholds.inspection_margin:
                break
            proposal = self._pursue_candidate(planner, candidate, required_score)
            if isinstance(proposal, SearchAction):
                return proposal
            is_convincing = candidate.score >= required_score
            if proposal and is_convincing:
                return self._commit_option(planner, proposal)
            if proposal and may_explore and len(self._inspected_xy) < _MAX_INSPECTION_COUNT:
                options.append(proposal)
        if options:
            return self._commit_option(planner, max(options, key=lambda option: option.utility))
        return self._give_up(planner, candidates)

    def confirm_candidate(self, position: Point) -> SearchAction | None:
        """Return the arrival at the best candidate, if it is confirmed already."""
        planner, score = self._memory.create_planner(position), self._thresholds.confirmation_score
        candidates = self._list_candidates()
        proposal = self._pursue_candidate(planner, candidates[0], score) if candidates else None
        return proposal if isinstance(proposal, SearchAction) else None

    def _list_candidates(self) -> list[Candidate]:
        semantic_map = self._memory.semantic_map
        anchors = [semantic_map.score_points(anchor) for anchor in self.goal.anchors]
        candidates = []
        for candidate in semantic_map.find_candidates(self.goal.phrase):
            effects = [_compute_anchor_effect(candidate, *anchor) for anchor in anchors]
            score = candidate.score + sum(effects) / max(len(effects), 1)
            candidates.append(replace(candidate, score=score + self._score_stop(candidate)))
        return sorted(candidates, key=lambda candidate: -candidate.score)

    def _score_stop(self, candidate: Candidate) -> float:
        thresholds = self._thresholds
        stop_score = (
            thresholds.route_stop_score if self._ends_route else thresholds.policy_stop_score
        )
        is_at_stop = self._is_visible_from_stop(candidate, thresholds.policy_stop_radius_m)
        return stop_score * is_at_stop

    def _is_visible_from_stop(self, candidate: Candidate, radius_m: float) -> bool:
        """Whether the policy stopped within `radius_m` of `candidate`, with no wall between."""
        stop_xy, grid = self._policy_stop_xy, self._memory.grid
        if self._memory.semantic_map.get_query(self.goal.phrase).is_room:
            radius_m = _ROOM_RADIUS_M
        if stop_xy is None or math.dist(stop_xy, candidate.xy) > radius_m:
            return False
        viewpoint_xy = candidate.keyframe.position
        return bool(find_same_side(grid, np.array([stop_xy]), candidate.xy, viewpoint_xy)[0])

    def _pursue_candidate(
        self, planner: ExplorationPlanner, candidate: Candidate, required_score: float
    ) -> SearchAction | _Option | None:
        """Return the arrival at `candidate`, or else a viewpoint that could confirm it."""
        thresholds, phrase = self._thresholds, self.goal.phrase
        inspection_count = sum(
            math.dist(xy, candidate.xy) < _SAME_CANDIDATE_M for xy in self._inspected_xy
        )
        is_at_stop = self._is_visible_from_stop(candidate, thresholds.policy_stop_radius_m)
        if self._ends_route and is_at_stop and inspection_count:
            required_score = thresholds.final_confirmation_score
        is_convincing = candidate.score >= required_score
        is_near = candidate.range_m < thresholds.inspection_range_m
        if is_convincing and candidate.view_count >= 2 and (is_near or inspection_count):
            if (end_xy := self._select_arrival_position(planner, candidate)) is None:
                return None
            path = planner.plan_path(end_xy)
            if len(self._limit_path(planner, path)) == len(path):
                reason = f"{candidate.view_count} views agree on the {phrase}."
                sighting = self._create_sighting(candidate)
                return SearchAction(ActionKind.ARRIVE, path, reason, sighting)
            reason, max_count = (
                f"The path to the {phrase} is not fully mapped.",
                _MAX_APPROACH_COUNT,
            )
        else:
            distance_m, visited_xy = thresholds.inspection_distance_m, self._memory.visited_xy
            end_xy = self._select_standoff(planner, candidate, distance_m, visited_xy)
            reason = f"A possible {phrase} was seen from {candidate.range_m:.1f} m."
            max_count = 2 if is_convincing else 1
        if end_xy is None or inspection_count >= max_count:
            return None
        gain = _INSPECTION_GAIN - _INSPECTION_DISCOUNT * len(self._inspected_xy)
        probability = expit(candidate.score - required_score + gain)
        cost_m = planner.costs_m[planner.grid.to_indices(end_xy)] + thresholds.panorama_cost_m
        return _Option(end_xy, float(probability / cost_m), reason, candidate)

    def _select_arrival_position(
        self, planner: ExplorationPlanner, candidate: Candidate
    ) -> Array | None:
        thresholds, stop_xy = self._thresholds, self._policy_stop_xy
        is_beside_stop = self._is_visible_from_stop(candidate, thresholds.max_arrival_distance_m)
        if stop_xy and is_beside_stop and planner.is_reachable(stop_xy):
            return np.array(stop_xy)
        end_xy = self._select_standoff(planner, candidate, thresholds.arrival_distance_m)
        if end_xy is None or math.dist(end_xy, candidate.xy) > thresholds.inspection_range_m:
            return None
        return end_xy

    def _select_frontier(self, planner: ExplorationPlanner) -> _Option | None:
        thresholds = self._thresholds
        excluded_xy = np.vstack([self._memory.visited_xy, self._attempted_xy])
        frontier = list_frontier_viewpoints(planner, excluded_xy)
        if not (is_useful := frontier.gains_m2 >= thresholds.min_gain_m2).any():
            return None
        positions, gains_m2 = frontier.positions[is_useful], frontier.gains_m2[is_useful]
        relevance = self._compute_relevance(positions)
        probabilities = _DISCOVERY_PROBABILITY * np.tanh(gains_m2 / _FULL_GAIN_M2) * relevance
        utilities = probabilities / (frontier.costs_m[is_useful] + thresholds.panorama_cost_m)
        best = utilities.argmax()
        reason = (
            f"This viewpoint faces {gains_m2[best]:.0f} square metres of unseen space, where the "
            f"{self.goal.phrase} is {relevance[best]:.1f} times as likely as elsewhere."
        )
        return _Option(positions[best], float(utilities[best]), reason)

    def _compute_relevance(self, positions: Array) -> Array:
        """Return a factor for each position, by how well the room around it suits the goal."""
        semantic_map = self._memory.semantic_map
        rooms = [anchor for anchor in self.goal.anchors if semantic_map.get_query(anchor).is_room]
        points_xy, scores = semantic_map.score_context((*rooms, self.goal.phrase)[0])
        neighbours = KDTree(points_xy).query_ball_point(positions, _CONTEXT_RADIUS_M)
        means = [
            (scores[indices].sum() + _CONTEXT_PRIOR_COUNT) / (len(indices) + _CONTEXT_PRIOR_COUNT)
            for indices in neighbours
        ]
        return np.clip(means, *_RELEVANCE_RANGE)

    def _commit_option(self, planner: ExplorationPlanner, option: _Option) -> SearchAction:
        """An option is used up, unless its path is truncated at a position that is new."""
        path = self._limit_path(planner, full_path := planner.plan_path(option.position))
        spacing_m = np.linalg.norm(self._memory.visited_xy - path[-1], axis=1).min()
        is_used = len(path) == len(full_path) or spacing_m < _VISITED_M
        if not option.candidate:
            if is_used:
                self._attempted_xy = np.vstack([self._attempted_xy, option.position])
            return SearchAction(ActionKind.EXPLORE, path, option.reason)
        if is_used:
            self._inspected_xy.append(option.candidate.xy)
        sighting = self._create_sighting(option.candidate)
        return SearchAction(ActionKind.INSPECT, path, option.reason, sighting)

    def _give_up(self, planner: ExplorationPlanner, candidates: list[Candidate]) -> SearchAction:
        """End at the best candidate, or else at the policy's stop, so that the user can judge."""
        end_xy, stop_xy = None, self._policy_stop_xy
        if candidates and candidates[0].confidence >= _MIN_PLAUSIBLE_CONFIDENCE:
            end_xy = self._select_arrival_position(planner, candidates[0])
        elif stop_xy and planner.is_reachable(stop_xy):
            end_xy = np.array(stop_xy)
        path = np.zeros((0, 2))
        if end_xy is not None:
            path = self._limit_path(planner, planner.plan_path(end_xy))
        sighting = self._create_sighting(candidates[0]) if candidates else None
        return SearchAction(ActionKind.GIVE_UP, path, "No viewpoint is left to try.", sighting)

    def _select_standoff(
        self,
        planner: ExplorationPlanner,
        candidate: Candidate,
        distance_m: float,
        excluded_xy: Array | None = None,
    ) -> Array | None:
        viewpoint_xy = candidate.keyframe.position
        return select_standoff_position(
            planner, candidate.xy, viewpoint_xy, distance_m, excluded_xy
        )

    def _limit_path(self, planner: ExplorationPlanner, path: Array) -> Array:
        """Return the part of `path` that may be driven before the next panorama."""
        memory, path = self._memory, planner.truncate_at_hidden_floor(path)
        return truncate_at_doorway(memory.grid, path, memory.visited_xy) if memory.avoid else path

    def _create_sighting(self, candidate: Candidate) -> Sighting:
        x, y, z = candidate.point.tolist()
        image = candidate.keyframe.draw_patch(candidate.patch_index)
        return Sighting(self.goal.phrase, candidate.confidence, (x, y, z), image)
