"""Confidence intervals and paired comparisons. Values in the same group are not independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from vil_nav.geometry import Array

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """`low` and `high` are None if the values do not vary between groups."""

    value: float
    low: float | None
    high: float | None


def _compute_half_width(values: Array, groups: Sequence[str]) -> float:
    """Return the half-width of the mean's interval, from the cluster-robust standard error."""
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], values - values.mean())
    if len(sums) < 2:
        return 0.0
    standard_error = math.sqrt(len(sums) / (len(sums) - 1) * (sums**2).sum()) / len(values)
    return float(stats.t.ppf((1 + CONFIDENCE) / 2, len(sums) - 1) * standard_error)


def _build_estimate(value: float, samples: Array, groups: Sequence[str]) -> Estimate:
    half_width = _compute_half_width(samples, groups)
    return Estimate(
        value, *((value - half_width, value + half_width) if half_width > 1e-12 else (None, None))
    )


def estimate_mean(values: Array, groups: Sequence[str]) -> Estimate:
    return _build_estimate(float(values.mean()), values, groups)


def estimate_mean_fraction(values: Array, groups: Sequence[str]) -> Estimate:
    """Estimate the mean of `values` in [0, 1], with the interval clipped to that range."""
    estimate = estimate_mean(values, groups)
    return Estimate(
        estimate.value,
        estimate.low and max(estimate.low, 0.0),
        estimate.high and min(estimate.high, 1.0),
    )


def estimate_rate(successes: Array, groups: Sequence[str]) -> Estimate:
    """Return the Wilson interval of `successes`, at the effective sample size of `groups`."""
    rate, effective_count = float(successes.mean()), float(len(successes))
    z = float(stats.norm.ppf((1 + CONFIDENCE) / 2))
    if (half_width := _compute_half_width(successes, groups)) > 1e-12:
        effective_count = min(effective_count, rate * (1 - rate) * (z / half_width) ** 2)
    else:  # The within-group correlation is unknown, so each group counts once.
        effective_count = len(set(groups))
    centre = (rate * effective_count + z**2 / 2) / (effective_count + z**2)
    half_width = (
        z * math.sqrt(rate * (1 - rate) * effective_count + z**2 / 4) / (effective_count + z**2)
    )
    return Estimate(rate, max(centre - half_width, 0.0), min(centre + half_width, 1.0))


def estimate_ratio(values: Array, reference: Array, groups: Sequence[str]) -> Estimate | None:
    """Estimate mean(`values`) / mean(`reference`) for paired samples, by the delta method."""
    if not reference.any():
        return None
    value = float(values.mean() / reference.mean())
    return _build_estimate(value, (values - value * reference) / reference.mean(), groups)


def run_paired_t_test(differences: Array, ids: Sequence[str]) -> tuple[float, float] | None:
    """Return t and the two-sided p over episode `ids`, or None if `differences` is constant."""
    _, episode_indices = np.unique(ids, return_inverse=True)
    means = np.bincount(episode_indices, differences) / np.bincount(episode_indices)
    if np.ptp(means) < 1e-12:
        return None
    test = stats.ttest_1samp(means, 0.0)
    return float(test.statistic), float(test.pvalue)


def estimate_spread(cells: Array) -> tuple[float, float | None]:
    """Return the standard deviation of the cell means, with and without sampling noise.

    Every row of `cells` [C, episodes] has the same episodes, so the noise is the residual of a
    two-way model of cell and episode.
    """
    (cell_count, episode_count), means = cells.shape, cells.mean(axis=1)
    variance = float(means.var(ddof=1))
    if episode_count < 2:
        return math.sqrt(variance), None
    residuals = cells - means[:, None] - cells.mean(axis=0) + cells.mean()
    noise_variance = (residuals**2).sum() / ((cell_count - 1) * (episode_count - 1)) / episode_count
    return math.sqrt(variance), math.sqrt(max(variance - noise_variance, 0.0))
