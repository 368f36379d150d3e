"""The built-in model through the public Python interface."""

import json
import os
import shutil
import subprocess
import sys
from typing import get_args

import numpy as np
import onnxruntime
import pytest

import vil_nav
from vil_nav import Panorama, Pose
from vil_nav.config.policy_config import Planner
from vil_nav.errors import BundleError, DeviceError, InstructionError, SensorError
from vil_nav.inference.manifest import get_default_bundle
from vil_nav.perception.frames import ORIGIN
from vil_nav.policy.decision import DecisionReason
from vil_nav.policy.planners import PLANNER_ADAPTERS
from vil_sim.datasets.episodes import generate_episodes
from vil_sim.rendering.viewpoints import STANDARD
from vil_sim.scenes import load_scene

TEXT = "Leave the bedroom, turn left and stop by the sofa."


@pytest.fixture(scope="module")
def panorama(policy):
    (episode,) = generate_episodes("tune", 1)
    return load_scene(episode.scene_id).render_panorama(episode.start, STANDARD, policy.contract)


@pytest.fixture(scope="module")
def baseline_decision(policy, panorama):
    return policy.start(TEXT).step(panorama, ORIGIN)


def get_probabilities(decision):
    return [option.probability for option in decision.options]


def test_a_decision_is_the_same_in_any_odometry_frame(policy, panorama, baseline_decision):
    frame = Pose(31.0, -4.0, 2.2)
    at_origin, transformed = baseline_decision, policy.start(TEXT).step(panorama, frame)
    assert at_origin.options[0].position is None
    assert sum(get_probabilities(at_origin)) == pytest.approx(1)
    assert get_probabilities(transformed) == pytest.approx(get_probabilities(at_origin), abs=1e-4)
    assert transformed.target == pytest.approx(frame.to_odom(at_origin.target))


def test_token_ids_and_larger_images_give_the_same_probabilities(
    policy, panorama, baseline_decision
):
    larger = Panorama(
        panorama.rgb.repeat(2, 1).repeat(2, 2), panorama.depth.repeat(3, 1).repeat(3, 2)
    )
    from_token_ids = policy.start(policy.reader.encode_text(TEXT).tolist()).step(larger, ORIGIN)
    assert get_probabilities(from_token_ids) == get_probabilities(baseline_decision)


def test_previewed_views_give_the_same_probabilities(policy, panorama, baseline_decision):
    session = policy.start(TEXT)
    session.preview(panorama.rgb[3], panorama.depth[3])
    session.preview(
        255 - panorama.rgb[0], 2 * panorama.depth[0]
    )  # The step's panorama holds neither.
    expected = get_probabilities(baseline_decision)
    assert get_probabilities(session.step(panorama, ORIGIN)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("options", [{"precision": "fp32"}, {"precision": "FP16"}, {"threads": 3}])
def test_each_precision_selects_the_same_target(panorama, baseline_decision, options):
    expected = baseline_decision
    actual = vil_nav.load_policy(**options).start(TEXT).step(panorama, ORIGIN)
    assert actual.target == pytest.approx(expected.target)
    assert get_probabilities(actual) == pytest.approx(get_probabilities(expected), abs=0.1)


def test_rejecting_gives_another_target_without_a_new_node(policy, panorama):
    session = policy.start(TEXT)
    first, second = session.step(panorama, ORIGIN), session.reject()
    assert first.target not in [second.target, *(option.position for option in second.options)]
    assert len(session.map.node_positions) == 1


def test_unreachable_waypoints_are_filtered_out(policy, panorama, baseline_decision):
    decision = policy.start(TEXT).step(panorama, ORIGIN, reachable=lambda xy: xy[:, 1] > 0)
    assert all(y > 0 for _, y in decision.waypoints)
    assert len(decision.waypoints) < len(baseline_decision.waypoints)


@pytest.mark.parametrize("hole", [0.0, np.nan, np.inf, -np.inf])
def test_panorama_without_depth_stops_at_the_current_pose(policy, panorama, hole):
    without_depth = Panorama(panorama.rgb, np.full_like(panorama.depth, hole))
    decision = policy.start(TEXT).step(without_depth, Pose(1, 2, 0))
    assert (decision.stop, decision.target, decision.reason) == (
        True,
        (1, 2),
        DecisionReason.NO_WAYPOINTS,
    )


def test_the_map_stops_growing_at_the_decision_limit(policy, panorama):
    session = policy.start(TEXT, max_decisions=2)
    decisions = [session.step(panorama, Pose(5 * step, 0, 0)) for step in range(4)]
    assert decisions[1].stop and decisions[3] is decisions[1]
    assert len(session.map.node_positions) == 2


def test_depth_in_millimetres_is_rejected(policy, panorama):
    with pytest.raises(SensorError, match="millimetres"):
        policy.start(TEXT).step(Panorama(panorama.rgb, panorama.depth * 1000), ORIGIN)


@pytest.mark.parametrize(
    ("instruction", "cause"),
    [
        (" \n", "empty"),
        ("?!", "no words"),
        ("turn left " * 130, "262 tokens; this model reads 256"),
        ("a" * 10**7, "10000000 characters"),
        ([101, 10**6], "token ids"),
        (None, "token ids"),
    ],
    ids=range(6),
)
def test_invalid_instruction_error_states_the_cause(policy, instruction, cause):
    with pytest.raises(InstructionError, match=cause):
        policy.start(instruction)


@pytest.mark.parametrize("name", ["planner.onnx", "manifest.json", "tokenizer.json"])
@pytest.mark.parametrize("corruption", ["missing", "truncated", "html"])
def test_corrupt_bundle_error_names_the_file(name, corruption, tmp_path):
    path = shutil.copytree(get_default_bundle(), tmp_path / "bundle") / name
    path.write_bytes(path.read_bytes()[:500] if corruption == "truncated" else b"<!DOCTYPE html>")
    if corruption == "missing":
        path.unlink()
    with pytest.raises(BundleError, match=name):
        vil_nav.load_policy(path.parent)


def test_newer_bundle_version_requires_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(BundleError, match="Upgrade"):
        vil_nav.load_policy(tmp_path)


@pytest.mark.parametrize("version", [0, "two", None, True, 1.5])
def test_invalid_bundle_version_error_states_the_range(tmp_path, version):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": version}))
    with pytest.raises(BundleError, match="from 1 to 2"):
        vil_nav.load_policy(tmp_path)


def test_every_planner_type_has_an_adapter():
    assert set(PLANNER_ADAPTERS) == set(get_args(Planner))


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="GPU")
def test_a_missing_device_is_an_error():
    with pytest.raises(DeviceError, match="cuda"):
        vil_nav.load_policy(device="cuda")


def test_a_fetched_bundle_needs_no_network_no_cache_and_no_torch(command, tmp_path):
    command("fetch", "--out", tmp_path / "bundle")
    offline_environment = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "hub", "VIL_NAV_CACHE": "cache"}
    script = """
import sys, vil_nav
from vil_nav.navigation.task_preparation import load_task_models
vil_nav.load_policy('bundle').start('go')
models = load_task_models('bundle')
assert models.encoder.encode_phrase(models.parser.parse_text('find the sofa').steps[0].target).any()
print(*sys.modules)
"""
    loaded_modules = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | offline_environment,
        text=True,
    )
    assert sum(path.stat().st_size for path in tmp_path.glob("bundle/semantic/*")) < 300e6
    assert not {"torch", "huggingface_hub"} & set(loaded_modules.split())
    assert (
        "vil-nav fetch"
        in command("fetch", cwd=tmp_path, env=os.environ | offline_environment)["error"]
    )
    assert "not empty" in command("fetch", "--out", tmp_path / "bundle")["error"]
