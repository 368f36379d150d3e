"""`vil-nav bench`."""

import os
import platform
import sys
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import torch
import typer
from tqdm import tqdm

from vil_nav.errors import ConfigError
from vil_nav.extras import missing_extra_as_error
from vil_nav.inference.manifest import read_manifest
from vil_sim.worlds.world import HabitatPythonOption
from vil_train.benchmarks.context import BenchmarkContext, Row

# Each is imported on use, since two need ROS.
BENCHMARKS = {
    "decision-full": "decisions:measure_full_decision",
    "decision-compact": "decisions:measure_compact_decision",
    "reaction": "node:measure_reaction",
    "levelling": "perception:measure_reprojection",
    "safety": "perception:measure_safety_path",
    "render": "rendering:measure_rendering",
    "eval": "scaling:measure_evaluation",
    "train": "scaling:measure_training",
    "startup": "node:measure_startup",
}


def main(
    only: Annotated[str | None, typer.Option(help=f"One of: {', '.join(BENCHMARKS)}.")] = None,
    model: Annotated[Path | None, typer.Option(help="A bundle [default: the shipped one].")] = None,
    full_model: Annotated[
        Path | None, typer.Option(help="An imported bundle [default: one with random weights].")
    ] = None,
    device: Annotated[str, typer.Option(help="For the models. The baseline uses the CPU.")] = "cpu",
    threads: Annotated[int, typer.Option(min=1, help="For both the model and the baseline.")] = 2,
    seed: Annotated[int, typer.Option(min=0, help="Selects the homes that are timed.")] = 0,
    furniture: Annotated[str, typer.Option(help="builtin or catalogue.")] = "builtin",
    habitat_python: HabitatPythonOption = "",
) -> dict[str, Any]:
    """Time each component and its baseline, interleaved, on the same input."""
    names = list(BENCHMARKS) if only is None else [only.strip().lower()]
    if names[0] not in BENCHMARKS:
        raise ConfigError(f"Unknown benchmark {only!r}.", f"Use one of: {', '.join(BENCHMARKS)}.")
    if full_model:
        read_manifest(full_model)
    torch.set_num_threads(threads)
    with TemporaryDirectory() as temporary_directory:
        options = (device.strip().lower(), threads, seed, furniture.lower(), habitat_python)
        context = BenchmarkContext(model, full_model, *options, Path(temporary_directory))
        description = context.compact.description
        rows = []
        for name in tqdm(names, unit="row"):
            rows.append({"name": name} | _run_benchmark(name, context, only is None))
            tqdm.write(str(rows[-1]), sys.stderr)  # The full run takes minutes.
    machine = {"processor": platform.machine(), "cores": os.cpu_count(), "threads": threads}
    return {"results": rows, "model": description, "machine": machine}


def _run_benchmark(name: str, context: BenchmarkContext, allow_skip: bool) -> Row:
    try:
        with missing_extra_as_error():
            run_benchmark = resolve_name(f"vil_train.benchmarks.{BENCHMARKS[name]}")
    except ConfigError as error:
        if not allow_skip:
            raise
        return {"speedup": None, "skipped": str(error)}
    return dict(run_benchmark(context))
