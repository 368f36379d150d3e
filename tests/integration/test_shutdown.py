"""When a node exits with its parent, and when it must not."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.ros.supervisor import SUPERVISOR_VARIABLE

SCRIPTS = Path(__file__).parents[2] / "ros2_ws/src/vil_nav/scripts"
NODE = """
import os, time, types
from vil_nav.ros.node_runner import run_node

def build(node, settings):
    print(os.getpid(), flush=True)
    time.sleep(float(os.environ["BUILD_S"]))
    return types.SimpleNamespace(close=lambda: print("closed", flush=True))

def main():
    run_node("probe", build)
"""


def wait_for_exit(process, timeout_s):
    deadline_s = time.monotonic() + timeout_s
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline_s:
                return False
            time.sleep(0.02)
    return True


@pytest.fixture
def start_node(tmp_path):
    """Start a node from a shell script with the given name and verb, which forwards no signal."""
    (tmp_path / "probe.py").write_text(NODE)
    nodes = []

    def start(parent_name, verb, prefix="", build_s=0):
        script = tmp_path / parent_name
        code = "import bootstrap; bootstrap.run_module('probe')"
        script.write_text(f'{prefix} "{sys.executable}" -B -c "{code}" &\nwait\n')
        variables = {"PYTHONPATH": f"{tmp_path}:{SCRIPTS}", "BUILD_S": str(build_s)}
        parent = subprocess.Popen(
            ["sh", script, verb], stdout=subprocess.PIPE, text=True, env=os.environ | variables
        )
        nodes.append(psutil.Process(int(parent.stdout.readline())))
        time.sleep(0.2)
        return parent, nodes[-1]

    yield start
    for node in nodes:
        with suppress(psutil.NoSuchProcess):
            node.kill()


@pytest.mark.parametrize(("verb", "number"), [("launch", signal.SIGKILL), ("run", signal.SIGTERM)])
def test_node_closes_when_its_ros2_parent_dies(start_node, verb, number):
    parent, node = start_node("ros2", verb)
    parent.send_signal(number)
    assert wait_for_exit(node, 10)
    assert parent.communicate()[0] == "closed\n"


def test_node_exits_during_a_slow_start(start_node):
    parent, node = start_node("ros2", "launch", build_s=60)
    parent.kill()
    parent.wait()
    assert wait_for_exit(node, 10)


def test_node_under_nohup_survives_its_shell_and_sighup(start_node):
    parent, node = start_node("start_robot.sh", "run", prefix="nohup")
    parent.kill()
    node.send_signal(signal.SIGHUP)
    assert not wait_for_exit(node, 1)
    node.terminate()
    assert parent.communicate(timeout=10)[0] == "closed\n"


def test_driving_navigator_stops_the_base_when_its_supervisor_is_killed(node_fixture, monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as supervisor:
        monkeypatch.setenv(SUPERVISOR_VARIABLE, str(supervisor.pid))
        fixture = node_fixture().start_driving()
        supervisor.kill()
    fixture.client.navigator = None  # Its exit is expected.
    fixture.wait_until(lambda: fixture.process.poll() is not None)
    fixture.spin_for(0.2)
    assert (fixture.process.returncode, fixture.commands[-1]) == (0, ZERO_VELOCITY)
    assert fixture.robot.pose.x < 1
