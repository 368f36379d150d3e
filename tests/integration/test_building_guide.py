"""docs/building.md, run as it is written, with less training."""

import math
import re
import shlex
from pathlib import Path

import pytest

from support.in_process import run_in_process
from vil_nav.errors import ConfigError
from vil_sim.datasets.vln_ce import load_dataset

GUIDE = (Path(__file__).parents[2] / "docs/building.md").read_text()


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("building")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        exec(find_code_blocks("python")[0], {})
    for name, text in zip(("train.yaml", "test.yaml"), find_code_blocks("yaml"), strict=True):
        (directory / name).write_text(text)
    return directory


def test_guide_commands_produce_a_model_and_a_report(directory, monkeypatch):
    monkeypatch.chdir(directory)
    results = {}
    for line in "".join(find_code_blocks("bash")).splitlines():
        _, name, *options = shlex.split(line)
        size_options = (
            ["--steps", "2", "--batch", "2", "--max-decisions", "3"] if name == "train" else []
        )
        results[name] = result = run_in_process(name, *options, *size_options)
        assert "error" not in result and result.get("success") is not False, result
    assert results["plan"]["route_lengths_m"] == pytest.approx([7, 7], abs=0.6)
    assert results["eval"]["run"]["model"].startswith("my_model") and results["eval"]["sr"] == 1
    assert results["report"]["comparisons"][0]["reference"] == "shipped"


def test_heading_with_a_leading_zero_is_decimal(directory):
    (directory / "zero.yaml").write_text(find_code_blocks("yaml")[1].replace("90", "045"))
    assert load_dataset(directory / "zero.yaml").episodes[0].start.yaw == pytest.approx(math.pi / 4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[1.8, 2.5]", "[6.6, 0.3]", r"route 1: a robot cannot stand at \[6.6, 0.3\].*nearest"),
        ("heading_deg", "heading", "Did you mean heading_deg"),
        ("home.glb", "flat.glb", "no GLB file"),
        ("[1.8, 2.5]", "[1,8, 2,5]", "route 1: goal"),
    ],
)
def test_invalid_route_raises_config_error(directory, old, new, message):
    (directory / "bad.yaml").write_text(find_code_blocks("yaml")[1].replace(old, new))
    with pytest.raises(ConfigError, match=message):
        load_dataset(directory / "bad.yaml")
