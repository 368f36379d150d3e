"""`vil-nav eval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vil_sim.datasets.episodes import MAX_EPISODES
from vil_sim.evaluation.config import ABLATIONS, EvaluationConfig
from vil_sim.evaluation.pipeline import run_evaluation
from vil_sim.worlds.world import HabitatPythonOption


def _make_option(help_text: str, **limits: Any) -> Any:
    return typer.Option(help=help_text, **limits)


def main(
    model: Annotated[Path | None, _make_option("A bundle [default: the included model].")] = None,
    agent: Annotated[
        str | None,
        _make_option(
            "node (parse, search and confirm, as on a robot), or policy (the route policy alone) "
            "[default: node; policy with the paper's protocol, a graph or an ablation]."
        ),
    ] = None,
    viewpoint: Annotated[
        str | None,
        _make_option(
            "standard, varied, ground, wide, low, upward, triangle-up, triangle-down, grid or "
            "HEIGHT,TILT [default: standard]."
        ),
    ] = None,
    grid_side: Annotated[
        int | None, _make_option("The grid's heights, and its tilts [default: 9].", min=2, max=21)
    ] = None,
    levelling: Annotated[
        str | None, _make_option("trained (what the model was not trained on), full or off.")
    ] = None,
    check_waypoints: Annotated[bool, _make_option("Drop waypoints behind obstacles.")] = False,
    robot: Annotated[str | None, _make_option("Drive this simulated robot in closed loop.")] = None,
    episodes: Annotated[
        int | None,
        _make_option("[default: 200; 100 a cell; all of a dataset]", min=1, max=MAX_EPISODES),
    ] = None,
    seed: Annotated[int, _make_option("Seeds the homes and the cameras.", min=0)] = 0,
    furniture: Annotated[str, _make_option("builtin, catalogue or mixed.")] = "builtin",
    split: Annotated[
        str, _make_option("val_unseen, or tune to choose between models.")
    ] = "val_unseen",
    ablate: Annotated[str, _make_option(", ".join(ABLATIONS[1:]) + ".")] = "none",
    goal_only: Annotated[
        bool, _make_option("Of the episodes, run those that name no route.")
    ] = False,
    dataset: Annotated[Path | None, _make_option("R2R, R2R-CE or RxR-CE, or your routes.")] = None,
    scenes: Annotated[
        Path | None, _make_option("The directory of its GLB scenes or graphs.")
    ] = None,
    ground_truth: Annotated[Path | None, _make_option("[default: the _gt file beside it]")] = None,
    languages: Annotated[str, _make_option("Keep only these, such as en,hi-IN.")] = "",
    protocol: Annotated[str, _make_option("default, or paper for comparable figures.")] = "default",
    sim: Annotated[str, _make_option("builtin, habitat, or graph for R2R.")] = "builtin",
    features: Annotated[Path | None, _make_option("A graph's precomputed image features.")] = None,
    objects: Annotated[Path | None, _make_option("A graph's precomputed detections.")] = None,
    baseline: Annotated[str | None, _make_option("In a graph: shortest-path or random.")] = None,
    habitat_python: HabitatPythonOption = "",
    precision: Annotated[str, _make_option("auto, fp32, fp16 or int8.")] = "auto",
    device: Annotated[str, _make_option("auto, cpu, cuda or tensorrt.")] = "auto",
    threads: Annotated[int | None, _make_option("The number of inference threads.")] = None,
    out: Annotated[Path | None, _make_option("A directory for every episode's result.")] = None,
) -> dict[str, Any]:
    """Score a model on closed-loop episodes. The same command resumes an interrupted run."""
    return run_evaluation(EvaluationConfig(**locals()))
