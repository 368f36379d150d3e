"""SigLIP B/16: timm's layers, with the weights of the Hugging Face file."""

from collections.abc import Mapping
from functools import partial

import timm
import torch
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn import functional

from vil_train.networks.rgb import normalise_pixels

_WIDTH, _HEAD_COUNT, _LAYER_COUNT = 768, 12, 12
_VOCABULARY_SIZE, _TOKEN_COUNT = 32_000, 64
_WINDOW_SIZE = 3
# Substrings of the file's tensor names, and timm's equivalents.
_RENAMES = {
    "vision_model.head": "model.attn_pool",
    "vision_model": "model",
    "text_model.": "",
    "embeddings.patch_embedding": "patch_embed.proj",
    "embeddings.position_embedding.weight": "pos_embed",
    "embeddings.token_embedding": "token_embedding",
    "encoder.layers": "blocks",
    "self_attn": "attn",
    "attention.": "",
    "out_proj": "proj",
    "layer_norm": "norm",
    "post_layernorm": "norm",
    "layernorm": "norm",
    "probe": "latent",
}


def _convert_names(module: nn.Module, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Rename `tensors`, and pack the attention projections of `module`'s blocks."""
    renamed = {}
    for name, tensor in tensors.items():
        for old, new in _RENAMES.items():
            name = name.replace(old, new)
        renamed[name] = tensor
    for name, _ in module.named_parameters():
        if ".qkv." in name:
            renamed[name] = torch.cat([renamed[name.replace("qkv", f"{p}_proj")] for p in "qkv"])
    return renamed


class SiglipImageEncoder(nn.Module):
    """uint8 [V, 224, 224, 3] to unit embeddings [V, 196, 768].

    SigLIP pools all tokens by attention. Here the same head pools the 3x3 window around each token.
    """

    def __init__(self) -> None:
        super().__init__()
        self.model = timm.models.vit_base_patch16_siglip_224(act_layer="gelu_tanh")
        cells = torch.cartesian_prod(*map(torch.arange, self.model.patch_embed.grid_size))
        self._is_outside_window = (cells[:, None] - cells).abs().amax(dim=-1) > _WINDOW_SIZE // 2

    def convert_weights(self, file_tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        tensors = _convert_names(self, file_tensors)
        tensors["model.pos_embed"] = tensors["model.pos_embed"][None]
        for kind in ("weight", "bias"):
            packed = tensors[f"model.attn_pool.in_proj_{kind}"]
            tensors[f"model.attn_pool.q.{kind}"] = packed[:_WIDTH]
            tensors[f"model.attn_pool.kv.{kind}"] = packed[_WIDTH:]
        return tensors

    def forward(self, rgb: Tensor) -> Tensor:
        tokens = self.model.forward_features(normalise_pixels(rgb, (0.5,) * 3, (0.5,) * 3))
        pool = self.model.attn_pool
        keys, values = pool.kv(tokens).unflatten(-1, (2, _HEAD_COUNT, -1)).permute(2, 0, 3, 1, 4)
        query = pool.q(pool.latent).reshape(_HEAD_COUNT, 1, -1)
        logits = query @ keys.transpose(-1, -2) * pool.scale
        weights = torch.where(self._is_outside_window, -1e4, logits).softmax(dim=-1)
        pooled = pool.proj((weights @ values).transpose(1, 2).flatten(2))
        return functional.normalize(pooled + pool.mlp(pool.norm(pooled)), dim=-1)


class SiglipTextEncoder(nn.Module):
    """Token ids [B, 64], padded with the end token, to unit embeddings [B, 768]."""

    def __init__(self) -> None:
        super().__init__()
        norm_layer, act_layer = partial(nn.LayerNorm, eps=1e-6), partial(nn.GELU, "tanh")
        create_block = partial(Block, qkv_bias=True, norm_layer=norm_layer, act_layer=act_layer)
        self.token_embedding = nn.Embedding(_VOCABULARY_SIZE, _WIDTH)
        self.pos_embed = nn.Parameter(torch.zeros(_TOKEN_COUNT, _WIDTH))
        blocks = (create_block(_WIDTH, _HEAD_COUNT) for _ in range(_LAYER_COUNT))
        self.blocks = nn.Sequential(*blocks)
        self.final_norm, self.head = norm_layer(_WIDTH), nn.Linear(_WIDTH, _WIDTH)

    def convert_weights(self, file_tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return _convert_names(self, file_tensors)

    def forward(self, token_ids: Tensor) -> Tensor:
        tokens = self.blocks(self.token_embedding(token_ids) + self.pos_embed)
        return functional.normalize(self.head(self.final_norm(tokens[:, -1])), dim=-1)
