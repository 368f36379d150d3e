"""How the instruction parser treats people's commands: `python benchmarks/commands.py DATA`.

DATA holds commands/clinc.json, commands/huric.jsonl and r2r/R2R_val_*.json. The development part
of a set is its texts with even indices, or R2R's val_seen. The rest is held out.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

from vil_nav.errors import InstructionError
from vil_nav.language.parser import InstructionParser
from vil_nav.language.task_plan import StepKind

NAVIGATION_FRAMES = {"Motion", "Locating", "Arriving", "Change_direction"}
MANIPULATION_FRAMES = {
    "Attaching",
    "Bringing",
    "Change_operational_state",
    "Closure",
    "Giving",
    "Manipulation",
    "Placing",
    "Releasing",
    "Taking",
}


@dataclass(frozen=True)
class CommandSet:
    name: str
    expects_motion: bool
    development: list[str]
    held_out: list[str]


def load_command_sets(directory: Path) -> list[CommandSet]:
    clinc = json.loads((directory / "commands/clinc.json").read_bytes())
    requests = [text for text, _ in clinc["val"] + clinc["oos_val"]]
    lines = (directory / "commands/huric.jsonl").read_text("utf-8").splitlines()
    manipulation: tuple[list[str], list[str]] = ([], [])
    navigation: tuple[list[str], list[str]] = ([], [])
    for index, command in enumerate(map(json.loads, lines)):
        frames = set(command["frames"]) - {"Being_located"}
        if frames & MANIPULATION_FRAMES:
            manipulation[index % 2].append(command["text"])
        elif frames and frames <= NAVIGATION_FRAMES:
            navigation[index % 2].append(command["text"])
    routes = [
        [
            text
            for route in json.loads((directory / f"r2r/R2R_{split}.json").read_bytes())
            for text in route["instructions"]
        ]
        for split in ("val_seen", "val_unseen")
    ]
    return [
        CommandSet("CLINC validation", False, requests[::2], requests[1::2]),
        CommandSet("HuRIC manipulation", False, *manipulation),
        CommandSet("HuRIC motion and locating", True, *navigation),
        CommandSet("R2R validation", True, *routes),
    ]


def causes_motion(parser: InstructionParser, text: str) -> bool:
    try:
        steps = parser.parse_text(text).steps
    except InstructionError:
        return False
    return any(step.kind not in (StepKind.STOP, StepKind.SAVE_LOCATION) for step in steps)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data_directory", type=Path)
    arguments.add_argument("--model", type=Path, help="A directory that holds language/.")
    options = arguments.parse_args()
    parser = InstructionParser(options.model)
    print("| Texts | Expected | Development | Held out | All |\n|---|---|---|---|---|")
    for commands in load_command_sets(options.data_directory):
        development, held_out = (
            [causes_motion(parser, text) == commands.expects_motion for text in texts]
            for texts in (commands.development, commands.held_out)
        )
        cells = " | ".join(
            f"{sum(results) / len(results):.1%} of {len(results):,}"
            for results in (development, held_out, development + held_out)
        )
        expected = "Accepted" if commands.expects_motion else "No motion"
        print(f"| {commands.name} | {expected} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
