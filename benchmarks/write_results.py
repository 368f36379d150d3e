"""Writes the figures of benchmarks/results into the manual.

    python benchmarks/write_results.py [--check]

A page marks a block with `<!-- results: NAME -->` and `<!-- end -->`. With `--check` nothing is
written, and the exit status is 1 if a block is out of date.
"""

import json
import re
import sys
from pathlib import Path
from statistics import mean

import numpy as np

from vil_sim.evaluation.statistics import estimate_ratio

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs/results.md")
BLOCK = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
NAME_BY_ROBOT = {"stretch": "Stretch", "locobot": "LoCoBot", "turtlebot4": "TurtleBot 4"}
NAME_BY_CATEGORY = {"directions": "Directions", "common": "Common goals", "other": "Other goals"}
SCENE_GROUPS = {
    "The two scenes for tuning": ("ipa_apartment", "sh3d_four_bedroom_house"),
    "The bow-window apartment": ("sh3d_bow_window_apartment",),
    "The mezzanine house": ("sh3d_mezzanine_house",),
    "The office": ("osrf_office",),
}
NAME_BY_CONSTRAINT = {
    "colour": "Of two sofas, it ends at the one of the named colour",
    "order": "It enters the first room, and ends in the second",
    "avoidance": "It never goes 0.4 m into the room to avoid",
}


def read_rows(suite, agents=tuple(NAME_BY_ROBOT)):
    lines = (ROOT / f"benchmarks/results/{suite}.jsonl").read_text().splitlines()
    return [row for row in map(json.loads, lines) if row["agent"] in agents]


def sum_columns(rows, *keys):
    return round(sum(row[key] for row in rows for key in keys))


def list_ideal_rows(rows):
    """The ideal agent's row for the route of each of `rows`."""
    row_by_case = {row["case"]: row for row in read_rows("outside", ["ideal"])}
    return [row_by_case[row["case"]] for row in rows]


def format_rows(table):
    """Each item of `table` is a dictionary of cells by heading."""
    header, *rows = [table[0], *(cells.values() for cells in table)]
    header, *rows = (f"| {' | '.join(map(str, cells))} |\n" for cells in (header, *rows))
    return header + "|---" * len(table[0]) + "|\n" + "".join(rows)


def format_table(suite, format_cells):
    """One row per robot. `format_cells` maps its results to a dictionary of cells by heading."""
    return format_rows(
        [
            {"Robot": name} | format_cells(read_rows(suite, [robot]))
            for robot, name in NAME_BY_ROBOT.items()
        ]
    )


def format_mean(rows, key):
    return f"{mean(row[key] for row in rows):.2f}"


def format_count(rows, predicate):
    return f"{sum(map(bool, map(predicate, rows)))} of {len(rows)}"


def format_task_cells(rows, policy_rows, prefix=""):
    """`policy_rows` hold the route policy's scores, whose keys start with `prefix`."""
    arrivals = [row for row in rows if row["ending"] == "arrived"]
    return {
        "Episodes": len(rows),
        "SR": format_mean(rows, "sr"),
        "SPL": format_mean(rows, "spl"),
        "`arrived` within 3 m": format_count(arrivals, lambda row: row["sr"]),
        "Policy alone: SR": format_mean(policy_rows, f"{prefix}sr"),
        "Policy alone: SPL": format_mean(policy_rows, f"{prefix}spl"),
    }


def format_goal_table():
    rows, homes = read_rows("goals", ["ideal"]), read_rows("homes", ["ideal"])
    groups = {"All outside scenes": rows}
    groups |= {
        name: [row for row in rows if row["category"] == category]
        for category, name in NAME_BY_CATEGORY.items()
    }
    groups |= {
        name: [row for row in rows if row["case"].split("/")[0] in scenes]
        for name, scenes in SCENE_GROUPS.items()
    }
    table = [
        {"Routes": name} | format_task_cells(group, list_ideal_rows(group))
        for name, group in groups.items()
        if group
    ]
    return format_rows(
        [*table, {"Routes": "Generated homes"} | format_task_cells(homes, homes, "policy_")]
    )


def format_constraint_table():
    trials, absent = read_rows("constraints", ["ideal"]), read_rows("absent", ["ideal"])
    count_by_name = {
        name: format_count(
            [row for row in trials if row["case"].startswith(kind)], lambda row: row["satisfied"]
        )
        for kind, name in NAME_BY_CONSTRAINT.items()
    }
    count_by_name["An absent target in an outside home ends as `not_found`"] = format_count(
        absent, lambda row: row["ending"] == "not_found"
    )
    return format_rows([{"Trial": name, "Holds": count} for name, count in count_by_name.items()])


def format_hazard_cells(rows):
    passable = [row for row in rows if row["passable"]]
    return {
        "Runs": len(rows),
        "Collisions and falls": sum_columns(rows, "collisions", "falls"),
        "Passable": len(passable),
        "Arrived": sum_columns(passable, "arrived"),
        "Bumper presses on glass": sum_columns(rows, "bumper_presses"),
    }


def format_generated_cells(rows):
    return {
        "Episodes": len(rows),
        "Completed": sum_columns(rows, "sr"),
        "Mean duration": f"{mean(row['duration_s'] for row in rows):.0f} s",
        "Collisions and falls": sum_columns(rows, "collisions", "falls"),
    }


def format_outside_cells(rows):
    ideal_rows = list_ideal_rows(rows)
    successes = (np.array([row["sr"] for row in agent_rows]) for agent_rows in (rows, ideal_rows))
    ratio = estimate_ratio(*successes, [row["case"] for row in rows])
    return {
        "Routes": len(rows),
        "Completed": sum_columns(rows, "sr"),
        "By the ideal agent": sum_columns(ideal_rows, "sr"),
        "Ratio": f"{ratio.value:.2f} ({max(ratio.low, 0):.2f} to {ratio.high:.2f})",
        "Collisions and falls": sum_columns(rows, "collisions", "falls"),
    }


def format_headline():
    hazards, outside = read_rows("hazards"), read_rows("outside")
    goals, homes = read_rows("goals", ["ideal"]), read_rows("homes", ["ideal"])
    table = [
        {"Without a robot": name, "Episodes": len(rows), "SR": format_mean(rows, "sr")}
        | {"SR of the route policy alone": policy_sr}
        for name, rows, policy_sr in (
            (
                "Five scenes that other people made",
                goals,
                format_mean(list_ideal_rows(goals), "sr"),
            ),
            ("Unseen generated homes", homes, format_mean(homes, "policy_sr")),
        )
    ]
    return format_rows(table) + (
        "\n[Simulated robots](docs/results.md#robots) with realistic sensor faults had "
        f"{sum_columns(hazards, 'collisions', 'falls')} collisions or falls in {len(hazards)} "
        f"hazard runs,\nand {sum_columns(outside, 'collisions', 'falls')} in {len(outside)} runs "
        "of the route policy in the outside scenes.\n"
    )


FORMATTER_BY_BLOCK = {
    "headline": format_headline,
    "goals": format_goal_table,
    "constraints": format_constraint_table,
    "hazards": lambda: format_table("hazards", format_hazard_cells),
    "generated": lambda: format_table("generated", format_generated_cells),
    "outside": lambda: format_table("outside", format_outside_cells),
}


def main():
    for page in PAGES:
        text = page.read_text()
        updated = BLOCK.sub(
            lambda match: match[1] + FORMATTER_BY_BLOCK[match[2]]() + "\n" + match[3], text
        )
        if "--check" not in sys.argv:
            page.write_text(updated)
        elif updated != text:
            sys.exit(f"{page.name} is out of date. Run python benchmarks/write_results.py.")


if __name__ == "__main__":
    main()
