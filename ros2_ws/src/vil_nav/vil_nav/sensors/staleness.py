"""Diagnosis of stale data: a stopped sensor, clock skew, or an overloaded CPU."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping

from vil_nav.status import NavigationFault, StatusReason

CLOCK_REMEDY = "Synchronise the computers' clocks, as with chrony, and check use_sim_time."
CPU_REMEDY = "End other processes, lower the cameras' resolution or rate, or lower `threads`."
_DRIVER_REMEDY = "Check the driver, and that its stamps follow this computer's clock."
OVERLOADED_CPU_FRACTION = 0.5
# A starved driver is late by no more than this. Beyond it, the driver has stopped.
_MAX_STARVATION_S = 2.0
# Five periods of the control loop.
_MIN_STALL_S = 0.25
_STALL_HISTORY_S = 3.0
_MIN_ARRIVAL_COUNT, _MAX_ARRIVAL_COUNT = 2, 5
_MAX_ARRIVAL_INTERVAL_S = 1.0


class StalenessMonitor:
    """Call `record_stamps` at every tick. It measures tick intervals and each stamp's age.

    `cpu_fraction` is the control thread's running time over its runnable time, if known.
    """

    def __init__(self) -> None:
        self.cpu_fraction: float | None = None
        self._now_s: float | None = None
        self._stamps_s: dict[str, float] = {}
        # Pairs of the time of observation and a duration.
        self._stalls: deque[tuple[float, float]] = deque()
        self._arrivals: dict[str, deque[tuple[float, float]]] = defaultdict(
            lambda: deque(maxlen=_MAX_ARRIVAL_COUNT)
        )

    def record_stamps(self, now_s: float, stamps_s: Mapping[str, float | None]) -> None:
        # A simulated clock reads zero until its first message.
        if self._now_s and now_s - self._now_s > _MIN_STALL_S:
            self._stalls.append((now_s, now_s - self._now_s))
        while self._stalls and not 0 <= now_s - self._stalls[0][0] < _STALL_HISTORY_S:
            self._stalls.popleft()
        self._now_s = now_s
        for topic, stamp_s in stamps_s.items():
            if stamp_s is not None and stamp_s != self._stamps_s.get(topic):
                self._stamps_s[topic] = stamp_s
                self._arrivals[topic].append((now_s, now_s - stamp_s))

    def explain_staleness(
        self, topic: str, age_s: float, timeout_s: float, timeout_name: str
    ) -> NavigationFault:
        """Return the fault for data whose `age_s` exceeds `timeout_s`, called `timeout_name`."""
        if age_s < 0:
            cause = f"Clock skew: {topic} is stamped {-age_s:.2f} s ahead of this computer's clock"
            return NavigationFault(
                StatusReason.NO_DATA, f"{cause}, which exceeds {timeout_name}.", CLOCK_REMEDY
            )
        age_message = f"{topic} is {age_s:.2f} s old, which exceeds {timeout_name}."
        stalls_s = [duration_s for _, duration_s in self._stalls]
        if stalls_s and age_s - sum(stalls_s) <= timeout_s:
            cause = f"The CPU is overloaded: the control loop stalled for {max(stalls_s):.2f} s."
            return NavigationFault(StatusReason.NO_DATA, f"{cause} {age_message}", CPU_REMEDY)
        if (delay_s := self._get_arrival_delay_s(topic)) > 0.7 * timeout_s:
            return NavigationFault(
                StatusReason.NO_DATA,
                f"Clock skew or transport delay: messages arrive stamped {delay_s:.2f} s behind "
                f"this computer's clock. {age_message}",
                f"{CLOCK_REMEDY} If the clocks agree, the network or the driver's CPU is too slow.",
            )
        cpu_fraction = self.cpu_fraction
        if (
            cpu_fraction is not None
            and cpu_fraction < OVERLOADED_CPU_FRACTION
            and age_s < timeout_s + _MAX_STARVATION_S
        ):
            cause = (
                f"The CPU is overloaded: the navigator gets {100 * cpu_fraction:.1f}% of the time "
                "that it requests."
            )
            return NavigationFault(
                StatusReason.NO_DATA, f"{age_message} {cause}", f"{CPU_REMEDY} {_DRIVER_REMEDY}"
            )
        return NavigationFault(StatusReason.NO_DATA, age_message, _DRIVER_REMEDY)

    def _get_arrival_delay_s(self, topic: str) -> float:
        """The minimum of the latest ages on arrival, or -inf unless messages keep arriving."""
        arrivals = self._arrivals[topic]
        if (
            len(arrivals) < _MIN_ARRIVAL_COUNT
            or (self._now_s or 0) - arrivals[-1][0] > _MAX_ARRIVAL_INTERVAL_S
        ):
            return -math.inf
        return min(age_s for _, age_s in arrivals)
