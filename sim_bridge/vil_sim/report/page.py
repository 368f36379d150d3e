"""The HTML report. Tables are escaped, and the script inserts instructions only as text nodes."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import numpy as np
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from vil_sim.evaluation.failure_classification import FailureCategory
from vil_sim.evaluation.results import Record
from vil_sim.report.comparison import Comparison
from vil_sim.report.runs import EvaluationRun

_BROWSER_KEYS = (
    "id",
    "instruction",
    "camera",
    "ending",
    "failure",
    "map",
    "goal",
    "reference",
    "steps",
    "target_absent",
    "plan",
    "events",
    "outcome",
)


def _read_asset(name: str) -> str:
    return (files("vil_sim.report") / name).read_text("utf-8")


def render_page(runs: Sequence[EvaluationRun], comparisons: Sequence[Comparison]) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = _read_asset("browser.js")
    return environment.from_string(_read_asset("page.html")).render(
        runs=runs,
        comparisons=comparisons,
        failure_categories=[category.value for category in FailureCategory],
        browser_data=list(map(_build_browser_data, runs)),
        style=Markup(_read_asset("style.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _build_browser_data(run: EvaluationRun) -> Record:
    episodes = run.episodes[: run.max_browsed_episodes]
    map_names = {episode["map"] for episode in episodes}
    return {
        "name": run.name,
        "total": len(run.episodes),
        "floors": [
            [episode["map"], episode["floor"]]
            for episode in run.episodes
            if episode["floor"] and episode["map"] in map_names
        ],
        "episodes": [
            {key: episode[key] for key in _BROWSER_KEYS}
            | {
                "scores": episode["scores"]
                and {k: round(v, 3) for k, v in episode["scores"].items()}
            }
            | {"path": np.array(episode["path"])[:, :2].round(2).tolist()}
            for episode in episodes
        ],
    }
