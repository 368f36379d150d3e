"""The manual's examples run, its tables match the code, and its links resolve."""

import math
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
import yaml
from pydantic import BaseModel

from vil_nav.robots.profile import Profile
from vil_nav.robots.registry import load_profile
from vil_nav.ros.node_parameters import LAUNCH_ONLY, NodeParameters
from vil_nav.status import NavigationState, StatusReason
from vil_sim.hazards import HAZARDS
from vil_train.recipe import Recipe

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("models/*.md"), *DOCS.rglob("*.md")])
CODE_BLOCK = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)
FRIDGE_XY = (1.8, 2.5)
SUCCESS_RADIUS_M = 3.0


def read_code_blocks(page_name, language):
    blocks = CODE_BLOCK.findall((DOCS / page_name).read_text())
    return [code for block_language, code in blocks if block_language == language]


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def read_table_rows(page_name, heading=None):
    """Map each `name` in a first column to the row's other cells, under `heading` if given."""
    text = read_prose(DOCS / page_name)
    if heading:
        text = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = {}
    for line in re.findall(r"^\|( `.*)\|$", text, re.MULTILINE):
        first_cell, *cells = (cell.strip() for cell in line.split("|"))
        rows |= dict.fromkeys(re.findall(r"`([^`]+)`", first_cell), cells)
    return rows


def list_model_types(annotation):
    """The pydantic models in a type annotation, including those in unions and lists."""
    if arguments := get_args(annotation):
        return [model for argument in arguments for model in list_model_types(argument)]
    return [annotation] if isinstance(annotation, type(BaseModel)) else []


def collect_fields(model, prefix=""):
    """Map the dotted key of each field of `model`, and of its sections, to that field."""
    fields = {}
    for name, field in model.model_fields.items():
        fields[prefix + name] = field
        for section in list_model_types(field.annotation):
            fields |= collect_fields(section, f"{prefix}{name}.")
    return fields


def list_anchors(page):
    """The fragment identifiers that GitHub generates for the headings of `page`."""
    headings = re.findall(r"^#+ (.*)$", read_prose(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_relative_links(page):
    """Each link of `page` that has no URL scheme, as (target path, anchor)."""
    links = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", read_prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


def test_python_example_reaches_its_goal():
    (example,) = read_code_blocks("python.md", "python")
    variables = {}
    exec(example, variables)
    assert variables["decision"].reason.name == "STOP_CHOSEN"
    assert math.dist(variables["pose"].xy, FRIDGE_XY) < SUCCESS_RADIUS_M


def test_example_profiles_load(tmp_path):
    examples = read_code_blocks("adding-a-robot.md", "yaml")
    assert examples
    for example in examples:
        (tmp_path / "my_robot.yaml").write_text(example)
        load_profile(str(tmp_path / "my_robot.yaml"))


def test_every_profile_key_has_a_row_with_its_type_unit_and_default():
    rows = {key: row for key, row in read_table_rows("profiles.md").items() if len(row) == 4}
    fields = collect_fields(Profile)
    # load_profile resolves `extends` before validation, so it is not a field.
    assert rows.keys() == {*fields, "extends"}
    for key, field in fields.items():
        type_name, unit, default_text, _ = rows[key]
        assert type_name, key
        assert unit or not key.endswith(("_m", "_s", "_s2", "_deg", "_px", "_hz")), key
        if field.is_required():
            assert default_text == "required", key
            continue
        documented = yaml.safe_load(default_text.strip("`"))
        expected = field.get_default(call_default_factory=True)
        if isinstance(expected, BaseModel):
            expected = expected.model_dump(exclude_defaults=True)
        assert documented == (list(expected) if isinstance(expected, tuple) else expected), key


def test_every_recipe_key_is_documented():
    stage_types = list_model_types(Recipe.model_fields["stages"].annotation)
    keys = {
        field.alias or name
        for model in (Recipe, *stage_types)
        for name, field in model.model_fields.items()
    }
    assert keys - read_table_rows("recipes.md").keys() == set()


def test_every_state_is_documented_and_every_status_reason_has_a_remedy():
    rows = read_table_rows("troubleshooting.md")
    assert {state.value for state in NavigationState} - rows.keys() == set()
    with_remedy = {name for name, cells in rows.items() if len(cells) == 2 and all(cells)}
    assert {reason.value for reason in StatusReason if reason.value} - with_remedy == set()


def test_every_launch_argument_is_documented():
    rows = read_table_rows("ros.md", "Launch arguments")
    assert rows.keys() == {*NodeParameters.model_fields, *LAUNCH_ONLY}


def test_every_hazard_is_documented():
    assert HAZARDS.keys() - read_table_rows("simulator.md", "Hazards").keys() == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_and_anchors_resolve(page):
    broken_links = [
        f"{target}#{anchor}"
        for target, anchor in list_relative_links(page)
        if not target.exists() or (anchor and anchor not in list_anchors(target))
    ]
    assert broken_links == []


def test_readme_links_to_every_page():
    linked_pages = {target for target, _ in list_relative_links(ROOT / "README.md")}
    assert {page.resolve() for page in DOCS.rglob("*.md")} - linked_pages == set()


def test_result_tables_match_the_result_files():
    command = [sys.executable, ROOT / "benchmarks/write_results.py", "--check"]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (process.returncode, process.stderr) == (0, "")
