"""`vil-nav export`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.export.bundle import export_bundle

OutputDirectoryOption = Annotated[Path, typer.Option(help="The new directory for the bundle.")]


def main(
    checkpoints: Annotated[
        list[str],
        typer.Argument(
            help="A run directory, a checkpoint, or `shipped`. Several make an ensemble."
        ),
    ],
    out: OutputDirectoryOption,
) -> dict[str, Any]:
    """Write a checkpoint's student as an ONNX bundle, and check it against torch."""
    return write_bundle(list(map(Checkpoint.from_file, checkpoints)), out)


def write_bundle(checkpoints: list[Checkpoint], output_directory: Path) -> dict[str, Any]:
    report = export_bundle(checkpoints, output_directory)
    size_mb = sum(path.stat().st_size for path in output_directory.iterdir()) / 1e6
    return {"bundle": output_directory, "size_mb": round(size_mb, 1)} | asdict(report)
