import json
import signal
import subprocess
import sys
import time
from importlib.util import find_spec

import pytest

from support.benchmark_files import write_benchmark
from vil_nav.errors import ConfigError
from vil_sim.commands.evaluate import main as evaluate
from vil_sim.datasets.episodes import generate_episodes, list_episodes
from vil_sim.evaluation.trials import swap_instructions
from vil_sim.rendering.axes import to_y_up

EVAL_OPTIONS = {
    "agent": "policy",
    "episodes": 2,
    "split": "tune",
    "viewpoint": "varied",
    "threads": 1,
}
EVAL_ARGUMENTS = ["eval", *(f"--{name}={value}" for name, value in EVAL_OPTIONS.items())]


@pytest.fixture(scope="module")
def uninterrupted_results(tmp_path_factory):
    return read_json_file(evaluate(**EVAL_OPTIONS, out=tmp_path_factory.mktemp("run"))["results"])


def read_json_file(path):
    with open(path) as file:
        return json.load(file)


def test_default_model_succeeds_from_varied_viewpoints():
    summary = evaluate(agent="policy", episodes=8, viewpoint="varied", seed=3, threads=1)
    assert summary["episodes"] == 8
    assert summary["sr"] >= 0.6 and summary["spl"] >= 0.4


def test_robot_succeeds_without_a_collision():
    summary = evaluate(agent="policy", episodes=2, split="tune", robot="turtlebot4", threads=1)
    assert summary["sr"] >= 0.5 and summary["collisions"] + summary["falls"] == 0


def test_a_wrong_instruction_comes_from_another_home():
    episodes = list_episodes("val_unseen", 16, 0, "builtin")
    scene_by_instruction = {metadata.load().instruction: metadata.scene_id for metadata in episodes}
    swapped = swap_instructions(episodes, episodes)
    assert all(
        scene_by_instruction[metadata.load().instruction] != metadata.scene_id
        for metadata in swapped
    )


def test_a_killed_run_resumes_to_the_same_result(uninterrupted_results, tmp_path):
    process = subprocess.Popen(
        [sys.executable, "-m", "vil_nav.cli", *EVAL_ARGUMENTS, "--out", tmp_path]
    )
    while not (first_result_path := tmp_path / "unfinished" / "0.json").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(signal.SIGKILL)
    process.wait()
    with pytest.raises(ConfigError, match="another seed"):
        evaluate(**EVAL_OPTIONS, out=tmp_path, seed=1)
    first_result_path.write_text(
        first_result_path.read_text().replace('"ending"', '"marker": true, "ending"')
    )
    resumed = read_json_file(evaluate(**EVAL_OPTIONS, out=tmp_path)["results"])
    assert resumed["episodes"][0].pop("marker")
    assert resumed == uninterrupted_results


@pytest.mark.skipif(not find_spec("torch"), reason="torchrun is not installed")
def test_two_processes_match_a_single_process(uninterrupted_results, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    command_line = [
        *torchrun,
        "--local-addr=127.0.0.1",
        "-m",
        "vil_nav.cli",
        *EVAL_ARGUMENTS,
        "--out",
        tmp_path,
    ]
    subprocess.run(command_line, check=True, timeout=600)
    assert read_json_file(tmp_path / "results.json") == uninterrupted_results


@pytest.mark.parametrize("task", ["r2r", "rxr"])
def test_paper_protocol_writes_leaderboard_predictions(task, tmp_path):
    episode_count, languages = (2, ["en-US", "en-IN"]) if task == "rxr" else (1, [])
    file = write_benchmark(tmp_path, episode_count, languages)
    summary = evaluate(
        dataset=file, scenes=tmp_path / "scenes", protocol="paper", threads=1, out=tmp_path / "out"
    )
    assert summary["run"]["model"].endswith("fp32") and summary["run"]["data"]["task"] == task
    assert any("v1-2" in note for note in summary["notes"]) == (task == "r2r")
    assert summary["unreachable"] == 0 and summary["path_length"] > 3
    start = to_y_up(generate_episodes("tune", 1)[0].start.xyz)
    if task == "r2r":
        states = read_json_file(summary["predictions"])["1"]
        assert states[0]["position"] == pytest.approx(start)
        assert [state["stop"] for state in states[-2:]] == [False, True]
    else:
        with open(summary["predictions"]) as lines:
            entries = list(map(json.loads, lines))
        assert [entry["instruction_id"] for entry in entries] == [98, 99]
        assert entries[1]["path"][0] == pytest.approx(start)
