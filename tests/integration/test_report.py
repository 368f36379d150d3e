import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from vil_nav.errors import ConfigError
from vil_sim.commands.evaluate import main as evaluate
from vil_sim.commands.report import main as report

HTML_INJECTION = "</script><img src=x onerror=\"document.title='ran'\"> & {{ 7 * 7 }} <!-- sofa"
RELEASE_0_1_RESULTS = Path(__file__).parents[1] / "support/results-0.1.json"


@pytest.fixture(scope="module")
def grid_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "grid"
    options = {"agent": "policy", "split": "tune", "episodes": 1, "threads": 1}
    return out, evaluate(viewpoint="grid", grid_side=2, out=out, **options)


def write_modified_run(source, directory, modify):
    content = json.loads((source / "results.json").read_text())
    modify(content)
    directory.mkdir()
    (directory / "results.json").write_text(json.dumps(content))
    return directory


def mark_all_successful(content):
    for episode in content["episodes"]:
        episode["scores"] |= {"sr": 1, "ndtw": 0.9}


def inject_failure(content):
    mark_all_successful(content)
    content["run"]["model"] = HTML_INJECTION
    episode = content["episodes"][2]
    episode |= {"instruction": HTML_INJECTION, "failure": "wrong_turn"}
    sighting = {"phrase": HTML_INJECTION, "confidence": 0.5, "position": [1, 2]}
    event = {"step_index": 0, "kind": "inspect", "reason": HTML_INJECTION, "sighting": sighting}
    episode["plan"] = {"steps": [HTML_INJECTION], "avoid": []}
    episode["events"] = [event | {"at": [0, 0], "target": [1, 1]}]
    episode["outcome"] = {"message": HTML_INJECTION, "sighting": sighting}
    episode["scores"] |= {"sr": 0, "spl": 0, "ndtw": 0}


def test_a_grid_has_the_same_episodes_in_every_cell(grid_run):
    directory, summary = grid_run
    episodes = json.loads((directory / "results.json").read_text())["episodes"]
    cameras = [(e["camera"]["height_m"], e["camera"]["tilt_deg"]) for e in episodes]
    assert cameras == [(0.75, -30), (0.75, 30), (1.75, -30), (1.75, 30)]
    assert len({episode["id"] for episode in episodes}) == 1
    assert [sr for row in summary["grid"]["sr"] for sr in row] == [
        e["scores"]["sr"] for e in episodes
    ]
    assert all(len(e["steps"]) == e["scores"]["decisions"] for e in episodes)


def test_runs_are_compared_on_common_episodes(grid_run, tmp_path):
    worse = write_modified_run(grid_run[0], tmp_path / "worse", inject_failure)
    result = report(
        [
            write_modified_run(grid_run[0], tmp_path / "good", mark_all_successful),
            worse,
            RELEASE_0_1_RESULTS,
        ],
        tmp_path / "r.html",
    )
    (comparison,) = result["comparisons"]
    assert (comparison["run"], comparison["reference"], comparison["episodes"]) == (
        "worse",
        "good",
        4,
    )
    assert comparison["sr_kept"]["value"] == 0.75
    assert comparison["differences"]["ndtw"]["value"] == pytest.approx(-0.225)
    assert comparison["ndtw_t"] is None  # Four cells, but one episode.
    page = (tmp_path / "r.html").read_text()
    assert (
        "<img" not in page
        and page.count("</script>") == 2
        and "http" not in page.replace("http-equiv", "")
    )
    for episode in json.loads(RELEASE_0_1_RESULTS.read_text())["episodes"]:
        assert episode["id"] in page


def test_ablation_is_compared_with_the_same_model(grid_run, tmp_path):
    changes = {"base": {}, "vil": {"model": "b"}, "blind": {"model": "b", "ablation": "no-vision"}}
    runs = [
        write_modified_run(
            grid_run[0],
            tmp_path / name,
            lambda content, modify=modify: content["run"].update(modify),
        )
        for name, modify in changes.items()
    ]
    pairs = {(c["run"], c["reference"]) for c in report(runs, tmp_path / "r.html")["comparisons"]}
    assert pairs == {("vil", "base"), ("blind", "base"), ("blind", "vil")}


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_browser_lists_failures_first_and_escapes_instructions(grid_run, tmp_path):
    report(
        [write_modified_run(grid_run[0], tmp_path / "worse", inject_failure)], tmp_path / "r.html"
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command_line = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/p",
    ]
    page = subprocess.check_output(
        [*command_line, (tmp_path / "r.html").as_uri()], text=True, timeout=120
    )
    assert "<title>vil_nav evaluation</title>" in page and "<img" not in page
    assert (
        html.unescape(re.search('id="instruction">(.*?)</blockquote>', page)[1]) == HTML_INJECTION
    )
    assert re.search(r'<path class="floor" d="M-?\d', page) and '<text class="option"' in page
    assert page.count('class="cell"') == 4
    text = html.unescape(page)
    assert f"<li>inspect: {HTML_INJECTION}</li>" in text and f"Plan: {HTML_INJECTION}." in text
    assert f'id="message">{HTML_INJECTION}</p>' in text
    assert page.count('<text class="sighting"') == 2


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda content: content.update(format_version=2), "later release"),
        (lambda content: content["episodes"].pop(), "same episodes"),
        (lambda content: content["episodes"][1]["scores"].pop("spl"), "lack some scores"),
        (lambda content: content["episodes"][0].update(path="x"), r"episodes\.0\.path"),
    ],
)
def test_invalid_results_raise_a_specific_error(grid_run, modify, message, tmp_path):
    with pytest.raises(ConfigError, match=message):
        report([write_modified_run(grid_run[0], tmp_path / "bad", modify)], tmp_path / "r.html")
