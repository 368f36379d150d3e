"""The text encoder, the panorama encoder and the cross-modal graph planner."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vil_nav.config.policy_config import MAX_STEP_ID
from vil_nav.policy.bev_map import POSITION_FEATURES
from vil_train.networks.blocks import (
    AddAndNorm,
    Attention,
    BertStack,
    FeedForwardProjection,
    PackedAttention,
    SelfAttention,
    add_batch_axis,
    build_sinusoidal_encoding,
    make_container_module,
)
from vil_train.networks.config import BlockSize, NetworkConfig
from vil_train.networks.planner import Planner, PlannerContext, PlannerOutput
from vil_train.networks.text import MINILM, TextEmbeddings

_EPS = 1e-12


class _PanoramaBlock(nn.Module):
    def __init__(self, size: BlockSize) -> None:
        super().__init__()
        self.self_attn = PackedAttention(size)
        self.linear1 = nn.Linear(size.width, size.feed_forward)
        self.linear2 = nn.Linear(size.feed_forward, size.width)
        self.norm1, self.norm2 = nn.LayerNorm(size.width), nn.LayerNorm(size.width)

    def forward(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        tokens = tokens + self.self_attn(self.norm1(tokens), mask)
        return tokens + self.linear2(F.gelu(self.linear1(self.norm2(tokens))))


class _PanoramaEncoder(nn.Module):
    def __init__(self, config: NetworkConfig, rgb_features: int) -> None:
        super().__init__()
        width = config.block.width
        self.img_linear = nn.Linear(rgb_features, width)
        self.dep_linear = nn.Linear(config.depth.features, width)
        self.loc_linear = nn.Linear(4, width)
        self.img_layer_norm, self.dep_layer_norm, self.loc_layer_norm, self.layer_norm = (
            nn.LayerNorm(width, _EPS) for _ in range(4)
        )
        self.nav_type_embedding = nn.Embedding(2, width)
        layers = nn.ModuleList(_PanoramaBlock(config.block) for _ in range(config.panorama_layers))
        self.pano_encoder: Any = make_container_module(
            layers=layers, norm=nn.LayerNorm(width, _EPS)
        )


class _PlannerBlock(nn.Module):
    def __init__(self, size: BlockSize) -> None:
        super().__init__()
        self.visual_attention: Any = make_container_module(
            att=Attention(size), output=AddAndNorm(size.width, size)
        )
        self.visn_self_att = SelfAttention(size)
        self.visn_inter = FeedForwardProjection(size)
        self.visn_output = AddAndNorm(size.feed_forward, size)

    def forward(
        self,
        nodes: Tensor,
        text: tuple[Tensor, Tensor],
        text_mask: Tensor | None,
        bias: Tensor | None,
    ) -> Tensor:
        attended = self.visual_attention.att(nodes, text_mask, text)
        nodes = self.visn_self_att(self.visual_attention.output(attended, nodes), bias)
        return self.visn_output(self.visn_inter(nodes), nodes)


def _build_projection(input_width: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(input_width, width), nn.LayerNorm(width, _EPS))


def _build_score_head(input_width: int, width: int, *extra_layers: nn.Module) -> Any:
    layers = [nn.Linear(input_width, width), nn.ReLU(), nn.LayerNorm(width, _EPS), *extra_layers]
    return make_container_module(net=nn.Sequential(*layers, nn.Linear(width, 1)))


def _build_planner_stack(config: NetworkConfig) -> nn.Module:
    blocks = (_PlannerBlock(config.block) for _ in range(config.planner_layers))
    return make_container_module(x_layers=nn.ModuleList(blocks))


def _run_cross_modal_stack(
    stack: Any,
    tokens: Tensor,
    text: Sequence[Tensor],
    text_mask: Tensor | None,
    bias: Tensor | None,
) -> Tensor:
    for layer, keys, values in zip(stack.x_layers, text[::2], text[1::2], strict=True):
        tokens = layer(tokens, (keys, values), text_mask, bias)
    return tokens


class GraphPlanner(Planner):
    """ETPNav's planner or, with a local map, BEVBert's, which adds a branch over its cells."""

    def __init__(self, config: NetworkConfig, rgb_features: int, patch_features: int) -> None:
        super().__init__()
        size, width = config.block, config.block.width
        words: nn.Module = nn.Linear(MINILM.width, width)
        if config.text_backbone == "none":
            words = nn.Embedding(config.vocabulary, width)
        self.embeddings = TextEmbeddings(words, size, config.text_positions)
        self.lang_encoder = BertStack(size, config.text_layers)
        self.img_embeddings = _PanoramaEncoder(config, rgb_features)
        self.global_encoder: Any = make_container_module(
            gmap_pos_embeddings=_build_projection(config.conventions.position_features, width),
            gmap_step_embeddings=nn.Embedding(MAX_STEP_ID + 1, width),
            encoder=_build_planner_stack(config),
            sprel_linear=nn.Linear(1, 1),
        )
        self._stacks: list[Any] = [self.global_encoder.encoder]
        self._has_local_map = config.conventions.local_map is not None
        self.export_dynamic_axes = {"text": {4: "words"}}
        if self._has_local_map:
            self.export_dynamic_axes |= {"local_votes": {0: "places"}}
            self.local_encoder: Any = make_container_module(
                bev_fts_embeddings=_build_projection(patch_features, width),
                bev_pos_embeddings=_build_projection(POSITION_FEATURES, width),
                nav_type_embedding=nn.Embedding(2, width),
                encoder=_build_planner_stack(config),
            )
            self._stacks.append(self.local_encoder.encoder)
            self.local_sap_head = _build_score_head(width, width)
            self.sap_fuse_linear = _build_score_head(2 * width, width)
            self.global_sap_head = _build_score_head(width, width)
        else:  # ETPNav's head has a dropout here, which shifts its last layer's name.
            self.global_sap_head = _build_score_head(width, width, nn.Identity())
        self._initialise_weights()

    @torch.no_grad()
    def _initialise_weights(self) -> None:
        """Set the inductive biases that training from scratch is slowest to learn."""
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                module.weight.normal_(std=0.1)
        positions = self.embeddings.position_embeddings.weight
        positions.copy_(0.25 * build_sinusoidal_encoding(*positions.shape))
        self.global_encoder.sprel_linear.weight.fill_(-3.0)
        self.img_embeddings.dep_layer_norm.weight.fill_(0.4)
        self.img_embeddings.loc_layer_norm.weight.fill_(0.5)

    def encode_text(self, words: Tensor, mask: Tensor | None = None) -> PlannerContext:
        """Precompute each planner layer's keys, then its values, as [B, heads, T, D]."""
        tokens = self.lang_encoder(self.embeddings(words), mask)
        layers = [layer for stack in self._stacks for layer in stack.x_layers]
        text = [
            tensor
            for layer in layers
            for tensor in layer.visual_attention.att.project_keys_and_values(tokens)
        ]
        return PlannerContext(text, mask)

    def encode_panorama(
        self,
        rgb: Tensor,
        depth: Tensor,
        angle: Tensor,
        is_waypoint: Tensor,
        mask: Tensor | None,
        objects: Tensor | float,
    ) -> Tensor:
        encoder = self.img_embeddings
        tokens = encoder.layer_norm(
            encoder.img_layer_norm(encoder.img_linear(rgb))
            + encoder.dep_layer_norm(encoder.dep_linear(depth))
            + encoder.loc_layer_norm(encoder.loc_linear(angle))
            + encoder.nav_type_embedding(is_waypoint)
            + self.embeddings.token_type_embeddings.weight[1]
            + objects
        )
        for block in encoder.pano_encoder.layers:
            tokens = block(tokens, mask)
        return encoder.pano_encoder.norm(tokens)

    def score_actions(self, context: PlannerContext, inputs: Mapping[str, Tensor]) -> PlannerOutput:
        graph = self.global_encoder
        nodes = inputs["features"] + graph.gmap_step_embeddings(inputs["step_id"])
        nodes = nodes + graph.gmap_pos_embeddings(inputs["position"])
        bias = (
            inputs["pair_distance"][:, None] * graph.sprel_linear.weight + graph.sprel_linear.bias
        )
        if "node_mask" in inputs:
            bias = bias + inputs["node_mask"]
        global_count = 2 * len(graph.encoder.x_layers)
        global_text, local_text = context.text[:global_count], context.text[global_count:]
        nodes = _run_cross_modal_stack(graph.encoder, nodes, global_text, context.text_mask, bias)
        scores = self.global_sap_head.net(nodes)[..., 0]
        if self._has_local_map:
            scores = self._fuse_local_scores(
                scores, nodes[:, 0], local_text, context.text_mask, inputs
            )
        return PlannerOutput(scores, nodes)

    def run_text_graph(self, words: Tensor) -> Tensor:
        return torch.stack(list(self.encode_text(words).text), dim=1).unflatten(1, (-1, 2))

    def run_planner_graph(self, text: Tensor, **inputs: Tensor) -> Tensor:
        context = PlannerContext(text.flatten(1, 2).unbind(1))
        return self.score_actions(context, add_batch_axis(inputs)).scores[0]

    def _fuse_local_scores(
        self,
        scores: Tensor,
        stop_state: Tensor,
        text: Sequence[Tensor],
        text_mask: Tensor | None,
        inputs: Mapping[str, Tensor],
    ) -> Tensor:
        local = self.local_encoder
        cells = local.bev_fts_embeddings(inputs["local_features"])
        cells = cells + local.bev_pos_embeddings(inputs["local_position"])
        cells = cells + local.nav_type_embedding(inputs["local_navigable"])
        cells = _run_cross_modal_stack(local.encoder, cells, text, text_mask, None)
        local_scores = (inputs["local_votes"] @ self.local_sap_head.net(cells))[..., 0]
        centre_cell = cells[:, int(cells.shape[1]) // 2]
        global_weight = self.sap_fuse_linear.net(
            torch.cat([stop_state, centre_cell], dim=-1)
        ).sigmoid()
        return global_weight * scores + (1 - global_weight) * local_scores
