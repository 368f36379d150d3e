"""Imported checkpoints against decisions that the published code recorded."""

import csv
import json
import runpy
import shutil

import numpy as np
import pytest
import torch

import vil_nav
from support.in_process import run_in_process
from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.checkpoints.etpnav_importer import import_checkpoint
from vil_train.export import bundle

TOLERANCE = 1e-4


@pytest.fixture(scope="module")
def synthetic(reference):
    """The functions that generate each case's checkpoint and panoramas."""
    return runpy.run_path(reference / "synthetic.py")


@pytest.fixture(autouse=True)
def remove_large_files(tmp_path):
    """Each test writes gigabytes."""
    yield
    shutil.rmtree(tmp_path)


def read_case(reference, name):
    return json.loads((reference / f"{name}.json").read_text("utf-8"))


def is_close(actual, expected):
    return np.shape(actual) == np.shape(expected) and np.allclose(actual, expected, 0, TOLERANCE)


@pytest.mark.parametrize("name", ["etpnav-r2r", "etpnav-vil-r2r", "etpnav-vil-rxr", "bevbert-r2r"])
def test_import_matches_the_published_decisions(name, synthetic, reference, tmp_path, monkeypatch):
    # These cases run in fp32. The next test covers quantisation at the full size.
    monkeypatch.setattr(bundle, "select_int8_graphs", lambda _, graphs, calls: (graphs, {}))
    case = read_case(reference, name)
    synthetic["write"](case, tmp_path)
    predictor = tmp_path / "predictor.pth"
    options = ["--predictor", predictor] if predictor.exists() else []
    result = run_in_process(
        "import", tmp_path / "policy.pth", *options, "--out", tmp_path / "bundle"
    )
    assert (result["task"], result["vil"]) == (case["task"], "vil" in name)
    manifest = json.loads((tmp_path / "bundle" / "manifest.json").read_text())
    assert "Non-commercial" in manifest["licences"]["weights"]

    policy = vil_nav.load_policy(tmp_path / "bundle", precision="fp32")
    contract = policy.contract
    sensor = (round(np.degrees(contract.hfov_rad)), contract.standard_height_m)
    assert sensor == ((63, 0.88) if case["task"] == "rxr" else (90, 1.25))
    assert policy.reader.encode_text(case["instruction"]).tolist() == case["token_ids"]
    episode = policy.start(case["token_ids"])
    for index, step in enumerate(case["steps"]):
        views = vil_nav.Panorama(*synthetic["panorama"](case, index))
        decision = episode.step(views, vil_nav.Pose(*step["pose"]))
        options = step["options"]
        assert is_close(decision.waypoints, step["waypoints"])
        assert is_close(
            [option.position for option in decision.options[1:]],
            [option["position"] for option in options[1:]],
        )
        assert is_close(
            [option.probability for option in decision.options],
            [option["probability"] for option in options],
        )
        assert decision.stop == step["stop"]
        assert is_close(decision.target, step["target"])
        assert is_close(decision.route, step["route"])


def test_full_size_recipe_changes_only_the_vil_parameters(synthetic, reference, tmp_path):
    synthetic["write"](read_case(reference, "etpnav-vil-r2r"), tmp_path)
    published = tmp_path / "policy.pth"
    options = ["--steps", 2, "--batch", 2, "--max-decisions", 2, "--out", tmp_path / "run"]
    run_in_process("train", "vil-r2r", "--start-from", published, *options)
    before = import_checkpoint(published).network.state_dict()
    after = Checkpoint.from_file(tmp_path / "run").network.state_dict()
    lines = (reference / "checkpoint-layout-etpnav-vil.tsv").read_text().splitlines()
    rows = csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t")
    trained_names = {
        row["name"].removeprefix("net.module.") for row in rows if row["trained_by_vil"] == "yes"
    }
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    batch_norm_buffers = {name for name in changed if "running_" in name or "num_batches" in name}
    assert changed - batch_norm_buffers <= trained_names
    # A bias that cancels, in a softmax or before a BatchNorm, has no gradient to move it.
    assert all(name.endswith("bias") for name in trained_names - changed)
    exported = run_in_process("export", tmp_path / "run", "--out", tmp_path / "bundle")
    assert exported["largest_difference"] < 1e-3
