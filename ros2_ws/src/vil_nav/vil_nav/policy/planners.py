"""One adapter per planner type, between the topological map and that planner's graphs.

An adapter holds one planner's state for one instruction, and names the outputs of its graphs. To
add a planner type, implement `PlannerAdapter` and register it in `PLANNER_ADAPTERS`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from vil_nav.config.policy_config import Planner, PolicyConfig
from vil_nav.geometry import Array
from vil_nav.inference.sessions import OnnxSession
from vil_nav.perception.panorama import SensorSpec
from vil_nav.policy.bev_map import lift_patches, pool_cell_features
from vil_nav.policy.observation_encoder import EncodedObservation, EnsembleMember


@dataclass(frozen=True, eq=False)
class PlannerScores:
    """`logits` [N] are for STOP, each node and each ghost. `progress` is from 0 to 1."""

    logits: Array
    progress: float | None = None


class PlannerAdapter(Protocol):
    def add_observation(
        self, observation: EncodedObservation, waypoint_tokens: Mapping[str, Array]
    ) -> None:
        """Encode the panorama of a new node. `waypoint_tokens` is `Waypoints.build_tokens()`."""

    def compute_scores(self, pooling: Array, map_inputs: Mapping[str, Array]) -> PlannerScores:
        """Score the map's tokens. After a rejected target, this is called again at the same node.

        `pooling` is `TopoMap.build_pooling_matrix()`, and `map_inputs` is `describe_map(...)`.
        """

    def apply_action(self, token_index: int) -> None:
        """Record the selected token. A later call at the same node replaces it."""


class _PlannerGraphs:
    """Runs one member's panorama and planner graphs, and stores every node's panorama tokens."""

    def __init__(self, member: EnsembleMember, encoded_text: Array) -> None:
        self._panorama_graph = member.graphs["panorama"]
        self._planner_graph = planner_graph = member.graphs["planner"]
        self._encoded_text = encoded_text
        if isinstance(planner_graph, OnnxSession):
            self._encoded_text = planner_graph.bind_inputs(encoded_text)
        self._node_tokens: list[Array] = []

    def encode_panorama(
        self, observation: EncodedObservation, waypoint_tokens: Mapping[str, Array]
    ) -> Array:
        tokens = self._panorama_graph(**observation.panorama_inputs, **waypoint_tokens)
        self._node_tokens.append(tokens)
        return tokens

    def run_planner(self, pooling: Array, **inputs: Array) -> Any:
        features = pooling @ np.concatenate(self._node_tokens)
        return self._planner_graph(features=features, text=self._encoded_text, **inputs)


class GraphPlannerAdapter:
    """ETPNav's planner, whose only state is the map. Its graph returns the logits."""

    def __init__(self, member: EnsembleMember, text_features: Array) -> None:
        self._graphs = _PlannerGraphs(member, member.graphs["text"](input=text_features))

    def add_observation(
        self, observation: EncodedObservation, waypoint_tokens: Mapping[str, Array]
    ) -> None:
        self._graphs.encode_panorama(observation, waypoint_tokens)

    def compute_scores(self, pooling: Array, map_inputs: Mapping[str, Array]) -> PlannerScores:
        return PlannerScores(self._graphs.run_planner(pooling, **map_inputs))

    def apply_action(self, token_index: int) -> None:
        """The map already records the action."""


class LocalMapPlannerAdapter(GraphPlannerAdapter):
    """BEVBert's planner: ETPNav's, with a metric map of the current panorama as another input."""

    _cell_features: Array

    def __init__(self, member: EnsembleMember, text_features: Array) -> None:
        super().__init__(member, text_features)
        self._config, self._sensor_spec = member.config, member.sensor_spec

    def add_observation(
        self, observation: EncodedObservation, waypoint_tokens: Mapping[str, Array]
    ) -> None:
        super().add_observation(observation, waypoint_tokens)
        self._cell_features = _compute_cell_features(observation, self._sensor_spec, self._config)

    def compute_scores(self, pooling: Array, map_inputs: Mapping[str, Array]) -> PlannerScores:
        inputs = {"local_features": self._cell_features, **map_inputs}
        return super().compute_scores(pooling, inputs)


def _compute_cell_features(
    observation: EncodedObservation, sensor_spec: SensorSpec, config: PolicyConfig
) -> Array:
    patches, depth_m, size = observation.patch_features, observation.depth_m, config.local_map
    assert patches is not None and size is not None
    if depth_m is None:
        return np.zeros((size.cells**2, patches.shape[-1]), np.float32)
    points = lift_patches(depth_m, patches.shape[1], observation.tilt_rad, sensor_spec, config)
    return pool_cell_features(points, patches.reshape(len(points), -1), size)


class SpeakerFollowerAdapter:
    """An LSTM planner. Its graph returns the logits, and the state that follows each action.

    Its text graph returns the encoded text and the initial state.
    """

    _node_inputs: dict[str, Array]
    _state_by_action: Array

    def __init__(self, member: EnsembleMember, text_features: Array) -> None:
        encoded_text, self._next_state = member.graphs["text"](input=text_features)
        self._graphs = _PlannerGraphs(member, encoded_text)

    def add_observation(
        self, observation: EncodedObservation, waypoint_tokens: Mapping[str, Array]
    ) -> None:
        tokens = self._graphs.encode_panorama(observation, waypoint_tokens)
        self._node_inputs = {"views": tokens, "state": self._next_state}

    def compute_scores(self, pooling: Array, map_inputs: Mapping[str, Array]) -> PlannerScores:
        logits, self._state_by_action = self._run_planner(pooling, map_inputs)
        return PlannerScores(logits)

    def apply_action(self, token_index: int) -> None:
        self._next_state = self._state_by_action[token_index]

    def _run_planner(self, pooling: Array, map_inputs: Mapping[str, Array]) -> Any:
        return self._graphs.run_planner(pooling, **self._node_inputs, **map_inputs)


class SelfMonitoringAdapter(SpeakerFollowerAdapter):
    """An LSTM planner whose graph also returns its progress estimate."""

    def compute_scores(self, pooling: Array, map_inputs: Mapping[str, Array]) -> PlannerScores:
        logits, self._state_by_action, progress = self._run_planner(pooling, map_inputs)
        return PlannerScores(logits, float(progress.clip(0, 1)))


# Each takes a member of the ensemble, and the text backbone's features of the instruction.
PLANNER_ADAPTERS: dict[Planner, Callable[[EnsembleMember, Array], PlannerAdapter]] = {
    "etpnav": GraphPlannerAdapter,
    "bevbert": LocalMapPlannerAdapter,
    "speaker_follower": SpeakerFollowerAdapter,
    "self_monitoring": SelfMonitoringAdapter,
}
