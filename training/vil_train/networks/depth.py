"""The depth encoder, and the waypoint predictor that reads it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vil_nav.perception.panorama import VIEW_COUNT
from vil_nav.policy.waypoints import ANGLE_COUNT, DISTANCE_COUNT
from vil_train.networks.blocks import MASKED, BertStack, make_container_module
from vil_train.networks.config import DepthSize, NetworkConfig

_METRIC_CHANNELS = 5


def _build_convolution(
    in_channels: int, out_channels: int, kernel: int, stride: int, groups: int
) -> list[nn.Module]:
    convolution = nn.Conv2d(in_channels, out_channels, kernel, stride, kernel // 2, bias=False)
    return [convolution, nn.GroupNorm(groups, out_channels)]


class _Bottleneck(nn.Module):
    def __init__(self, in_channels: int, width: int, stride: int, size: DepthSize) -> None:
        super().__init__()
        out_channels, groups = width * size.expansion, size.groups
        self.convs = nn.Sequential(
            *_build_convolution(in_channels, width, 1, 1, groups),
            nn.ReLU(),
            *_build_convolution(width, width, 3, stride, groups),
            nn.ReLU(),
            *_build_convolution(width, out_channels, 1, 1, groups),
        )
        changes_shape = stride > 1 or in_channels != out_channels
        self.downsample = nn.Sequential(
            *(
                _build_convolution(in_channels, out_channels, 1, stride, groups)
                if changes_shape
                else []
            )
        )

    def forward(self, maps: Tensor) -> Tensor:
        return F.relu(self.convs(maps) + self.downsample(maps))


class DepthEncoder(nn.Module):
    """A GroupNorm ResNet: metres [N, S, S], with zero in holes, to maps [N, features, 4, 4]."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        size = self.size = config.depth
        self.range_m = config.contract.depth_range_m
        if size.channels == "linear":
            stem = _build_convolution(1, size.stem, 7, 2, size.groups)
            backbone = make_container_module(
                conv1=nn.Sequential(*stem, nn.ReLU(), nn.MaxPool2d(3, 2, 1))
            )
        else:  # The same fourfold downsampling at a lower cost.
            backbone = make_container_module(
                conv1=nn.Sequential(nn.Conv2d(_METRIC_CHANNELS, size.stem, 4, 4), nn.ReLU())
            )
        in_channels = size.stem
        for stage, (width, blocks) in enumerate(zip(size.widths, size.blocks, strict=True)):
            layer = nn.Sequential()
            for block in range(blocks):
                layer.append(_Bottleneck(in_channels, width, 2 if stage and not block else 1, size))
                in_channels = width * size.expansion
            backbone.add_module(f"layer{stage + 1}", layer)
        compression = nn.Sequential(
            *_build_convolution(in_channels, size.features, 3, 1, 1), nn.ReLU()
        )
        self.visual_encoder: Any = make_container_module(backbone=backbone, compression=compression)

    def forward(self, depth_m: Tensor) -> Tensor:
        near_m, far_m = self.range_m
        depth_m = depth_m[:, None].clamp(near_m, far_m)
        if self.size.channels == "linear":
            maps = (depth_m - near_m) / (far_m - near_m)
        else:
            maps = _compute_metric_channels(depth_m)
        if self.size.pool > 1:
            maps = F.avg_pool2d(maps, self.size.pool)
        if self.training:  # Nearly halves a training step on the CPU.
            maps = maps.contiguous(memory_format=torch.channels_last)
        for layer in self.visual_encoder.backbone.children():
            maps = layer(maps)
        return self.visual_encoder.compression(maps)


def _compute_metric_channels(depth_m: Tensor) -> Tensor:
    """Per pixel: validity, log depth, proximity, height below the optical axis, and image row."""
    is_valid = (depth_m > 0).float()
    row = torch.linspace(-1, 1, int(depth_m.shape[2]), device=depth_m.device)[:, None]
    log_depth = (depth_m + 0.2).log() - 0.6
    proximity = 3 / (depth_m + 0.7) - 1.2
    drop_m = (row * depth_m).clamp(-3, 3)
    channels = [
        1 - is_valid,
        1.5 * is_valid * log_depth,
        is_valid * proximity,
        drop_m,
        row.expand_as(is_valid),
    ]
    return torch.cat(channels, dim=1)


class WaypointPredictor(nn.Module):
    """Depth maps [B, 12, C, 4, 4] to heatmap logits [B, 120, 12], whose rows run clockwise."""

    clockwise: Tensor
    neighbours_only: Tensor

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        size = config.block.model_copy(update={"eps": 1e-12})
        width, cells = size.width, ANGLE_COUNT // VIEW_COUNT * DISTANCE_COUNT
        self.visual_fc_depth = nn.Sequential(
            nn.Flatten(2), nn.Linear(16 * config.depth.features, width), nn.ReLU()
        )
        encoder = BertStack(size, config.waypoint_layers)
        self.waypoint_TRM: Any = make_container_module(bert=make_container_module(encoder=encoder))
        self.vis_classifier = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, cells)
        )
        view_index = torch.arange(VIEW_COUNT)
        is_not_adjacent = (view_index[:, None] - view_index + 1) % VIEW_COUNT > 2
        self.register_buffer("clockwise", -view_index % VIEW_COUNT, persistent=False)
        self.register_buffer("neighbours_only", is_not_adjacent * MASKED, persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        tokens = self.visual_fc_depth(maps)[:, self.clockwise]
        tokens = self.waypoint_TRM.bert.encoder(tokens, self.neighbours_only)
        logits = self.vis_classifier(tokens).reshape(-1, ANGLE_COUNT, DISTANCE_COUNT)
        return logits.roll(-ANGLE_COUNT // VIEW_COUNT // 2, dims=1)
