"""Aggregation of a run's episode records."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from vil_nav.geometry import Array
from vil_nav.status import StatusReason
from vil_sim.evaluation import statistics
from vil_sim.evaluation.metrics import average_scores
from vil_sim.evaluation.results import Record
from vil_sim.evaluation.statistics import Estimate

RATE_METRICS, MEAN_METRICS = ("sr", "sr_1m"), ("spl", "ndtw")
# Fewer scenes give no usable estimate of the between-scene variance.
_MIN_SCENE_COUNT = 10
_LENGTH_EDGES_M = (0, 8, 11, 14, np.inf)


def get_column(results: Sequence[Record], key: str) -> Array:
    return np.array([result["scores"][key] for result in results], float)


def list_groups(results: Sequence[Record]) -> list[str]:
    """Return each result's cluster: its scene, or its episode id if there are too few scenes."""
    scenes = [result.get("scene") or result["id"] for result in results]
    return scenes if len(set(scenes)) >= _MIN_SCENE_COUNT else [result["id"] for result in results]


def estimate_metrics(results: Sequence[Record]) -> dict[str, Estimate]:
    groups = list_groups(results)
    estimates = {
        key: statistics.estimate_rate(get_column(results, key), groups) for key in RATE_METRICS
    }
    return estimates | {
        key: statistics.estimate_mean_fraction(get_column(results, key), groups)
        for key in MEAN_METRICS
    }


def summarise_results(results: Sequence[Record]) -> Record:
    """Episodes with an absent target count only in the keys of `_summarise_absent_targets`."""
    absent = [result for result in results if result.get("target_absent")]
    results = [result for result in results if not result.get("target_absent")]
    summary: Record = {"episodes": len(results)}
    if scored := [result for result in results if result["scores"]]:
        summary |= _average_results(scored)
        arrivals = [result for result in scored if result["ending"] == StatusReason.ARRIVED]
        summary["arrival_precision"] = _average_results(arrivals)["sr"] if arrivals else None
        summary["intervals"] = {
            key: [
                None if bound is None else round(bound, 4)
                for bound in (estimate.low, estimate.high)
            ]
            for key, estimate in estimate_metrics(scored).items()
        }
        if goal_only := [result for result in scored if result["goal_only"]]:
            summary["goal_only"] = _average_results(goal_only)
        summary["by_path_length"] = _summarise_by_path_length(scored)
        failure_counts = Counter(failure for result in scored if (failure := result.get("failure")))
        summary["failures"] = dict(failure_counts.most_common())
        if scored[0].get("cell"):
            summary["grid"] = _summarise_grid(scored)
    summary["endings"] = _count_endings(results)
    summary["instructions_cut"] = sum(result["instruction_cut"] for result in results)
    return summary | (_summarise_absent_targets(absent) if absent else {})


def _count_endings(results: Sequence[Record]) -> dict[str, int]:
    return dict(Counter(result["ending"] for result in results))


def _summarise_absent_targets(results: Sequence[Record]) -> Record:
    endings = _count_endings(results)
    return {
        "absent_episodes": len(results),
        "not_found_recall": round(endings.get(StatusReason.NOT_FOUND.value, 0) / len(results), 4),
        "absent_endings": endings,
    }


def _average_results(results: Sequence[Record]) -> Record:
    return average_scores([result["scores"] for result in results])


def _summarise_by_path_length(results: Sequence[Record]) -> Record:
    """Bin `results` by `reference_m`, which results of release 0.1 lack."""
    with_length, bins = [result for result in results if result.get("reference_m") is not None], {}
    for low_m, high_m in pairwise(_LENGTH_EDGES_M):
        if bin_results := [
            result for result in with_length if low_m <= result["reference_m"] < high_m
        ]:
            name = f"{low_m} to {high_m} m" if np.isfinite(high_m) else f"over {low_m} m"
            scores = _average_results(bin_results)
            bins[name] = {key: scores[key] for key in ("episodes", *RATE_METRICS, *MEAN_METRICS)}
    return bins


def _summarise_grid(results: Sequence[Record]) -> Record:
    ordered = sorted(results, key=lambda result: (result["cell"], result["id"]))
    heights_m, tilts_deg = (sorted({result["cell"][axis] for result in ordered}) for axis in (0, 1))
    cells = get_column(ordered, "sr").reshape(len(heights_m), len(tilts_deg), -1)
    deviation, without_noise = statistics.estimate_spread(cells.reshape(-1, cells.shape[-1]))
    return {
        "episodes_per_cell": cells.shape[-1],
        "heights_m": heights_m,
        "tilts_deg": tilts_deg,
        "sr": cells.mean(axis=-1).round(4).tolist(),
        "sr_deviation": round(deviation, 4),
        "sr_deviation_without_noise": without_noise and round(without_noise, 4),
    }
