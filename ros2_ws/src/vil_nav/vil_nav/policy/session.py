"""The policy's state for one instruction. A step maps an observation and a pose to a decision."""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from vil_nav.config.policy_config import PolicyConfig
from vil_nav.errors import BundleError, ConfigError
from vil_nav.geometry import Array, Point, Pose
from vil_nav.perception.panorama import VIEW_COUNT, Panorama
from vil_nav.policy.decision import ActionCandidate, Decision, DecisionReason
from vil_nav.policy.observation import Observation
from vil_nav.policy.observation_encoder import EncodedObservation, ObservationEncoder
from vil_nav.policy.planners import PLANNER_ADAPTERS, PlannerScores
from vil_nav.policy.position_features import describe_map
from vil_nav.policy.topomap import TopoMap
from vil_nav.policy.view_cache import CachedViewFeatures
from vil_nav.policy.waypoints import Waypoints, pick_waypoints


def _to_points(positions: Array) -> list[Point]:
    return [(x, y) for x, y in positions[:, :2].tolist()]


class PolicySession:
    def __init__(self, encoder: ObservationEncoder, config: PolicyConfig, token_ids: Array) -> None:
        self._encoder, self._config = encoder, config
        text_features = encoder.encode_tokens(token_ids)
        self._planners = [
            PLANNER_ADAPTERS[member.config.planner](member, text_features)
            for member in encoder.list_members()
        ]
        self.map = TopoMap(config)
        self._stop_probabilities: dict[int, float] = {}
        self._last_decision: Decision | None = None
        self._cached_views: deque[CachedViewFeatures] = deque(maxlen=2 * VIEW_COUNT)

    def preview(self, rgb: Array, depth: Array | None = None) -> None:
        """Encode one view now, so that a step whose panorama contains it takes less time."""
        self._cached_views.append(self._encoder.encode_colour_view(rgb))
        if depth is not None:
            self._cached_views.extend(self._encoder.encode_depth_view(depth))

    def step(
        self,
        panorama: Panorama | Observation,
        pose: Pose,
        reachable: Callable[[Array], Array] | None = None,
    ) -> Decision:
        """Add a node at `pose`, and select a target. `reachable` maps positions [N, 2] to bools."""
        if self._last_decision and self._is_at_decision_limit:
            return self._last_decision
        observation = (
            panorama if isinstance(panorama, Observation) else Observation(panorama=panorama)
        )
        encoded = self._encoder.encode_observation(observation, self._cached_views)
        self._cached_views.clear()
        waypoints = self._propose_waypoints(observation, encoded)
        if reachable and len(waypoints.rows):
            is_reachable = np.asarray(reachable(waypoints.compute_positions(pose)), bool)
            waypoints = waypoints.select_subset(is_reachable)
        positions, tokens = waypoints.compute_positions(pose), waypoints.build_tokens()
        for planner in self._planners:
            planner.add_observation(encoded, tokens)
        self.map.add_node(pose, positions, len(tokens["view"]), waypoints.rise_m)
        return self._make_decision(_to_points(positions), encoded.heatmap)

    def reject(self) -> Decision:
        """Decide again at the same node, without the last target, which is unreachable."""
        if self._last_decision is None:
            raise ConfigError("There is no decision to reject.", "Call step first.")
        if self._last_decision.stop:
            return self._last_decision
        return self._make_decision(self._last_decision.waypoints, self._last_decision.heatmap)

    @property
    def _is_at_decision_limit(self) -> bool:
        return len(self.map.poses) >= self._config.max_decisions

    def _propose_waypoints(
        self, observation: Observation, encoded: EncodedObservation
    ) -> Waypoints:
        if observation.waypoints is not None:
            return Waypoints.from_offsets(observation.waypoints)
        waypoints = pick_waypoints(encoded.heatmap, self._config)
        return waypoints if encoded.has_depth else waypoints.select_subset(np.zeros(0, int))

    def _compute_ensemble_scores(self) -> PlannerScores:
        """Average the planners' logits, and the progress estimates of those that have one."""
        pooling, map_inputs = self.map.build_pooling_matrix(), describe_map(self.map)
        outputs = [planner.compute_scores(pooling, map_inputs) for planner in self._planners]
        logits = np.mean([output.logits for output in outputs], axis=0)
        if not np.isfinite(logits).all():
            raise BundleError("The planner's scores are not finite.", "Export the model again.")
        estimates = [output.progress for output in outputs if output.progress is not None]
        return PlannerScores(logits, float(np.mean(estimates)) if estimates else None)

    def _make_decision(self, waypoints: list[Point], heatmap: Array) -> Decision:
        topomap, node_count = self.map, len(self.map.poses)
        scores = self._compute_ensemble_scores()
        # The actions are STOP and the ghosts. Visited nodes are not candidates.
        probabilities = softmax(np.delete(scores.logits, np.s_[1 : 1 + node_count]).astype(float))
        self._stop_probabilities[node_count - 1] = probabilities[0]
        positions = [None, *_to_points(topomap.ghost_positions)]
        options = list(map(ActionCandidate, positions, probabilities.tolist()))

        action_index = int(probabilities.argmax())
        reason = self._get_reason(action_index)
        if reason is DecisionReason.GO:
            ghost = topomap.ghosts[action_index - 1]
            topomap.select_ghost(ghost)
            for planner in self._planners:
                planner.apply_action(node_count + action_index)
            route, (target,) = topomap.find_route(ghost.front), _to_points(ghost.position[None])
        else:
            node = self._select_stop_node()
            route, target = topomap.find_route(node), topomap.poses[node].xy
        stop = reason is not DecisionReason.GO
        self._last_decision = Decision(
            stop, target, route, waypoints, options, heatmap, reason, scores.progress
        )
        return self._last_decision

    def _select_stop_node(self) -> int:
        if self._config.stop_rule == "here":
            return len(self.map.poses) - 1
        return max(self._stop_probabilities, key=self._stop_probabilities.__getitem__)

    def _get_reason(self, action_index: int) -> DecisionReason:
        if not self.map.ghosts:
            return DecisionReason.NO_WAYPOINTS
        if action_index == 0:
            return DecisionReason.STOP_CHOSEN
        return DecisionReason.DECISION_LIMIT if self._is_at_decision_limit else DecisionReason.GO
