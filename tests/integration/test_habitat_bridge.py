"""Habitat compared with the built-in simulator. Without Habitat, only its absence is tested."""

import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import psutil
import pytest
import trimesh

from support.benchmark_files import write_benchmark
from vil_nav import Pose
from vil_nav.errors import SimulatorError
from vil_nav.perception.panorama import SensorSpec
from vil_sim.datasets.episodes import generate_episodes
from vil_sim.habitat.worker_client import TIMEOUT_VARIABLE
from vil_sim.habitat.world import Habitat
from vil_sim.rendering.axes import from_y_up
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.scenes import load_scene

CONTRACT = SensorSpec(rgb_size_px=64, depth_size_px=96)


@pytest.fixture
def habitat(habitat_python):
    with closing(Habitat(habitat_python)) as simulator:
        yield simulator


def test_depth_colour_and_geodesics_agree_with_the_built_in_world(habitat):
    episodes = generate_episodes(count=8)
    worlds = habitat.open_scene(episodes[0].scene_id), load_scene(episodes[0].scene_id)
    cameras = [Viewpoint(), Viewpoint(0.75, -0.52), Viewpoint(1.75, 0.52), Viewpoint(0.88, 0, 1.1)]
    for episode, camera in zip(episodes, cameras * 2, strict=True):
        habitat_result, builtin_result = (
            world.render_panorama(episode.start, camera, CONTRACT) for world in worlds
        )
        assert np.percentile(abs(habitat_result.depth - builtin_result.depth), 99) < 0.02
        # A GLB has one light for each surface, so shading differs, but hues and layout must not.
        hues = [
            np.diff(panorama.rgb.astype(int)).ravel()
            for panorama in (habitat_result, builtin_result)
        ]
        assert np.corrcoef(hues)[0, 1] > 0.9
        habitat_result, builtin_result = (
            world.distances_m([episode.start.xyz], episode.goal) for world in worlds
        )
        assert habitat_result == pytest.approx(builtin_result, rel=0.05)


def test_agent_climbs_stairs_in_a_scene_with_z_up(habitat, tmp_path):
    steps = [
        ((-2, -0.1, -4 - 0.3 * n), (2, 0.15 * n, 3 - 3.3 * bool(n) - 0.3 * n)) for n in range(9)
    ]
    mesh = trimesh.util.concatenate([trimesh.creation.box(bounds=bounds) for bounds in steps])
    mesh.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0)))
    mesh.export(tmp_path / "stairs.glb")
    world, top = habitat.open_scene(str(tmp_path / "stairs.glb")), from_y_up((0, 1.2, -4))
    end = world.apply_steps(np.zeros(3), np.array([0.25, 0, 0]), 16, sliding=True)[-1]
    assert end == pytest.approx(top, abs=0.05)
    assert world.distances_m([np.zeros(3)], top) == pytest.approx(4.2, abs=0.2)
    downward_depth_m = world.render_panorama(
        Pose(4, 0, 0, end[2]), Viewpoint(1.0, -np.pi / 3), CONTRACT
    ).depth
    assert downward_depth_m[0, 48, 48] == pytest.approx(1 / np.sin(np.pi / 3), abs=0.05)


@pytest.mark.parametrize(
    ("signal_number", "message"), [(signal.SIGSTOP, "did not answer"), (signal.SIGSEGV, "died")]
)
def test_a_hung_or_crashed_engine_is_diagnosed(habitat_python, signal_number, message, monkeypatch):
    monkeypatch.setenv(TIMEOUT_VARIABLE, "15")
    with closing(Habitat(habitat_python)) as habitat:
        habitat.client.process.send_signal(signal_number)
        with pytest.raises(SimulatorError, match=message):
            habitat.open_scene("tune/builtin/0/0")
        assert habitat.client.process.poll() is not None


def test_a_missing_engine_is_diagnosed(command, tmp_path):
    def get_error(python):
        return command(
            "eval",
            "--agent=policy",
            "--episodes",
            1,
            "--sim",
            "habitat",
            "--habitat-python",
            python,
        )["error"]

    assert "cannot be run" in get_error(tmp_path / "python")
    assert find_spec("habitat_sim") or "has no habitat-sim" in get_error(sys.executable)


def test_finished_episodes_persist_after_a_worker_crash(habitat_python, command, tmp_path):
    file = write_benchmark(tmp_path, 3)
    options = [
        "eval",
        "--agent=policy",
        "--sim",
        "habitat",
        "--dataset",
        file,
        "--scenes",
        tmp_path / "scenes",
    ]
    options += ["--out", tmp_path / "out"]
    command_line = [sys.executable, "-m", "vil_nav.cli", *options, "--json"]
    process = subprocess.Popen(command_line, stdout=subprocess.PIPE)
    while not (tmp_path / "out/unfinished/0.json").exists():
        assert process.poll() is None
        time.sleep(0.02)
    children = psutil.Process(process.pid).children()
    (worker,) = (child for child in children if habitat_python in child.cmdline())
    worker.kill()
    assert "Finished episodes are kept" in json.loads(process.communicate()[0])["error"]
    assert (tmp_path / "out/unfinished/0.json").exists()
    summary = command(*options)
    assert summary["episodes"] == 3 and summary["sr"] > 0.5


def test_default_model_success_rate_matches_the_built_in_world(habitat_python, command):
    options = ["eval", "--agent=policy", "--episodes", 8, "--threads", 1, "--sim"]
    habitat_result, builtin_result = (
        command(*options, sim)["sr"] for sim in ("habitat", "builtin")
    )
    assert builtin_result > 0.6 and abs(habitat_result - builtin_result) <= 0.1


def test_node_reaches_its_goal_with_habitat_as_the_simulator(habitat_python, command, tmp_path):
    result = command("demo", "--sim", "habitat", "--out", tmp_path)
    assert (result.get("success"), result.get("collisions")) == (True, 0), result


def test_post_training_on_benchmark_files(habitat_python, command, tmp_path):
    files = ["--dataset", write_benchmark(tmp_path), "--scenes", tmp_path / "scenes"]
    sizes = ["--steps", 1, "--batch", 2, "--max-decisions", 3, "--out", tmp_path / "run"]
    trained = command(
        "train", "vil-rxr", "--start-from", "shipped", "--sim", "habitat", *files, *sizes
    )
    assert 0 < trained["stages"]["vil"]["distillation"] < 2
