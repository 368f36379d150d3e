"""DINOv2-small: timm's model, with the weights of the Hugging Face file."""

from collections.abc import Mapping

import timm
import torch
from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn

from vil_train.networks.rgb import IMAGENET_MEAN_AND_STD, normalise_pixels

# Substrings of the file's tensor names, and timm's equivalents.
_RENAMES = {
    "embeddings.cls_token": "cls_token",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "encoder.layer": "blocks",
    "attention.attention": "attn",
    "attention.output.dense": "attn.proj",
    "layer_scale": "ls",
    "lambda1": "gamma",
    "layernorm": "norm",
}


class DinoBackbone(nn.Module):
    """uint8 [V, S, S, 3] to patch features [V, S/14, S/14, 384], where S is `size_px`."""

    def __init__(self, size_px: int) -> None:
        super().__init__()
        self.model = timm.models.vit_small_patch14_dinov2(img_size=size_px)
        self._grid_size = self.model.patch_embed.grid_size

    def convert_weights(self, file_tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Rename the tensors, pack the attention projections, and resize the position grid."""
        tensors = {}
        for name, tensor in file_tensors.items():
            for old, new in _RENAMES.items():
                name = name.replace(old, new)
            tensors[f"model.{name}"] = tensor
        for name, _ in self.named_parameters():
            if ".qkv." in name:
                parts = [tensors[name.replace("qkv", part)] for part in ("query", "key", "value")]
                tensors[name] = torch.cat(parts)
        tensors["model.pos_embed"] = resample_abs_pos_embed(
            tensors["model.pos_embed"], self._grid_size, antialias=False
        )
        return tensors

    def forward(self, rgb: Tensor) -> Tensor:
        tokens = self.model.forward_features(normalise_pixels(rgb, *IMAGENET_MEAN_AND_STD))
        return tokens[:, 1:].unflatten(1, self._grid_size)
