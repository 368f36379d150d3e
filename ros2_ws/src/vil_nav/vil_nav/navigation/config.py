"""The user's settings for the state machine."""

from dataclasses import dataclass

from vil_nav.sensors.sensor_buffer import SENSOR_TIMEOUT_S

MAX_DISTANCE_M, MAX_DURATION_S = 100.0, 1200.0


@dataclass(frozen=True, kw_only=True)
class NavigationConfig:
    """Recordings store these fields by name, in their MCAP metadata."""

    start_area_clear: bool = False
    dry_run: bool = False
    fit_height: bool = False
    fit_tilt: bool = False
    sensor_timeout_s: float = SENSOR_TIMEOUT_S
    # The limits of one instruction.
    max_distance_m: float = MAX_DISTANCE_M
    max_duration_s: float = MAX_DURATION_S
