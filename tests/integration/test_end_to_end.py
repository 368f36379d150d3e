"""The shipped model, from an instruction on a topic to a robot that arrives."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import av
import psutil
import pytest

pytestmark = pytest.mark.real_time

LAUNCH = ["ros2", "launch", "vil_nav", "navigate.launch.py"]
needs_ros2 = pytest.mark.skipif(not shutil.which("ros2"), reason="ROS 2 is not installed")


def test_the_demo_arrives_and_writes_a_video(tmp_path):
    command = [sys.executable, "-m", "vil_nav.cli", "demo", "--json"]
    completed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    result = json.loads(completed.stdout)
    assert (result.get("success"), result.get("collisions")) == (True, 0), completed.stderr
    assert "Traceback" not in completed.stderr
    assert result["message"] and result["message"] in completed.stderr
    with av.open(str(tmp_path / result["video"])) as video:
        assert video.streams.video[0].codec_context.name == "h264"
        frames = [frame.to_ndarray(format="gray") for frame in video.decode(video=0)]
    assert abs(frames[0].astype(int) - frames[-1]).mean() > 5
    assert (tmp_path / result["picture"]).is_file()


@needs_ros2
def test_ros2_launch_and_topic_pub_take_the_robot_to_its_goal(tmp_path):
    log = tmp_path / "launch.log"

    def wait_for_log(pattern):
        deadline_s = time.monotonic() + 600
        while not (match := re.search(pattern, log.read_text())):
            assert launch.poll() is None and time.monotonic() < deadline_s, log.read_text()
            time.sleep(0.2)
        return match

    with log.open("w") as output:
        launch = subprocess.Popen(
            [*LAUNCH, "camera_height:=0.8", "sim:=true"],
            cwd=tmp_path,
            stdout=output,
            stderr=output,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
        )
    try:
        wait_for_log("Ready for an instruction")
        line = wait_for_log("ros2 topic pub .*")[0]
        subprocess.run(line, shell=True, cwd=tmp_path, check=True, timeout=60)
        assert wait_for_log(r"stopped \(|failed \(")[0] == "stopped (", log.read_text()
        wait_for_log(r"The navigator reports \w+ \(success\)")
        time.sleep(5)
        rests = re.findall(r"rests (\S+) m from the goal, after (\d+) collisions", log.read_text())
        assert float(rests[-1][0]) <= 3 < float(rests[0][0])
        assert rests[-1][1] == "0"
    finally:
        launch.send_signal(signal.SIGINT)
        launch.wait(30)


@needs_ros2
@pytest.mark.parametrize("argument", ["camera_height:=80", "camera_heigth:=1", "model:=absent"])
def test_ros2_launch_fails_on_a_bad_argument(argument, tmp_path):
    completed = subprocess.run([*LAUNCH, argument], cwd=tmp_path, capture_output=True, timeout=120)
    assert completed.returncode != 0
    assert re.search(
        rb"to 2\.5|Did you mean camera_height|absent", completed.stdout + completed.stderr
    )


@needs_ros2
def test_ros2_launch_shows_its_arguments(tmp_path):
    output = subprocess.check_output([*LAUNCH, "--show-args"], cwd=tmp_path, timeout=120)
    assert b"'camera_height':" in output and b"Metres above the floor" in output


@needs_ros2
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_ros2_launch(number, tmp_path):
    command, environment = [*LAUNCH, "sim:=true"], os.environ | {"PYTHONUNBUFFERED": "1"}
    launch = psutil.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, env=environment)
    assert any(b"Robot: generic" in line for line in launch.stdout)
    descendants = launch.children(recursive=True)
    launch.send_signal(number)
    launch.communicate(timeout=30)
    _, survivors = psutil.wait_procs(descendants, timeout=10)
    assert len(descendants) >= 3
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in survivors)
