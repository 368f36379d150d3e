"""Batches the observations of training episodes, and adds them to the episodes' maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Protocol

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from vil_nav.perception.panorama import VIEW_COUNT
from vil_nav.policy.bev_map import pool_cell_features
from vil_nav.policy.detection_features import LabelEmbedder
from vil_nav.policy.observation import Detections
from vil_nav.policy.waypoints import Waypoints, pick_waypoints
from vil_train.data.collation import build_presence_mask, pad_by_key
from vil_train.data.instruction_encoder import InstructionEncoder
from vil_train.distributed import as_tensor
from vil_train.environments.base import TrainingEpisode
from vil_train.networks.blocks import build_key_mask, drop_features
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import RolloutSettings

TensorBatch = dict[str, Tensor]


@dataclass(frozen=True)
class ObservationBatch:
    panorama_inputs: TensorBatch
    planner_inputs: TensorBatch


class ViewLoader:
    """Collates the features at each episode's pose. Detection rows index `detector_labels`."""

    def __init__(
        self,
        network: PolicyNetwork,
        instruction_encoder: InstructionEncoder,
        detector_labels: Sequence[str],
    ) -> None:
        self._network, self._instruction_encoder = network, instruction_encoder
        self._detector_labels = detector_labels

    @cached_property
    def _label_embedder(self) -> LabelEmbedder:
        encoder = self._instruction_encoder
        assert encoder.backbone is not None
        return LabelEmbedder(encoder.tokenizer, encoder.backbone)

    def load_views(self, episodes: list[TrainingEpisode], protocol_index: int = 0) -> TensorBatch:
        """Features that the episodes lack, as in a graph without images, are zero."""
        network, local_map = self._network, self._network.config.conventions.local_map
        views = [episode.get_views(protocol_index) for episode in episodes]
        for features in views:
            if (rows := features.pop("detected", None)) is not None and network.object_reader:
                features |= self._label_embedder(Detections.from_rows(rows, self._detector_labels))
            if "points" in features and local_map:
                points, patches = features.pop("points"), features.pop("patches")
                features["cells"] = pool_cell_features(points, patches, local_map)
        default_shapes = {
            "rgb": (VIEW_COUNT, network.rgb_encoder.features),
            "depth": (VIEW_COUNT, network.config.depth.features, 1, 1),
        }
        if local_map:
            default_shapes["cells"] = (local_map.cells**2, network.rgb_encoder.patch_features)
        defaults = {
            key: as_tensor(np.zeros((len(views), *shape), np.float32))
            for key, shape in default_shapes.items()
        }
        return defaults | {key: values.float() for key, values in pad_by_key(views).items()}


class ViewSelector(Protocol):
    """Selects the camera and the waypoint predictor for a decision."""

    def select_views(
        self, episodes: list[TrainingEpisode], rng: Random
    ) -> tuple[TensorBatch, Tensor]:
        """Return the features for the planner, and the waypoint heatmap logits."""


class SingleViewSelector:
    """Always uses the stage's one camera, and the student waypoint predictor."""

    def __init__(self, network: PolicyNetwork, view_loader: ViewLoader) -> None:
        self._network, self._view_loader = network, view_loader

    def select_views(
        self, episodes: list[TrainingEpisode], rng: Random
    ) -> tuple[TensorBatch, Tensor]:
        views = self._view_loader.load_views(episodes)
        return views, self._network.waypoint_predictor_student(views["depth"])


class EpisodeObserver:
    def __init__(
        self,
        network: PolicyNetwork,
        settings: RolloutSettings,
        view_loader: ViewLoader,
        view_selector: ViewSelector,
    ) -> None:
        self._conventions, self._settings = network.config.conventions, settings
        self._view_loader, self._view_selector = view_loader, view_selector

    def observe_episodes(self, episodes: list[TrainingEpisode], rng: Random) -> ObservationBatch:
        """Add a node to each episode's map, and return the augmented observation from it."""
        views, waypoint_sets = self._load_views_and_waypoints(episodes, rng)
        tokens = [waypoints.build_tokens() for waypoints in waypoint_sets]
        token_counts = [len(episode_tokens["view"]) for episode_tokens in tokens]
        for episode, waypoints, count in zip(episodes, waypoint_sets, token_counts, strict=True):
            episode.add_node(waypoints, count)
        # A semantic feature is dropped in all directions at once, like a missed object class.
        apply_dropout = F.dropout if self._conventions.published else drop_features
        views["rgb"] = apply_dropout(views["rgb"], self._settings.feature_dropout)
        if any(episode.is_vision_masked for episode in episodes):
            has_vision = as_tensor(np.array([not episode.is_vision_masked for episode in episodes]))
            views = {
                key: values * has_vision.view(-1, *[1] * (values.ndim - 1))
                for key, values in views.items()
            }
        planner_inputs = {"local_features": views.pop("cells")} if "cells" in views else {}
        mask = build_key_mask(build_presence_mask(token_counts))
        return ObservationBatch(views | pad_by_key(tokens) | {"mask": mask}, planner_inputs)

    def _load_views_and_waypoints(
        self, episodes: list[TrainingEpisode], rng: Random
    ) -> tuple[TensorBatch, list[Waypoints]]:
        graph_waypoints = [
            waypoints for episode in episodes if (waypoints := episode.get_graph_waypoints())
        ]
        if graph_waypoints:
            return self._view_loader.load_views(episodes), graph_waypoints
        views, logits = self._view_selector.select_views(episodes, rng)
        heatmaps = logits.detach().float().flatten(1).softmax(-1).view_as(logits).cpu().numpy()
        predicted = [pick_waypoints(heatmap, self._conventions) for heatmap in heatmaps]
        if self._settings.resample_waypoints:
            predicted = [
                waypoints.resample_from(heatmap, rng)
                for waypoints, heatmap in zip(predicted, heatmaps, strict=True)
            ]
        return views, predicted
