"""Reports of a base's bumper and cliff sensors."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Contact:
    """One triggered sensor, on the rim of the base at `bearing_rad` (positive left, 0 ahead)."""

    sensor: Literal["bumper", "cliff"]
    bearing_rad: float
