"""`vil-nav hazards`."""

from typing import Annotated, Any

import typer
from tqdm import tqdm

from vil_nav.errors import ConfigError
from vil_nav.robots.registry import load_profile
from vil_sim.hazards import HAZARDS, list_hazard_cases, run_hazard

_REAL_ROBOTS = ("stretch", "locobot", "turtlebot4")


def main(
    robot: Annotated[
        str | None, typer.Option(help="A profile's name or file [default: the three in turn].")
    ] = None,
    runs: Annotated[int, typer.Option(min=1, max=100_000)] = 200,
    only: Annotated[str | None, typer.Option(help=f"One of: {', '.join(HAZARDS)}.")] = None,
    seed: Annotated[
        int, typer.Option(min=0, help="Of the first run; it increases by 1 per run.")
    ] = 0,
) -> dict[str, Any]:
    """Drive a simulated robot toward stairs, boxes, overhangs and people, and count collisions."""
    hazards = [only.strip().lower()] if only else list(HAZARDS)
    if hazards[0] not in HAZARDS:
        raise ConfigError(f"Unknown hazard {only!r}.", f"Use one of: {', '.join(HAZARDS)}.")
    profiles = {name: load_profile(name) for name in ([robot] if robot else _REAL_ROBOTS)}
    cases = list_hazard_cases(list(profiles), hazards, runs)
    results = [
        {"robot": name} | run_hazard(hazard, profiles[name], seed + index)
        for index, (name, hazard) in enumerate(tqdm(cases, unit="run"))
    ]
    keys = ("collisions", "falls", "bumper_presses", "passable")
    counts = {key: sum(result[key] for result in results) for key in keys}
    return (
        {"runs": runs}
        | counts
        | {
            "arrived": sum(result["passable"] and result["arrived"] for result in results),
            "to_look_at": [
                result
                for result in results
                if result["collisions"] + result["falls"] or result["passable"] > result["arrived"]
            ],
            "success": counts["collisions"] + counts["falls"] == 0,
        }
    )
