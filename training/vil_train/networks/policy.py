"""All of a policy's networks in one module, which is what a checkpoint holds."""

import torch
from torch import Tensor, nn

from vil_sim.procedural.semantic_classes import ObjectClass, RoomType
from vil_train.networks.config import NetworkConfig
from vil_train.networks.depth import DepthEncoder, WaypointPredictor
from vil_train.networks.graph_planner import GraphPlanner
from vil_train.networks.objects import ObjectEncoder
from vil_train.networks.planner import Planner
from vil_train.networks.recurrent import RECURRENT_PLANNERS
from vil_train.networks.rgb import ClipEncoder, PrecomputedFeatureInput, SemanticHead
from vil_train.networks.speaker import Speaker

# The auxiliary outputs per map token: distance to the goal, whether it is in the goal's room, its
# room type, the goal's room type and the goal's object class.
AUXILIARY_OUTPUT_SIZES = (1, 1, len(RoomType), len(RoomType), len(ObjectClass))


def _build_identity_layer(features: int) -> nn.Linear:
    layer = nn.Linear(features, features, bias=False)
    nn.init.eye_(layer.weight)
    return layer


def _build_projection_head(features: int) -> nn.Sequential:
    first, second = nn.Linear(features, features), nn.Linear(features, features)
    return nn.Sequential(first, nn.BatchNorm1d(features), nn.ReLU(), second)


def _build_rgb_encoder(
    config: NetworkConfig,
) -> ClipEncoder | SemanticHead | PrecomputedFeatureInput:
    if width := config.conventions.given_features:
        return PrecomputedFeatureInput(width)
    is_clip = config.rgb_backbone == "clip"
    return ClipEncoder(config.clip_patch_px) if is_clip else SemanticHead(config.contract)


class PolicyNetwork(nn.Module):
    """Before VIL, the two prediction maps are the identity and the student equals the teacher."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.rgb_encoder = _build_rgb_encoder(config)
        rgb_features, depth_features = self.rgb_encoder.features, config.depth.features
        self.depth_encoder = DepthEncoder(config)
        self.waypoint_predictor_teacher = WaypointPredictor(config)
        self.waypoint_predictor_student = WaypointPredictor(config)
        self.reset_student()
        self.rgb_prediction = _build_identity_layer(rgb_features)
        self.depth_prediction = _build_identity_layer(depth_features)
        self.rgb_projection = _build_projection_head(rgb_features)
        self.depth_projection = _build_projection_head(depth_features)
        recurrent = config.conventions.recurrent
        has_object_input = "objects" in config.conventions.inputs
        # Attribute names are state-dict keys: `vln_bert` is the planner, `object_reader` encodes
        # detections, and `hints` is the head of the auxiliary outputs.
        self.vln_bert: Planner = (
            RECURRENT_PLANNERS[recurrent](config, rgb_features)
            if recurrent
            else GraphPlanner(config, rgb_features, self.rgb_encoder.patch_features)
        )
        self.object_reader = ObjectEncoder(config.block.width) if has_object_input else None
        self.speaker = Speaker(config, rgb_features) if recurrent == "speaker_follower" else None
        self.hints = (
            nn.Linear(config.block.width, sum(AUXILIARY_OUTPUT_SIZES))
            if config.hint_heads
            else None
        )

    def reset_student(self) -> None:
        self.waypoint_predictor_student.load_state_dict(
            self.waypoint_predictor_teacher.state_dict()
        )

    def compute_view_features(self, rgb: Tensor, depth_maps: Tensor) -> tuple[Tensor, Tensor]:
        """Apply the projection head's first layer, whose output the planner reads."""
        return self.rgb_prediction(rgb), self.depth_prediction(depth_maps.mean(dim=(-2, -1)))

    def compute_projections(self, rgb: Tensor, depth_maps: Tensor) -> Tensor:
        """Apply the whole projection head, for the contrastive loss: [B, 12, features]."""
        colour, depth = (
            features.flatten(0, 1) for features in self.compute_view_features(rgb, depth_maps)
        )
        projected = torch.cat([self.rgb_projection(colour), self.depth_projection(depth)], dim=-1)
        return projected.unflatten(0, rgb.shape[:2])

    def gather_token_features(self, rgb: Tensor, depth: Tensor, view: Tensor) -> list[Tensor]:
        """Colour and depth features [B, T, F]. `view` [B, T] is each token's view index."""
        inputs = self.config.conventions.inputs
        return [
            features.gather(1, view[..., None].expand(-1, -1, features.shape[-1]))
            * float(name in inputs)
            for name, features in zip(
                ("colour", "depth"), self.compute_view_features(rgb, depth), strict=True
            )
        ]

    def encode_panorama(
        self,
        rgb: Tensor,
        depth: Tensor,
        view: Tensor,
        angle: Tensor,
        is_waypoint: Tensor,
        mask: Tensor | None = None,
        object_words: Tensor | None = None,
        object_places: Tensor | None = None,
    ) -> Tensor:
        """One output [B, T, width] for each token."""
        objects = 0.0
        if self.object_reader and object_words is not None:
            objects = self.object_reader(object_words, object_places, angle)
        colour, depth = self.gather_token_features(rgb, depth, view)
        return self.vln_bert.encode_panorama(colour, depth, angle, is_waypoint, mask, objects)
