"""A behaviour is a generator that yields one requested velocity per step, and returns a result."""

from collections.abc import Generator
from typing import TypeVar

from vil_nav.control.velocity import Velocity

T = TypeVar("T")
Behavior = Generator[Velocity, None, T]
