"""Paired comparisons of runs on their common episodes."""

from collections.abc import Sequence
from dataclasses import dataclass

from vil_sim.evaluation import statistics
from vil_sim.evaluation.results import Record
from vil_sim.evaluation.statistics import Estimate
from vil_sim.evaluation.summary import MEAN_METRICS, RATE_METRICS, get_column, list_groups
from vil_sim.report.runs import EvaluationRun

_CAMERA_KEYS = ("viewpoint", "robot")
_POLICY_KEYS = ("model", "agent", "ablation", "levelling", "check_waypoints")


@dataclass(frozen=True)
class Comparison:
    """`differences` are `run` minus `reference`. `subset` is `all` or `goal_only`."""

    run: str
    reference: str
    subset: str
    episodes: int
    differences: dict[str, Estimate]
    sr_kept: Estimate | None
    ndtw_t: float | None
    ndtw_p: float | None


def compare_runs(runs: Sequence[EvaluationRun]) -> list[Comparison]:
    """Compare each of `runs` with earlier runs that share episodes with it.

    Its references are the first with the same camera, the first with the same policy, and the first
    with the same camera and model. If none matches, the reference is the first.
    """
    scored, comparisons = {run: _index_scored_episodes(run) for run in runs}, []
    for index, run in enumerate(runs):
        earlier = [
            other
            for other in runs[:index]
            if _get_dataset_hash(other) == _get_dataset_hash(run)
            and not scored[run].keys().isdisjoint(scored[other])
        ]
        matching_runs = [
            [
                other
                for other in earlier
                if all(other.conditions[k] == run.conditions[k] for k in keys)
            ]
            for keys in (_CAMERA_KEYS, _POLICY_KEYS, (*_CAMERA_KEYS, "model"))
        ]
        for reference in (
            list(dict.fromkeys(matches[0] for matches in matching_runs if matches)) or earlier[:1]
        ):
            reference_results = scored[reference]
            pairs = [
                (result, reference_results[key])
                for key, result in scored[run].items()
                if key in reference_results
            ]
            subsets = {"all": pairs, "goal_only": [pair for pair in pairs if pair[0]["goal_only"]]}
            comparisons += [
                _compare_pairs(run, reference, subset, subset_pairs)
                for subset, subset_pairs in subsets.items()
                if subset_pairs
            ]
    return comparisons


def _get_dataset_hash(run: EvaluationRun) -> object:
    """Episode ids repeat between datasets. Generated homes have unique ids, and no hash."""
    return run.conditions["data"].get("sha256")


def _index_scored_episodes(run: EvaluationRun) -> dict[object, Record]:
    return {
        (episode["id"], episode["cell"]): episode for episode in run.episodes if episode["scores"]
    }


def _compare_pairs(
    run: EvaluationRun, reference: EvaluationRun, subset: str, pairs: list[tuple[Record, Record]]
) -> Comparison:
    run_results, reference_results = zip(*pairs, strict=True)
    groups = list_groups(run_results)
    differences = {
        key: statistics.estimate_mean(
            get_column(run_results, key) - get_column(reference_results, key), groups
        )
        for key in (*RATE_METRICS, *MEAN_METRICS)
    }
    sr_ratio = statistics.estimate_ratio(
        get_column(run_results, "sr"), get_column(reference_results, "sr"), groups
    )
    ndtw_differences = get_column(run_results, "ndtw") - get_column(reference_results, "ndtw")
    ids = [episode["id"] for episode in run_results]
    t, p = statistics.run_paired_t_test(ndtw_differences, ids) or (None, None)
    return Comparison(run.name, reference.name, subset, len(pairs), differences, sr_ratio, t, p)
