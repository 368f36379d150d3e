"""Encodes detected objects as features for each direction of a panorama."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vil_train.networks.text import MINILM

# An object's weight is 0.5 at about 24 degrees from a token's direction.
_SHARPNESS = 8.0


class ObjectEncoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.label, self.elevation = nn.Linear(MINILM.width, width), nn.Linear(1, width, bias=False)
        # Zero initialisation: adding objects to a trained planner leaves its output unchanged.
        self.out = nn.Linear(2 * width, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, label_embeddings: Tensor, geometry: Tensor, angle: Tensor) -> Tensor:
        """Features [B, T, width], pooled from objects in each token's direction and from all."""
        objects = (
            F.relu(self.label(label_embeddings) + self.elevation(geometry[..., 2:3]))
            * geometry[..., 3:]
        )
        direction_weights = (
            _SHARPNESS * (angle[..., :2] @ geometry[..., :2].transpose(1, 2) - 1)
        ).exp()
        directional = (direction_weights[..., None] * objects[:, None]).amax(dim=2)
        omnidirectional = objects.amax(dim=1, keepdim=True).expand_as(directional)
        return self.out(torch.cat([directional, omnidirectional], dim=-1))
