"""SmoothQuant for CLIP: an equivalent encoder with less int8 quantisation error."""

from copy import deepcopy
from functools import partial

import torch
from torch import Tensor, nn

from vil_train.networks.rgb import ClipEncoder

_MIN_SCALE = 1e-3


class SmoothedClipEncoder(nn.Module):
    """A smoothed copy of `encoder`. `views` are the calibration images."""

    @torch.no_grad()
    def __init__(self, encoder: ClipEncoder, views: Tensor, with_patches: bool) -> None:
        super().__init__()
        self.encoder, self._with_patches = deepcopy(encoder), with_patches
        next_layers = {}
        for block in self.encoder.model.visual.transformer.resblocks:
            next_layers[block.ln_1] = block.attn.in_proj_weight, block.attn.in_proj_bias
            next_layers[block.ln_2] = block.mlp.c_fc.weight, block.mlp.c_fc.bias
        hooks = [
            norm.register_forward_hook(partial(_smooth_activations, *parameters))
            for norm, parameters in next_layers.items()
        ]
        self.encoder(views)
        for hook in hooks:
            hook.remove()

    def forward(self, rgb: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        return self.encoder(rgb) if self._with_patches else self.encoder.encode_without_patches(rgb)


def _smooth_activations(
    weight: Tensor, bias: Tensor, norm: nn.LayerNorm, _: object, normed: Tensor
) -> Tensor:
    """Centre and scale the channels of `norm`, and fold the inverse into `weight` and `bias`.

    Otherwise a few outlier channels take up the whole int8 range.
    """
    activation_std, mean = torch.std_mean(normed.flatten(0, 1), dim=0)
    weight_rms = weight.square().mean(dim=0).sqrt()
    scale = (activation_std.clamp(_MIN_SCALE) / weight_rms.clamp(_MIN_SCALE)).sqrt()
    norm.weight.div_(scale)
    norm.bias.sub_(mean).div_(scale)
    bias.add_(weight @ mean)
    weight.mul_(scale)
    return (normed - mean) / scale
