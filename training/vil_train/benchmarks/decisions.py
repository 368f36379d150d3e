"""The time of a decision, and the peak memory of a process that only makes decisions."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from vil_train.benchmarks.context import BenchmarkContext, Row, compare_timings

BASELINE = "a full-size decision in eager fp32 PyTorch"


def measure_compact_decision(context: BenchmarkContext) -> Row:
    return _measure_decisions(context, context.model, target=8, limit_mb=400)


def measure_full_decision(context: BenchmarkContext) -> Row:
    return _measure_decisions(context, context.full_bundle, target=3, limit_mb=700)


def _measure_decisions(
    context: BenchmarkContext, bundle: Path | None, target: float, limit_mb: float
) -> Row:
    policy = context.load_bundle(bundle)
    # The first pair warms up.
    _, *pairs = zip(
        context.iter_decision_times_ms(policy),
        context.iter_decision_times_ms(context.baseline),
        strict=True,
    )
    measured_ms, baseline_ms = np.transpose(pairs)
    row = compare_timings(measured_ms, baseline_ms, BASELINE, target)
    peak_mb = _measure_peak_memory_mb(context, bundle)
    row["met"] &= peak_mb < limit_mb
    return row | {"peak_mb": peak_mb, "limit_mb": limit_mb, "model": policy.description}


def _measure_peak_memory_mb(context: BenchmarkContext, bundle: Path | None) -> int:
    file, sample = context.scratch / "panorama.npz", context.samples[0]
    np.savez(file, rgb=sample.panorama.rgb, depth=sample.panorama.depth)
    arguments = (bundle or "", context.device, context.threads, file, sample.task.instruction)
    command = [sys.executable, "-m", "vil_train.benchmarks.memory", *map(str, arguments)]
    return int(subprocess.check_output(command))
