"""The fraction of a core that this process receives."""

import time
from collections import deque
from pathlib import Path

_PROBE_S = 0.3
_SAMPLE_COUNT = 5
_SCHEDULER_STATISTICS = Path("/proc/thread-self/schedstat")


def measure_cpu_share() -> float:
    """The fraction of the wall time for which a busy thread runs.

    Unlike the load average, this is current, and follows a container's CPU limit.
    """
    started_s, thread_started_s = time.monotonic(), time.thread_time()
    while (elapsed_s := time.monotonic() - started_s) < _PROBE_S:
        pass
    return min((time.thread_time() - thread_started_s) / elapsed_s, 1.0)


class CpuShareMonitor:
    """The same share for the calling thread, without a busy loop, from Linux's scheduler."""

    def __init__(self) -> None:
        self._samples: deque[tuple[int, int]] = deque(maxlen=_SAMPLE_COUNT)

    def sample_load(self) -> float | None:
        """Running time over running and run-queue time, across the last calls. None if unknown."""
        try:
            running_ns, waiting_ns, *_ = map(int, _SCHEDULER_STATISTICS.read_bytes().split())
        except (OSError, ValueError):
            return None
        self._samples.append((running_ns, running_ns + waiting_ns))
        first_running_ns, first_runnable_ns = self._samples[0]
        runnable_ns = running_ns + waiting_ns - first_runnable_ns
        return (running_ns - first_running_ns) / runnable_ns if runnable_ns else None
