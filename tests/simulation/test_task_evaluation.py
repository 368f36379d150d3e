import json
import math

import numpy as np
import pytest
import yaml

from vil_nav.errors import ConfigError
from vil_nav.geometry import Pose
from vil_nav.navigation.plan_executor import TaskEvent
from vil_nav.status import NavigationState, Sighting, Status, StatusReason
from vil_sim.commands.evaluate import main as evaluate
from vil_sim.commands.report import main as report
from vil_sim.datasets.episodes import Episode, generate_episodes
from vil_sim.evaluation.config import EvaluationConfig
from vil_sim.evaluation.metrics import Trajectory
from vil_sim.evaluation.records import build_episode_record
from vil_sim.evaluation.summary import summarise_results
from vil_sim.glb import save_glb
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.scenes import load_scene

START = Pose(1.0, 2.0, math.pi / 2)


class EuclideanWorld:
    def distances_m(self, points, goal):
        return np.linalg.norm(np.asarray(points) - goal, axis=1)


def build_record(reason, goal_distance_m):
    """The agent stays at START. A `goal_distance_m` of None means an absent target."""
    is_absent = goal_distance_m is None
    goal = None if is_absent else np.add(START.xyz, (goal_distance_m, 0, 0))
    path = START.xyz[None]
    episode = Episode("1", "scene", "find it", START, goal, path, is_target_absent=is_absent)
    sighting = Sighting("sofa", 0.75, (3.0, 0.0, 0.5), np.zeros((1, 1, 3), np.uint8))
    events = [TaskEvent(0, "inspect", "It may be the sofa.", (0.0, 0.0), (2.0, 0.0), sighting)]
    outcome = Status(NavigationState.STOPPED, StatusReason(reason), "Ended.", sighting=sighting)
    trajectory = Trajectory(path, np.zeros(1), 0, 0, reason, events=events, outcome=outcome)
    record = build_episode_record(episode, trajectory, EuclideanWorld(), Viewpoint(1.25, 0.0))
    return record | {"instruction_cut": False}


@pytest.mark.parametrize(
    ("options", "expected_agent"),
    [
        ({}, "node"),
        ({"robot": "stretch"}, "node"),
        ({"agent": " Policy"}, "policy"),
        ({"protocol": "paper"}, "policy"),
        ({"ablate": "no-vision"}, "policy"),
        ({"levelling": "off"}, "policy"),
        ({"ablate": "wrong-instruction", "agent": "node"}, "node"),
    ],
)
def test_options_select_the_agent(options, expected_agent):
    assert EvaluationConfig(**options).resolved_agent == expected_agent


@pytest.mark.parametrize("options", [{"protocol": "paper"}, {"ablate": "no-depth"}])
def test_node_agent_is_refused_with_options_for_the_policy_alone(options):
    with pytest.raises(ConfigError, match="Drop --agent node"):
        EvaluationConfig(agent="node", **options)


def test_events_and_sightings_are_recorded_in_the_world_frame():
    record = build_record("arrived", 1.0)
    sighting = {"phrase": "sofa", "confidence": 0.75, "position": [1.0, 5.0]}
    (event,) = record["events"]
    assert (event["at"], event["target"], event["sighting"]) == ([1, 2], [1, 4], sighting)
    assert record["outcome"] == {"message": "Ended.", "sighting": sighting}


def test_absent_targets_count_only_in_not_found_recall():
    endings = [("arrived", 1.0), ("arrived", 5.0), ("not_found", 5.0), ("limit_reached", 5.0)]
    present = [build_record(*ending) for ending in endings]
    absent = [build_record(reason, None) for reason in ("not_found",) * 3 + ("arrived",)]
    summary = summarise_results(present)
    assert (summary["sr"], summary["arrival_precision"]) == (0.25, 0.5)
    assert summary["failures"] == {"false_arrival": 1, "not_found": 1, "limit_reached": 1}
    assert summarise_results(present + absent) == summary | {
        "absent_episodes": 4,
        "not_found_recall": 0.75,
        "absent_endings": {"not_found": 3, "arrived": 1},
    }


def test_default_agent_parses_the_instructions_of_a_routes_file(tmp_path):
    (episode,) = generate_episodes("tune", 1)
    save_glb(load_scene(episode.scene_id), tmp_path / "home.glb")
    start, goal = (episode.reference_path[index, :2].tolist() for index in (0, -1))
    routes = [
        {"instruction": text, "start": start, "heading_deg": 0, "goal": goal}
        for text, goal in [("turn left", start), ("tell me a joke", goal), ("turn right", None)]
    ]
    (tmp_path / "routes.yaml").write_text(yaml.safe_dump({"scene": "home.glb", "routes": routes}))
    summary = evaluate(dataset=tmp_path / "routes.yaml", threads=1, out=tmp_path / "run")
    assert summary["run"]["agent"] == "node" and summary["path_length"] == 0
    assert summary["endings"] == {"completed": 1, "unsupported_instruction": 1}
    assert (summary["sr"], summary["not_found_recall"]) == (0.5, 0)
    turn, refusal, _ = json.loads(summary["results"].read_text())["episodes"]
    assert turn["plan"] == {"steps": ["turn 90 degrees left"], "avoid": []}
    assert refusal["plan"] is None and refusal["failure"] == "unsupported_instruction"
    report([tmp_path / "run"], tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "1 unsupported instruction" in page and turn["events"][0]["reason"] in page
    robot_summary = evaluate(
        dataset=tmp_path / "routes.yaml", robot="generic_360", threads=1, out=tmp_path / "robot"
    )
    assert robot_summary["endings"] == summary["endings"]
    with pytest.raises(ConfigError, match="another agent"):
        evaluate(dataset=tmp_path / "routes.yaml", agent="policy", threads=1, out=tmp_path / "run")
