"""Colour encoders: CLIP for the full size, and a head on frozen DINOv2 patches for compact."""

import math
from collections import OrderedDict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vil_nav.geometry import wrap_angle
from vil_nav.perception.panorama import VIEW_COUNT, VIEW_STEP_RAD, SensorSpec
from vil_sim.procedural.semantic_classes import ObjectClass, RoomType
from vil_train.networks.blocks import Activation, PackedAttention, make_container_module
from vil_train.networks.config import BlockSize

DINO_PATCH_PX = 14
DINO_FEATURES = 384
IMAGENET_MEAN_AND_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CLIP = BlockSize(eps=1e-5)


def normalise_pixels(rgb: Tensor, mean: tuple[float, ...], std: tuple[float, ...]) -> Tensor:
    """Channels first: ONNX Runtime is slow to broadcast over an innermost axis of three."""
    pixels = rgb.permute(0, 3, 1, 2).float()
    scale = 1 / pixels.new_tensor(std)[:, None, None]
    return pixels * (scale / 255) - pixels.new_tensor(mean)[:, None, None] * scale


class _ClipBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attn = PackedAttention(_CLIP)
        self.ln_1, self.ln_2 = nn.LayerNorm(_CLIP.width), nn.LayerNorm(_CLIP.width)
        self.mlp = nn.Sequential(
            OrderedDict(
                c_fc=nn.Linear(_CLIP.width, _CLIP.feed_forward),
                gelu=Activation(lambda x: x * torch.sigmoid(1.702 * x)),
                c_proj=nn.Linear(_CLIP.feed_forward, _CLIP.width),
            )
        )

    def forward(self, tokens: Tensor, class_token_only: bool = False) -> Tensor:
        tokens = tokens + self.attn(self.ln_1(tokens))
        tokens = tokens[:, :1] if class_token_only else tokens
        return tokens + self.mlp(self.ln_2(tokens))


class ClipEncoder(nn.Module):
    """ViT-B: uint8 [12, 224, 224, 3] to features [12, 512] and patches [12, G, G, 768]."""

    features = 512
    patch_features = _CLIP.width

    def __init__(self, patch_px: int) -> None:
        super().__init__()
        width, self.grid = _CLIP.width, 224 // patch_px
        visual = make_container_module(
            class_embedding=nn.Parameter(torch.randn(width) * 0.02),
            positional_embedding=nn.Parameter(torch.randn(1 + self.grid**2, width) * 0.02),
            proj=nn.Parameter(torch.randn(width, self.features) * 0.02),
            conv1=nn.Conv2d(3, width, patch_px, patch_px, bias=False),
            ln_pre=nn.LayerNorm(width),
            transformer=make_container_module(
                resblocks=nn.Sequential(*(_ClipBlock() for _ in range(12)))
            ),
            ln_post=nn.LayerNorm(width),
        )
        self.model: Any = make_container_module(visual=visual)

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self._encode_tokens(rgb, class_token_only=False)
        patches = tokens[:, 1:].reshape(-1, self.grid, self.grid, _CLIP.width)
        return self._project_class_token(tokens), patches

    def encode_without_patches(self, rgb: Tensor) -> Tensor:
        return self._project_class_token(self._encode_tokens(rgb, class_token_only=True))

    def _project_class_token(self, tokens: Tensor) -> Tensor:
        return self.model.visual.ln_post(tokens[:, 0]) @ self.model.visual.proj

    def _encode_tokens(self, rgb: Tensor, class_token_only: bool) -> Tensor:
        visual = self.model.visual
        pixels = normalise_pixels(
            rgb, (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
        )
        patches = visual.conv1(pixels).flatten(2).transpose(1, 2)
        tokens = torch.cat([visual.class_embedding.expand(rgb.shape[0], 1, -1), patches], dim=1)
        tokens, blocks = visual.ln_pre(tokens + visual.positional_embedding), visual.transformer
        return blocks.resblocks[-1](blocks.resblocks[:-1](tokens), class_token_only)


class PrecomputedFeatureInput(nn.Module):
    """No encoder: the features come from a file."""

    patch_features = 0

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = features


class SemanticHead(nn.Module):
    """Classifies each patch and estimates its proximity, then pools both into the 12 directions.

    A planner that is trained on a few hundred homes memorises them from raw patch features. Class
    probabilities are low-dimensional, and generalise across homes.
    """

    classes = len(ObjectClass) + len(RoomType)
    features = 4 * classes
    patch_features = classes
    sector_columns: Tensor
    view_columns: Tensor

    def __init__(self, contract: SensorSpec, hidden: int = 192) -> None:
        super().__init__()
        self.embed = nn.Linear(DINO_FEATURES, hidden)
        self.neighbours = nn.Conv2d(hidden, hidden, 5, padding=2, groups=hidden)
        self.context = nn.Linear(hidden, hidden)
        self.head = nn.Sequential(
            nn.GELU(), nn.Linear(hidden, hidden), nn.GELU(), nn.Linear(hidden, self.classes + 1)
        )
        for name, half_width_deg in (("sector_columns", 19), ("view_columns", 45)):
            columns = _find_columns_within(math.radians(half_width_deg), contract)
            self.register_buffer(name, columns, persistent=False)

    def compute_logits(self, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Object class, room type and proximity logits for `patches` [..., V, G, G, 384]."""
        hidden = F.gelu(self.embed(patches))
        local_context = self.neighbours(hidden.flatten(0, -4).permute(0, 3, 1, 2)).permute(
            0, 2, 3, 1
        )
        context = self.context(hidden.mean(dim=(-4, -3, -2), keepdim=True))
        logits = self.head(hidden + local_context.reshape(hidden.shape) + context)
        return logits[..., : len(ObjectClass)], logits[..., len(ObjectClass) : -1], logits[..., -1:]

    def classify_patches(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch's object and room probabilities, concatenated, and its proximity."""
        object_logits, room_logits, proximity = self.compute_logits(patches)
        return torch.cat(
            [object_logits.softmax(-1), room_logits.softmax(-1)], dim=-1
        ), proximity.sigmoid()

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        class_probabilities, proximity = self.classify_patches(patches)
        return self.pool_directions(class_probabilities, proximity), class_probabilities

    def pool_directions(self, class_probabilities: Tensor, proximity: Tensor) -> Tensor:
        max_probability = class_probabilities.amax(dim=1).flatten(0, 1)
        nearest = (class_probabilities * proximity).amax(dim=1).flatten(0, 1)
        mean_probability = class_probabilities.mean(dim=1).flatten(0, 1)
        pooled = [
            max_probability[self.sector_columns].amax(dim=1),
            max_probability[self.view_columns].amax(dim=1),
            2 * nearest[self.sector_columns].amax(dim=1),
            2 * (mean_probability[self.sector_columns].mean(dim=1) + 1e-6).sqrt(),
        ]
        return torch.cat(pooled, dim=-1)


def _find_columns_within(half_width_rad: float, contract: SensorSpec) -> Tensor:
    """For each direction, the patch columns of all encoded views that face it, as [12, N]."""
    grid = contract.rgb_size_px // DINO_PATCH_PX
    image_x = ((np.arange(grid) + 0.5) / grid * 2 - 1) * math.tan(contract.hfov_rad / 2)
    view_rad = VIEW_STEP_RAD * np.arange(VIEW_COUNT)[:, None]
    column_rad = (view_rad[:: contract.rgb_view_stride] - np.arctan(image_x)).ravel()
    columns = [
        np.flatnonzero(row) for row in abs(wrap_angle(column_rad - view_rad)) < half_width_rad
    ]
    return torch.tensor(np.array([np.resize(row, max(map(len, columns))) for row in columns]))
