"""The hyperparameters of the policy network. Field names are stored in checkpoints."""

import math
from typing import Any, Literal

from pydantic import PositiveInt

from vil_nav.config.policy_config import PUBLISHED_TASKS, LocalMapSize, PolicyConfig
from vil_nav.config.yaml_loader import StrictConfig
from vil_nav.perception.panorama import SensorSpec

XLM_VOCABULARY = 250_002


class BlockSize(StrictConfig):
    width: PositiveInt = 768
    heads: PositiveInt = 12
    feed_forward: PositiveInt = 3072
    eps: float = 1e-12


class DepthSize(StrictConfig):
    # GroupNorm hides the scale of `linear` depth; `metric` adds channels that keep it.
    channels: Literal["linear", "metric"] = "linear"
    pool: PositiveInt = 2
    stem: PositiveInt = 32
    widths: tuple[PositiveInt, ...] = (32, 64, 128, 256)
    blocks: tuple[PositiveInt, ...] = (3, 4, 6, 3)
    expansion: PositiveInt = 4
    groups: PositiveInt = 16
    features: PositiveInt = 128


class NetworkConfig(StrictConfig):
    """The defaults are the published R2R architecture."""

    block: BlockSize = BlockSize()
    depth: DepthSize = DepthSize()
    rgb_backbone: Literal["clip", "dinov2"] = "clip"
    clip_patch_px: Literal[16, 32] = 32
    text_backbone: Literal["none", "minilm"] = "none"
    vocabulary: PositiveInt = 30522
    text_positions: PositiveInt = 512
    text_layers: PositiveInt = 9
    waypoint_layers: PositiveInt = 2
    panorama_layers: PositiveInt = 2
    planner_layers: PositiveInt = 4
    hint_heads: bool = False
    contract: SensorSpec = SensorSpec(rgb_size_px=224, depth_size_px=256)
    conventions: PolicyConfig = PUBLISHED_TASKS["r2r"]


FULL = NetworkConfig()
COMPACT = NetworkConfig(
    block=BlockSize(width=128, heads=4, feed_forward=320, eps=1e-5),
    depth=DepthSize(
        channels="metric",
        pool=1,
        stem=16,
        widths=(16, 32, 48),
        blocks=(1, 1, 1),
        expansion=2,
        groups=2,
        features=32,
    ),
    rgb_backbone="dinov2",
    text_backbone="minilm",
    text_positions=256,
    text_layers=2,
    planner_layers=3,
    hint_heads=True,
    contract=SensorSpec(rgb_size_px=168, depth_size_px=64, rgb_view_stride=3),
    conventions=PolicyConfig(max_tokens=256),
)


def replace_colour_size(config: NetworkConfig, size_px: int) -> NetworkConfig:
    contract = config.contract.model_copy(update={"rgb_size_px": size_px})
    return config.model_copy(update={"contract": contract})


def replace_conventions(config: NetworkConfig, **changes: Any) -> NetworkConfig:
    conventions = config.conventions.model_copy(update=changes)
    hint_heads = config.hint_heads and not conventions.recurrent
    return config.model_copy(update={"conventions": conventions, "hint_heads": hint_heads})


def build_published_config(task: str, is_bevbert: bool) -> NetworkConfig:
    config = FULL
    if task == "rxr":
        sensor = {
            "hfov_rad": math.radians(63),
            "depth_range_m": (0.5, 5),
            "standard_height_m": 0.88,
        }
        config = NetworkConfig(
            block=BlockSize(eps=1e-5),
            vocabulary=XLM_VOCABULARY,
            text_positions=514,
            contract=FULL.contract.model_copy(update=sensor),
            conventions=PUBLISHED_TASKS[task],
        )
    if is_bevbert:
        return replace_conventions(
            config.model_copy(update={"clip_patch_px": 16}), local_map=LocalMapSize()
        )
    return config
