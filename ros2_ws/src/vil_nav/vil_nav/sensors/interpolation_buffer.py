"""The recent history of a stamped signal, for interpolation at the stamp of each image."""

from collections import deque

import numpy as np

from vil_nav.geometry import Array, wrap_angle

HISTORY_S = 3.0
# A later stamp must wait for the next sample: during a rotation, a wrong pose blurs the map.
_MAX_EXTRAPOLATION_S = 0.011


class InterpolationBuffer:
    """Samples are vectors. The elements in `angle_slice` are angles, which wrap."""

    def __init__(self, angle_slice: slice) -> None:
        self._angle_slice = angle_slice
        self._samples: deque[tuple[float, Array]] = deque(maxlen=2000)

    @property
    def newest_s(self) -> float | None:
        return self._samples[-1][0] if self._samples else None

    @property
    def newest(self) -> Array:
        return self._samples[-1][1]

    def is_late(self, stamp_s: float) -> bool:
        """Whether `stamp_s` is out of order. One older than HISTORY_S indicates a clock reset."""
        newest_s = self.newest_s
        return newest_s is not None and newest_s - HISTORY_S < stamp_s <= newest_s

    def add_sample(self, stamp_s: float, *values: float) -> None:
        if self.is_late(stamp_s):
            return
        if self._samples and stamp_s < self._samples[-1][0]:
            self.clear()
        self._samples.append((stamp_s, np.array(values)))
        while self._samples[0][0] < stamp_s - HISTORY_S:
            self._samples.popleft()

    def clear(self) -> None:
        self._samples.clear()

    def interpolate_at(self, stamp_s: float) -> Array | None:
        if not self._samples or stamp_s > self._samples[-1][0] + _MAX_EXTRAPOLATION_S:
            return None
        after_s, after = self._samples[-1]
        for before_s, before in reversed(self._samples):
            if before_s <= stamp_s:
                fraction = (
                    (stamp_s - before_s) / (after_s - before_s) if after_s > before_s else 0.0
                )
                difference = after - before
                difference[self._angle_slice] = wrap_angle(difference[self._angle_slice])
                return np.asarray(before + fraction * difference)
            after_s, after = before_s, before
        return None
