"""Camera viewpoints, and the protocols that sample them."""

import math
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from vil_nav.errors import ConfigError
from vil_nav.geometry import Array, compute_camera_rotation
from vil_nav.perception.cameras import Pinhole
from vil_nav.perception.panorama import VIEW_COUNT, VIEW_STEP_RAD, Panorama, SensorSpec


@dataclass(frozen=True)
class Viewpoint:
    """Height above the floor, tilt (positive up) and horizontal field of view."""

    height_m: float = 1.25
    tilt_rad: float = 0.0
    hfov_rad: float = math.pi / 2

    def make_camera(self, size_px: int) -> Pinhole:
        return Pinhole.from_hfov(size_px, size_px, self.hfov_rad)

    def compute_rotations(self, yaw_rad: float) -> Array:
        """Return the rotations [12, 3, 3] of the views: tilt first, then yaw."""
        yaws_rad = yaw_rad + VIEW_STEP_RAD * np.arange(VIEW_COUNT)
        return np.array([compute_camera_rotation(yaw, self.tilt_rad) for yaw in yaws_rad])


def build_sparse_panorama(rgb: Array, depth_m: Array) -> Panorama:
    """Build a panorama in which `rgb` holds every n-th view. The other views are black."""
    views = np.zeros((VIEW_COUNT, *rgb.shape[1:]), np.uint8)
    views[:: VIEW_COUNT // len(rgb)] = rgb
    return Panorama(views, depth_m)


def get_standard_viewpoint(contract: SensorSpec) -> Viewpoint:
    return Viewpoint(contract.standard_height_m, 0.0, contract.hfov_rad)


STANDARD = Viewpoint()
VARIED_HEIGHT_OFFSET_M = 0.5
Range = tuple[float, float]


@dataclass(frozen=True)
class _ViewpointRange:
    height_m: Range
    tilt_deg: Range
    hfov_deg: Range | None = None
    # 1 keeps the half where the tilt is further along its range than the height; -1 the other.
    half: int = 0


_ROBOT_RANGES = {
    "wide": _ViewpointRange((0.2, 1.8), (-30, 30), (42, 110)),
    "low": _ViewpointRange((0.2, 0.8), (-10, 10), (42, 70)),
    "upward": _ViewpointRange((0.2, 1.8), (5, 30), (42, 70)),
}


def sample_viewpoint(protocol: str, rng: Random, standard: Viewpoint = STANDARD) -> Viewpoint:
    """Sample uniformly from the ranges of `protocol`. `varied+wide` first selects one of them."""
    ranges = _parse_protocol(protocol, standard)
    viewpoint_range = rng.choice(ranges) if len(ranges) > 1 else ranges[0]
    height_fraction, tilt_fraction = rng.random(), rng.random()
    if (tilt_fraction - height_fraction) * viewpoint_range.half < 0:
        height_fraction, tilt_fraction = tilt_fraction, height_fraction
    height_m = _interpolate_range(viewpoint_range.height_m, height_fraction)
    tilt_rad = math.radians(_interpolate_range(viewpoint_range.tilt_deg, tilt_fraction))
    hfov_rad = (
        math.radians(rng.uniform(*viewpoint_range.hfov_deg))
        if viewpoint_range.hfov_deg
        else standard.hfov_rad
    )
    return Viewpoint(height_m, tilt_rad, hfov_rad)


def _interpolate_range(limits: Range, fraction: float) -> float:
    return limits[0] + (limits[1] - limits[0]) * fraction


def compute_grid_axes(grid_side: int, standard: Viewpoint) -> tuple[list[float], list[float]]:
    """The heights in metres and the tilts in degrees of a grid over `varied`."""
    (viewpoint_range,) = _parse_protocol("varied", standard)
    heights_m, tilts_deg = (
        np.linspace(*limits, grid_side)
        for limits in (viewpoint_range.height_m, viewpoint_range.tilt_deg)
    )
    return heights_m.round(4).tolist(), tilts_deg.round(3).tolist()


def list_extreme_viewpoints(protocol: str, standard: Viewpoint) -> list[Viewpoint]:
    """Cameras that span every height, tilt and field of view that `protocol` samples."""
    standard_hfov_deg = (math.degrees(standard.hfov_rad),) * 2
    return [
        Viewpoint(height_m, math.radians(tilt_deg), math.radians(hfov_deg))
        for viewpoint_range in _parse_protocol(protocol, standard)
        for height_m, tilt_deg, hfov_deg in zip(
            viewpoint_range.height_m,
            viewpoint_range.tilt_deg,
            viewpoint_range.hfov_deg or standard_hfov_deg,
            strict=True,
        )
    ]


def _parse_protocol(protocol: str, standard: Viewpoint) -> list[_ViewpointRange]:
    height_m = standard.height_m
    varied = _ViewpointRange(
        (height_m - VARIED_HEIGHT_OFFSET_M, height_m + VARIED_HEIGHT_OFFSET_M), (-30, 30)
    )
    named_ranges = _ROBOT_RANGES | {
        "standard": _ViewpointRange((height_m, height_m), (0, 0)),
        "varied": varied,
        "triangle-up": replace(varied, half=1),
        "triangle-down": replace(varied, half=-1),
        "ground": _ViewpointRange((0.8, 0.8), (0, 0)),
    }
    names = [name.strip() for name in protocol.lower().split("+")]
    return (
        [named_ranges[name] for name in names]
        if set(names) <= set(named_ranges)
        else [_parse_fixed_viewpoint(protocol)]
    )


def _parse_fixed_viewpoint(protocol: str) -> _ViewpointRange:
    try:
        height_m, tilt_deg = map(float, protocol.split(","))
    except ValueError:
        raise ConfigError(
            f"Unknown viewpoint {protocol!r}.",
            "Use standard, varied, ground, wide, low, upward, triangle-up, triangle-down, "
            "HEIGHT,TILT such as 0.8,-15, or, to evaluate, grid.",
        ) from None
    if not (0.1 <= height_m <= 2.2 and abs(tilt_deg) <= 60):
        raise ConfigError(
            f"The viewpoint {protocol!r} is out of range.",
            "Give a height of 0.1 to 2.2 metres and a tilt of -60 to 60 degrees.",
        )
    return _ViewpointRange((height_m, height_m), (tilt_deg, tilt_deg))
