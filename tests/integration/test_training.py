"""Recipes, stages, losses, resuming and distributed training."""

import math
import signal
import subprocess
import sys
import time

import pytest
import torch

from support import gradients
from support.checkpoints import SMALL_COLOUR_PX, write_small_checkpoint
from support.in_process import run_in_process
from support.recipes import ROLLOUTS, TINY, write_recipe
from vil_nav.errors import BundleError, ConfigError
from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.recipe import RolloutSettings
from vil_train.recipe_loader import list_builtin_recipes, load_recipe, resolve_recipe_chain
from vil_train.stages.vil import compute_contrastive_loss, compute_distillation_loss

TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]


def load_weights(run):
    return Checkpoint.from_file(run).network.state_dict()


@pytest.mark.parametrize(
    "local_map", [None, {"cells": 7, "cell_m": 0.5}], ids=["etpnav", "bevbert"]
)
def test_train_export_run(local_map, tmp_path):
    views = [TINY | {"kind": kind, "places_per_home": 3} for kind in ("waypoints", "readout")]
    rollouts = [ROLLOUTS | {"kind": kind} for kind in ("navigator", "vil")]
    if not local_map:
        sketched = {"name": "sketched", "features": "sketched", "donor_homes": 2}
        rollouts.insert(0, rollouts[0] | sketched | {"travel_weight": 0.5})
    recipe_path = write_recipe(
        tmp_path, *views, *rollouts, local_map=local_map, colour_px=SMALL_COLOUR_PX
    )
    run = tmp_path / "run"
    stages = run_in_process("train", recipe_path, "--out", run)["stages"]
    assert all(map(math.isfinite, stages["vil"].values()))
    assert list(run.glob("logs/vil/events.*"))

    before, after = load_weights(run / "navigator.stage.safetensors"), load_weights(run)
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert {name for name in changed if "waypoint" in name or "_encoder." in name[:14]} == {
        f"waypoint_predictor_student.visual_fc_depth.1.{part}" for part in ("weight", "bias")
    }
    assert {"rgb_prediction.weight", "depth_projection.3.weight"} < changed
    assert any("local_encoder" in name for name in changed) == bool(local_map)

    assert run_in_process("export", run, "--out", tmp_path / "bundle")["largest_difference"] < 1e-3
    summary = run_in_process(
        "eval", "--model", tmp_path / "bundle", "--episodes", 1, "--agent", "policy"
    )
    assert summary["decisions"] >= 1 and math.isfinite(summary["ne"])


def test_start_from_recipe_is_trained_first(tmp_path):
    stage = ROLLOUTS | {"kind": "navigator", "learning_rate": 1e-9}
    trunk = write_recipe(tmp_path, stage, name="trunk", colour_px=SMALL_COLOUR_PX).rename(
        tmp_path / "trunk.YAML"
    )
    recipe_path = write_recipe(tmp_path, stage, start_from=str(trunk), local_map={"cells": 3})
    run_in_process("train", recipe_path, "--out", tmp_path / "runs/row")
    before, after = (Checkpoint.from_file(tmp_path / "runs" / name) for name in ("trunk", "row"))
    assert len(after.history) == 2 and after.network.config.contract.rgb_size_px == SMALL_COLOUR_PX
    assert after.network.config.conventions.planner == "bevbert"
    score_weights = (
        checkpoint.network.vln_bert.global_sap_head.net[-1].weight for checkpoint in (before, after)
    )
    assert torch.allclose(*score_weights, atol=1e-6)
    cyclic = write_recipe(tmp_path, stage, start_from=str(recipe_path))
    assert (
        "start from itself" in run_in_process("train", cyclic, "--out", tmp_path / "loop")["error"]
    )


@pytest.mark.parametrize("name", [name for name in list_builtin_recipes() if "ablation" in name])
def test_ablation_recipes_share_settings_and_the_standard_viewpoint(name, tmp_path):
    *earlier, (row, _) = resolve_recipe_chain(load_recipe(name), tmp_path / name, {})
    trunks = [chained for chained, _ in earlier] + [row] * name.endswith("trunk")
    viewpoints = {
        stage.viewpoint
        for trunk in trunks
        for stage in trunk.stages
        if getattr(stage, "varied_share", 1)
    }
    assert viewpoints == {"standard"}
    if row not in trunks:
        (stage,), (base,) = row.stages, load_recipe("ablation-base").stages
        shared = set(RolloutSettings.model_fields) - {"name", "viewpoint"}
        assert stage.model_dump(include=shared) == base.model_dump(include=shared)


def test_killed_run_resumes_exactly(tmp_path):
    recipe_path = write_recipe(
        tmp_path,
        ROLLOUTS | {"kind": "vil", "steps": 6},
        start_from="shipped",
    )
    options = ["train", recipe_path, "--threads", "1", "--save-every", "0", "--out"]
    run_in_process(*options, tmp_path / "whole")
    process = subprocess.Popen([sys.executable, "-m", "vil_nav.cli", *options, tmp_path / "killed"])
    while not (tmp_path / "killed/vil.resume.pt").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert not (tmp_path / "killed/final.safetensors").exists()
    assert "(batch)" in run_in_process(*options, tmp_path / "killed", "--batch", 6)["error"]
    run_in_process(*options, tmp_path / "killed")
    uninterrupted, resumed = load_weights(tmp_path / "whole"), load_weights(tmp_path / "killed")
    assert all(torch.equal(uninterrupted[name], resumed[name]) for name in uninterrupted)


def test_two_processes_match_one_process_with_two_micro_batches(tmp_path):
    recipe_path = write_recipe(
        tmp_path,
        ROLLOUTS | {"kind": "vil", "micro_batches": 2},
        start_from=write_small_checkpoint(tmp_path),
    )
    gradients.save_first_gradients(recipe_path, tmp_path / "one")
    launcher = [sys.executable, *TORCHRUN, "--nproc-per-node=2"]
    subprocess.run([*launcher, gradients.__file__, recipe_path, tmp_path / "two"], check=True)
    one, two = (torch.load(tmp_path / name) for name in ("one", "two"))
    assert one.abs().max() > 0.01
    assert (one - two).abs().max() < 1e-5


def test_contrastive_loss_matches_closed_form():
    # All views are orthogonal, so only the positive is similar to the anchor.
    standard = torch.eye(24).reshape(2, 12, 24)
    aligned = compute_contrastive_loss(standard, 5 * standard, temperature=1, shift=1)
    assert aligned.item() == pytest.approx(math.log(math.e + 2) - 1)
    # With identical opposite views, that negative is as similar as the positive.
    symmetric = standard + standard.roll(6, dims=1)
    confused = compute_contrastive_loss(symmetric, symmetric, temperature=0.5, shift=1)
    assert confused.item() == pytest.approx(math.log(2 * math.e**2 + 1) - 2)


def test_distillation_loss_is_kl_from_teacher_to_student():
    teacher, student = torch.tensor([[[0.5, 0.5]], [[0.9, 0.1]]]).log()
    expected = 0.5 * math.log(0.5 / 0.9) + 0.5 * math.log(0.5 / 0.1)
    assert compute_distillation_loss(teacher, student).item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "batch", "rate", "steps", "decay_every"),
    [
        ("vil-r2r", 16, 1e-5, 15_000, 3000),
        ("vil-rxr", 32, 1.5e-5, 20_000, 4000),
        ("vil-bevbert", 16, 1e-5, 10_000, 2000),
    ],
)
def test_full_size_recipes_match_the_paper(name, batch, rate, steps, decay_every):
    (stage,) = load_recipe(name).stages
    assert (stage.batch, stage.learning_rate, stage.steps) == (batch, rate, steps)
    probabilities = [
        stage.compute_expert_probability(step)
        for step in (0, decay_every - 1, decay_every, steps - 1)
    ]
    assert probabilities == pytest.approx([0.75, 0.75, 0.75**2, 0.75**5])


def test_default_checkpoint_history_matches_its_recipe(tmp_path):
    runs = resolve_recipe_chain(load_recipe("compact-broad"), tmp_path / "run", {})
    stages = [
        stage.model_dump(mode="json") | run.build_data_record()
        for run, _ in runs
        for stage in run.stages
    ]
    for stage, stored in zip(stages, Checkpoint.from_file("shipped").history, strict=True):
        assert stored.items() <= stage.items()


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ({"kind": "vil", "lerning_rate": 1}, "Did you mean learning_rate"),
        ({"kind": "vil", "p1": 2}, "p1 2"),
        ({"kind": "dance"}, "no known kind"),
        ({"kind": "vil", "expert": "subgoal"}, "features: live"),
        ({"kind": "vil", "features": "sketched"}, "rendered images"),
    ],
)
def test_invalid_recipe_raises_config_error(stage, message, tmp_path):
    with pytest.raises(ConfigError, match=message):
        load_recipe(str(write_recipe(tmp_path, TINY | stage)))


def test_start_from_shipped_is_case_insensitive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe_path = write_recipe(tmp_path, TINY | {"kind": "vil"}, start_from="Shipped")
    assert load_recipe(str(recipe_path)).start_from == "shipped"
    (tmp_path / "Shipped").mkdir()
    assert load_recipe(str(recipe_path)).start_from == "Shipped"


def test_damaged_checkpoint_error_names_the_file(tmp_path):
    (tmp_path / "final.safetensors").write_bytes(b"<html>")
    with pytest.raises(BundleError, match=r"final\.safetensors"):
        Checkpoint.from_file(tmp_path)
