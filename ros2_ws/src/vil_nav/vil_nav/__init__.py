"""Vision-language navigation for ROS 2 robots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vil_nav.errors import VilNavError
    from vil_nav.geometry import Pose
    from vil_nav.language.parser import parse_instruction
    from vil_nav.perception.panorama import Panorama
    from vil_nav.policy.observation import Detections, Observation
    from vil_nav.policy.policy import load_policy

__all__ = [
    "Detections",
    "Observation",
    "Panorama",
    "Pose",
    "VilNavError",
    "load_policy",
    "parse_instruction",
]
_MODULE_BY_EXPORT = {
    "Detections": "policy.observation",
    "Observation": "policy.observation",
    "Panorama": "perception.panorama",
    "Pose": "geometry",
    "VilNavError": "errors",
    "load_policy": "policy.policy",
    "parse_instruction": "language.parser",
}


def __getattr__(name: str) -> Any:
    """Import lazily, so that `vil-nav --help` and the launch file start quickly."""
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(f"module 'vil_nav' has no attribute {name!r}")
    return getattr(import_module(f"vil_nav.{_MODULE_BY_EXPORT[name]}"), name)
