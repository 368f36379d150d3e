"""Train, export and score rows of docs/ablation.md, and compare them on one page.

Run it again to resume. Finished training and finished episodes are not repeated.
"""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

PAPER_OPTIONS = ("--levelling", "off")
RECIPES = ("base", "ground", "varied", "contrastive", "distillation", "vil")
# Each row's recipe, and how its views reach the policy.
ROWS = {
    **{name: (name, PAPER_OPTIONS) for name in RECIPES},
    "base-levelled": ("base", ("--levelling", "full")),
    "vil-levelled": ("vil", ("--levelling", "full", "--check-waypoints")),
    "bevbert-base": ("bevbert-base", PAPER_OPTIONS),
    "bevbert-vil": ("bevbert-vil", PAPER_OPTIONS),
}
HOME_OPTIONS = ("--furniture", "mixed", "--seed", "21")


def run_command(*arguments):
    subprocess.run([sys.executable, "-m", "vil_nav.cli", *map(str, arguments)], check=True)


def main(
    rows: Annotated[list[str] | None, typer.Argument(help="[default: all]")] = None,
    viewpoint: Annotated[list[str], typer.Option()] = ["standard", "varied"],  # noqa: B006
    episodes: int = 300,
    out: Path = Path("runs"),
):
    if unknown := set(rows or ()) - set(ROWS):
        raise typer.BadParameter(f"{unknown.pop()!r} is none of {', '.join(ROWS)}.")
    result_directories = []
    for row in rows or ROWS:
        recipe, options = ROWS[row]
        run_directory = out / f"ablation-{recipe}"
        run_command("train", run_directory.name, "--out", run_directory, "--threads", 1)
        if not (run_directory / "bundle").exists():
            run_command("export", run_directory, "--out", run_directory / "bundle")
        for viewpoint_protocol in viewpoint:
            result_directories.append(out / "ablation" / row / viewpoint_protocol)
            model_options = (
                "--model",
                run_directory / "bundle",
                "--viewpoint",
                viewpoint_protocol,
                "--episodes",
                episodes,
            )
            run_command(
                "eval",
                "--agent=policy",
                *model_options,
                *HOME_OPTIONS,
                *options,
                "--out",
                result_directories[-1],
            )
    run_command("report", *result_directories, "--out", out / "ablation.html")


if __name__ == "__main__":
    typer.run(main)
