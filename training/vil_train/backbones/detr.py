"""DETR under its Hugging Face names: timm's ResNet-50, and a transformer, which timm lacks."""

import math
from collections import OrderedDict
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vil_train.networks.blocks import apply_attention, make_container_module, split_heads
from vil_train.networks.rgb import IMAGENET_MEAN_AND_STD, normalise_pixels

# DETR was trained at 480 to 800 pixels. 320 costs a quarter of 640.
DETECTOR_PX = 320
_WIDTH, _HEADS, _FEED_FORWARD, _LAYERS, _QUERIES, _CLASSES = 256, 8, 2048, 6, 100, 91
_STRIDE_PX = 32


def _build_resnet() -> nn.Sequential:
    """The convolutional layers of timm's ResNet-50, whose names the file uses too."""
    layers = OrderedDict(timm.models.resnet50().named_children())
    del layers["global_pool"], layers["fc"]
    return nn.Sequential(layers)


class _Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            nn.Linear(_WIDTH, _WIDTH) for _ in range(4)
        )

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        projected = self.q_proj(queries), self.k_proj(keys), self.v_proj(values)
        query, key, value = (split_heads(projection, _HEADS) for projection in projected)
        return self.out_proj(apply_attention(query, key, value, None))


class _Block(nn.Module):
    """Positions are added to queries and keys, in every block, and never to values."""

    def __init__(self, is_decoder: bool) -> None:
        super().__init__()
        self.self_attn, self.self_attn_layer_norm = _Attention(), nn.LayerNorm(_WIDTH)
        if is_decoder:
            self.encoder_attn, self.encoder_attn_layer_norm = _Attention(), nn.LayerNorm(_WIDTH)
        self.fc1, self.fc2 = nn.Linear(_WIDTH, _FEED_FORWARD), nn.Linear(_FEED_FORWARD, _WIDTH)
        self.final_layer_norm = nn.LayerNorm(_WIDTH)

    def forward(self, tokens: Tensor, positions: Tensor, *image: Tensor) -> Tensor:
        positioned = tokens + positions
        tokens = self.self_attn_layer_norm(tokens + self.self_attn(positioned, positioned, tokens))
        if image:
            attended = self.encoder_attn(tokens + positions, *image)
            tokens = self.encoder_attn_layer_norm(tokens + attended)
        return self.final_layer_norm(tokens + self.fc2(F.relu(self.fc1(tokens))))


def _build_position_encoding(side: int) -> Tensor:
    """Interleaved sines and cosines of the row, then of the column."""
    frequencies = 10_000 ** -(torch.arange(0, _WIDTH // 2, 2) / (_WIDTH // 2))
    phase = torch.arange(1, side + 1)[:, None] / side * math.tau * frequencies
    encoding = torch.stack([phase.sin(), phase.cos()], dim=-1).flatten(1)
    return torch.cat([encoding.repeat_interleave(side, dim=0), encoding.repeat(side, 1)], dim=-1)


class Detector(nn.Module):
    """uint8 [V, S, S, 3] to boxes [V, 100, 4]: a class, a confidence, and the centre's x and y."""

    _positions: Tensor

    def __init__(self) -> None:
        super().__init__()
        encoder, decoder = (
            nn.ModuleList(_Block(is_decoder) for _ in range(_LAYERS))
            for is_decoder in (False, True)
        )
        self.model: Any = make_container_module(
            backbone=make_container_module(
                conv_encoder=make_container_module(model=_build_resnet())
            ),
            input_projection=nn.Conv2d(2048, _WIDTH, 1),
            query_position_embeddings=nn.Embedding(_QUERIES, _WIDTH),
            encoder=make_container_module(layers=encoder),
            decoder=make_container_module(layers=decoder, layernorm=nn.LayerNorm(_WIDTH)),
        )
        self.class_labels_classifier = nn.Linear(_WIDTH, _CLASSES + 1)
        layers = nn.ModuleList(nn.Linear(_WIDTH, size) for size in (_WIDTH, _WIDTH, 4))
        self.bbox_predictor: Any = make_container_module(layers=layers)
        positions = _build_position_encoding(DETECTOR_PX // _STRIDE_PX)
        self.register_buffer("_positions", positions, persistent=False)

    def forward(self, rgb: Tensor) -> Tensor:
        model = self.model
        pixels = F.interpolate(
            normalise_pixels(rgb, *IMAGENET_MEAN_AND_STD), DETECTOR_PX, mode="bilinear"
        )
        image = model.input_projection(model.backbone.conv_encoder.model(pixels))
        image = image.flatten(2).transpose(1, 2)
        for block in model.encoder.layers:
            image = block(image, self._positions)
        queries = model.query_position_embeddings.weight
        decoded = 0 * image[:, :1] * queries
        for block in model.decoder.layers:
            decoded = block(decoded, queries, image + self._positions, image)
        decoded = model.decoder.layernorm(decoded)
        # The last class means no object.
        confidence, label = self.class_labels_classifier(decoded).softmax(-1)[..., :-1].max(-1)
        first, second, last = self.bbox_predictor.layers
        centres = last(F.relu(second(F.relu(first(decoded))))).sigmoid()[..., :2]
        return torch.cat([label[..., None].float(), confidence[..., None], centres], dim=-1)
