"""The policy's input of 12 views, and the sensor specification that they must meet."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from vil_nav.errors import SensorError
from vil_nav.geometry import Array

VIEW_COUNT = 12
VIEW_STEP_RAD = math.tau / VIEW_COUNT
MAX_IMAGE_SIDE_PX = 8192


class SensorSpec(BaseModel):
    """The square views that a bundle was trained on."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    rgb_size_px: int = Field(gt=0, le=1024)
    depth_size_px: int = Field(gt=0, le=1024)
    # 3 means that only the colour of views 0, 3, 6 and 9 is read; at 90 degrees they tile a circle.
    rgb_view_stride: int = Field(default=1, ge=1, le=3)
    hfov_rad: float = Field(default=math.pi / 2, gt=0, lt=math.pi)
    depth_range_m: tuple[float, float] = (0.0, 10.0)
    standard_height_m: float = Field(default=1.25, gt=0)
    height_range_m: tuple[float, float] = (1.25, 1.25)
    tilt_range_rad: tuple[float, float] = (0.0, 0.0)
    # The minimum field of view within a view during training. None means the whole view.
    narrowest_view_rad: float | None = Field(default=None, gt=0, lt=math.pi)


@dataclass(frozen=True, eq=False)
class Panorama:
    """Twelve views from one position; view k faces 30k degrees to the left.

    `rgb` is uint8 [12, H, W, 3]. `depth` is planar metres [12, H, W], with zero or NaN in holes.
    Without a tilt or a field of view, the views are not reprojected.
    """

    rgb: Array
    depth: Array
    _: KW_ONLY
    height_m: float | None = None
    tilt_rad: float | None = None
    hfov_rad: float | None = None

    def __post_init__(self) -> None:
        rgb, depth = np.asarray(self.rgb), np.asarray(self.depth)
        if (
            rgb.dtype != np.uint8
            or rgb.shape[3:] != (3,)
            or not _is_valid_view_shape(rgb.shape[:3])
        ):
            raise SensorError(
                f"The panorama's rgb is {rgb.dtype} {list(rgb.shape)}.",
                f"Pass uint8 [12, H, W, 3], at most {MAX_IMAGE_SIDE_PX} pixels a side.",
            )
        if depth.dtype.kind != "f" or not _is_valid_view_shape(depth.shape):
            raise SensorError(
                f"The panorama's depth is {depth.dtype} {list(depth.shape)}.",
                "Pass floating-point metres [12, H, W]; divide millimetres by 1000.",
            )
        object.__setattr__(self, "rgb", rgb)
        object.__setattr__(self, "depth", depth)


def _is_valid_view_shape(shape: tuple[int, ...]) -> bool:
    are_sides_valid = all(0 < side <= MAX_IMAGE_SIDE_PX for side in shape)
    return len(shape) == 3 and shape[0] == VIEW_COUNT and are_sides_valid
