"""`vil-nav report`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from vil_nav.atomic_write import write_atomically
from vil_nav.errors import ConfigError
from vil_sim.report.comparison import compare_runs
from vil_sim.report.page import render_page
from vil_sim.report.runs import load_runs


def main(
    results: Annotated[list[Path], typer.Argument(help="Directories from `vil-nav eval --out`.")],
    out: Annotated[Path, typer.Option(help="The page, an HTML file.")] = Path("report.html"),
    episodes: Annotated[
        int, typer.Option(min=0, help="Maximum episodes of each run to browse, worst first.")
    ] = 1000,
) -> dict[str, Any]:
    """Write one self-contained page that compares runs and shows their episodes."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(
            f"--out is {out}, which is not an HTML file.", "Give --out an .html file."
        )
    runs = load_runs(results, episodes)
    comparisons = compare_runs(runs)
    write_atomically(out, render_page(runs, comparisons).encode())
    return {"report": out, "runs": len(runs), "comparisons": list(map(asdict, comparisons))}
