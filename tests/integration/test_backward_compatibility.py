"""Files from earlier releases still load, and their runs still resume."""

import json

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import vil_nav
from support.recipes import ROLLOUTS, write_recipe
from vil_nav.perception.frames import ORIGIN
from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.checkpoints.training_state import TrainingState
from vil_train.export.bundle import export_bundle
from vil_train.networks.config import replace_conventions
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe_loader import load_recipe
from vil_train.trainer import run_recipe

CONVENTIONS_1 = "published max_waypoints merge_radius_m max_decisions max_tokens local_map"
MANIFEST_1 = "format_version name planner contract conventions graphs sha256 provenance licences"


def select_keys(keys, content):
    return {key: content[key] for key in keys.split()}


@pytest.fixture(scope="module")
def legacy_checkpoint():
    """A checkpoint with the shapes of releases 0.1 to 0.4, which had no route features."""
    default = Checkpoint.from_file("shipped")
    network = PolicyNetwork(replace_conventions(default.network.config, route_features=False))
    tensors = default.network.state_dict()
    for name, tensor in network.state_dict().items():
        tensor.copy_(tensors[name][tuple(map(slice, tensor.shape))])
    return Checkpoint(network.eval(), default.history[:2])


def test_format_1_checkpoint_loads(legacy_checkpoint, tmp_path):
    legacy_checkpoint.write_file(file := tmp_path / "old.safetensors")
    with safe_open(file, "pt") as stored:
        header = json.loads(stored.metadata()["vil_nav"]) | {"format_version": 1}
    header["network"]["conventions"] = select_keys(CONVENTIONS_1, header["network"]["conventions"])
    save_file(load_file(file), old := tmp_path / "1.safetensors", {"vil_nav": json.dumps(header)})
    loaded = Checkpoint.from_file(old)
    assert (loaded.network.config, loaded.history) == (
        legacy_checkpoint.network.config,
        legacy_checkpoint.history,
    )
    torch.testing.assert_close(loaded.network.state_dict(), legacy_checkpoint.network.state_dict())


def test_format_1_bundle_gives_the_same_decision(legacy_checkpoint, tmp_path):
    def compute_probabilities():
        episode = vil_nav.load_policy(tmp_path / "bundle").start("Turn left.")
        decision = episode.step(vil_nav.Observation(waypoints=[(2, 0, 0), (0, 2, 0)]), ORIGIN)
        return [option.probability for option in decision.options]

    export_bundle([legacy_checkpoint], tmp_path / "bundle")
    expected, file = compute_probabilities(), tmp_path / "bundle/manifest.json"
    manifest = select_keys(MANIFEST_1, json.loads(file.read_text())) | {"format_version": 1}
    manifest["conventions"] = select_keys(CONVENTIONS_1, manifest["conventions"])
    file.write_text(json.dumps(manifest))
    assert compute_probabilities() == expected


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_run_from_earlier_default_weights_resumes(
    legacy_checkpoint, is_interrupted, tmp_path, monkeypatch
):
    stages = [ROLLOUTS | {"kind": "vil"}, ROLLOUTS | {"kind": "navigator"}]
    legacy_checkpoint.write_file(file := tmp_path / "old.safetensors")
    first_recipe = load_recipe(str(write_recipe(tmp_path, stages[0], start_from=str(file))))
    if is_interrupted:

        def save_and_interrupt(training_state, step, save=TrainingState.save_state):
            save(training_state, step)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(TrainingState, "save_state", save_and_interrupt)
            run_recipe(first_recipe, tmp_path, save_every_s=0)
    else:
        run_recipe(first_recipe, tmp_path)
    metrics = run_recipe(
        load_recipe(str(write_recipe(tmp_path, *stages, start_from="shipped"))), tmp_path
    )
    assert list(metrics) == ["vil"] * is_interrupted + ["navigator"]
    finished = Checkpoint.from_file(tmp_path)
    assert (
        len(finished.history) == 4 and finished.network.config == legacy_checkpoint.network.config
    )
