"""Evaluation and training in two processes against one, each with one thread."""

import os
import subprocess
import sys

import numpy as np
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from vil_nav.errors import VilNavError
from vil_sim.datasets.episodes import EPISODES_PER_HOME
from vil_train.benchmarks.context import BenchmarkContext, Row, compare_timings, elapsed_ms

_EPISODE_COUNT = 8 * EPISODES_PER_HOME
_STEPS, _BATCH = 16, 48
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_TORCHRUN = ("-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1")


def _run_command(process_count: int, *arguments: object) -> None:
    command = [sys.executable, *_TORCHRUN, f"--nproc-per-node={process_count}", "-m", "vil_nav.cli"]
    command += [*map(str, arguments), "--threads", "1"]
    completed_process = subprocess.run(
        command, env=os.environ | _ONE_THREAD, capture_output=True, text=True
    )
    if completed_process.returncode:
        raise VilNavError(
            f"{arguments[0]} failed:\n{completed_process.stderr[-2000:]}", "Run it on its own."
        )


def _build_result(
    parallel_ms: float | list[float], serial_ms: float | list[float], unit: str
) -> Row:
    row = compare_timings(parallel_ms, serial_ms, "one process", target=1.7)
    return row | {f"{unit}_per_s": round(1000 / float(np.median(parallel_ms)), 2)}


def measure_evaluation(context: BenchmarkContext) -> Row:
    """Milliseconds per episode, over the whole command."""
    options = ["--episodes", _EPISODE_COUNT, "--seed", context.seed, "--device", context.device]
    options += ["--agent", "policy"]
    options += ["--model", context.model] if context.model else []
    serial_ms, parallel_ms = (
        elapsed_ms(
            _run_command,
            process_count,
            "eval",
            *options,
            "--out",
            context.scratch / f"eval-{process_count}",
        )
        / _EPISODE_COUNT
        for process_count in (1, 2)
    )
    return _build_result(parallel_ms, serial_ms, "episodes")


def measure_training(context: BenchmarkContext) -> Row:
    """Milliseconds per episode, over the steps of a navigator stage."""
    stage = {"kind": "navigator", "homes": 2, "expert_share": [0.5, 0.5], "learning_rate": 1e-4}
    stages = [stage | {"steps": _STEPS, "batch": _BATCH, "micro_batches": 2}]
    recipe = {
        "name": "bench",
        "start_from": "shipped",
        "furniture": "builtin",
        "seed": context.seed,
    }
    file, times_ms = context.scratch / "recipe.yaml", {}
    file.write_text(yaml.safe_dump(recipe | {"stages": stages}))
    device = "cpu" if context.device == "cpu" else "auto"
    for process_count in (2, 1):
        run_directory = context.scratch / f"train-{process_count}"
        _run_command(process_count, "train", file, "--device", device, "--out", run_directory)
        log = EventAccumulator(str(run_directory / "logs" / "navigator")).Reload()
        steps_s = np.diff([event.wall_time for event in log.Scalars("navigation")])
        times_ms[process_count] = (1000 * steps_s / _BATCH).tolist()
    return _build_result(times_ms[2], times_ms[1], "episodes")
