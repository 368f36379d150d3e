"""Distinguishes a new instruction from the repeats that `ros2 topic pub` sends every second."""

from dataclasses import dataclass

PAUSE_S = 3.0
_MAX_PERIOD_S = 60.0
_PERIOD_TOLERANCE_S = 0.5


@dataclass(frozen=True)
class _Reception:
    """`period_s` is the interval since the previous reception, if this one was a repeat."""

    time_s: float
    period_s: float | None


class InstructionDebouncer:
    """A text is new again only after a pause of `PAUSE_S`.

    A publisher slower than `PAUSE_S` is recognised by its period, which is measured when it
    repeats the running instruction, so that it cannot restart the robot after a stop either.
    """

    def __init__(self) -> None:
        self._receptions: dict[int, _Reception] = {}

    def is_new(self, text: str, now_s: float, *, is_running: bool = False) -> bool:
        """`is_running` says that `text` is the instruction in progress."""
        # Several texts are retained, or two publishers would keep replacing each other's task.
        self._receptions = {
            key: reception
            for key, reception in self._receptions.items()
            if now_s - reception.time_s < _MAX_PERIOD_S
        }
        period_s = None
        if last := self._receptions.get(hash(text)):
            interval_s = now_s - last.time_s
            is_periodic = last.period_s and abs(interval_s - last.period_s) < _PERIOD_TOLERANCE_S
            if is_running or is_periodic or interval_s < PAUSE_S:
                period_s = interval_s
        self._receptions[hash(text)] = _Reception(now_s, period_s)
        return period_s is None and not is_running
