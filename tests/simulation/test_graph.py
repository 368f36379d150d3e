"""The graph world: Room-to-Room's files, their conventions, and the policy's observations."""

import json
import math

import numpy as np
import pytest

from support.graph_files import (
    SCANS,
    build_routes,
    build_viewpoints,
    write_dataset,
    write_features,
    write_json,
    write_objects,
)
from vil_nav import cli
from vil_nav.errors import ConfigError
from vil_sim.commands.evaluate import main as evaluate
from vil_sim.commands.report import main as report
from vil_sim.graph.r2r_dataset import load_graph_data
from vil_sim.graph.world import GraphAgent


def test_observation_is_relative_to_the_agent_heading(tmp_path):
    files = write_dataset(tmp_path), None, write_features(tmp_path), write_objects(tmp_path)
    data = load_graph_data(*files)
    agent = GraphAgent(data.worlds["scan0"], data.episodes[0].start)
    observation, _ = agent.get_observation(agent.pose)
    north, east = [2, 0, 0], [0, -2, 0]
    assert observation.waypoints[:2] == pytest.approx(np.array([north, east]))
    # Stored views run clockwise from level view 12. Observed views run counter-clockwise.
    assert observation.features[:, 0].tolist() == [12, *range(23, 12, -1)]
    assert observation.detections.labels == ["piano"]
    assert observation.detections.bearing_rad == pytest.approx([-math.pi / 2])

    agent.move_to((6, 0))
    observation, _ = agent.get_observation(agent.pose)
    assert (agent.pose.xy, agent.pose.yaw) == ((2, 0), 0)
    assert observation.features[0, 0] == 15 and not observation.detections.labels


def test_tuning_and_training_buildings_are_disjoint(tmp_path):
    path = write_dataset(tmp_path)
    tuning_scans, training_scans = (
        set(load_graph_data(path, None, held_out=h).worlds) for h in (True, False)
    )
    assert tuning_scans == {"scan5"} and training_scans == set(SCANS) - tuning_scans


def test_policy_moves_along_edges_and_writes_a_submission(tmp_path):
    summary = evaluate(
        sim="graph", dataset=write_dataset(tmp_path), episodes=4, out=tmp_path / "run"
    )
    entries = json.loads((tmp_path / "run/predictions.json").read_text())
    assert [entry["instr_id"] for entry in entries] == ["0_0", "1_0", "2_0", "3_0"]
    assert all(entry["trajectory"][0] == ["hub", 0, 0] for entry in entries)
    results = json.loads((tmp_path / "run/results.json").read_text())["episodes"]
    moves_m = np.concatenate([np.linalg.norm(np.diff(r["path"], axis=0), axis=1) for r in results])
    assert len(moves_m) and moves_m == pytest.approx(2) and math.isfinite(summary["ne"])
    assert report([tmp_path / "run"], tmp_path / "page.html")["runs"] == 1


def test_a_test_split_has_predictions_and_no_scores(tmp_path):
    path = write_dataset(tmp_path, [route | {"path": ["hub"]} for route in build_routes()[:2]])
    summary = evaluate(sim="graph", dataset=path, out=tmp_path / "run")
    assert summary.get("sr") is None and (tmp_path / "run/predictions.json").is_file()


def test_baseline_scores_on_room_to_room(public_data, tmp_path):
    dataset = public_data / "r2r/R2R_val_unseen.json"
    shortest_path_summary, random_summary = (
        evaluate(sim="graph", dataset=dataset, baseline=name, out=tmp_path / name)
        for name in ("shortest-path", "random")
    )
    assert (
        shortest_path_summary["episodes"],
        shortest_path_summary["sr"],
        shortest_path_summary["spl"],
    ) == (2349, 1, pytest.approx(1))
    assert 0.1 < random_summary["sr"] < 0.25


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"path": ["hub", "attic"]}, "'attic'"),
        ({"scan": "elsewhere"}, "elsewhere_connectivity.json"),
        ({"scan": "../scan0"}, "scan"),
        ({"heading": 90}, "heading"),
        ({"path_id": 1}, "path_id 1 twice"),
    ],
)
def test_invalid_route_raises_a_specific_error(overrides, message, tmp_path):
    first, *rest = build_routes()
    with pytest.raises(ConfigError, match=message):
        load_graph_data(write_dataset(tmp_path, [first | overrides, *rest]), None)


def test_non_square_adjacency_error_names_the_file(tmp_path):
    path = write_dataset(tmp_path)
    write_json(tmp_path / "connectivity/scan3_connectivity.json", build_viewpoints()[:-1])
    with pytest.raises(ConfigError, match=r"scan3_connectivity\.json"):
        load_graph_data(path, None)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text[:-100], "line 91"),
        (lambda text: text.replace("\t", ","), "1 columns"),
        (lambda text: text.replace("scan2\tn3", "scan2\tn4"), "viewpoint n3 of scan scan2"),
        (lambda text: text.replace("scan2", "scan9"), "nothing for scan scan2"),
    ],
)
def test_invalid_features_raise_a_specific_error(corrupt, message, tmp_path):
    features = write_features(tmp_path)
    features.write_text(corrupt(features.read_text()))
    with pytest.raises(ConfigError, match=message):
        load_graph_data(write_dataset(tmp_path), None, features)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sim", "graph"], "--dataset"),
        (["--baseline", "random"], "--sim graph"),
        (["--sim", "graph", "--dataset", "any.json", "--robot", "stretch"], "no camera"),
    ],
)
def test_incompatible_options_are_rejected(capfd, options, message):
    with pytest.raises(SystemExit, match="1"):
        cli.main(["eval", *options])
    assert message in capfd.readouterr().err
