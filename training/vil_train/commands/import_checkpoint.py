"""`vil-nav import`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vil_nav.atomic_write import check_unused
from vil_train.checkpoints.etpnav_importer import PUBLISHED_TERMS, import_checkpoint
from vil_train.commands.export import OutputDirectoryOption, write_bundle


def main(
    checkpoint: Annotated[Path, typer.Argument(help="A published ETPNav, BEVBert or VIL policy.")],
    out: OutputDirectoryOption,
    predictor: Annotated[
        Path | None, typer.Option(help="The waypoint predictor; a VIL policy holds its own.")
    ] = None,
) -> dict[str, Any]:
    """Convert published weights to a bundle. No code from the files is run."""
    check_unused(out)
    imported = import_checkpoint(checkpoint, predictor)
    (record,) = imported.history
    result = {key: record[key] for key in ("planner", "task", "vil")}
    result["waypoints_from"] = checkpoint if record["vil"] else predictor
    return result | write_bundle([imported], out) | {"terms": PUBLISHED_TERMS}
