"""Shared fixtures and hooks. Every test stays on the local host, outside the user's ROS domain."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import vil_nav
from support import ros_free, scheduling
from vil_sim.ros.isolation import isolate_ros

isolate_ros()
# Navigators under test run the scripted policy, which is in this directory.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, (str(Path(__file__).parent), os.environ.get("PYTHONPATH")))
)


def pytest_addoption(parser):
    parser.addoption(
        "--ros-free", action="store_true", help="Omit test modules that import ROS or PyTorch."
    )


def pytest_configure(config):
    config.addinivalue_line("markers", f"{scheduling.REAL_TIME}: needs sensor data on time")


def pytest_ignore_collect(collection_path, config):
    if config.getoption("ros_free") and ros_free.imports_ros_or_torch(collection_path):
        return True
    return None


def pytest_collection_modifyitems(items):
    scheduling.schedule_tests(items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    scheduling.lower_worker_priority(item)


def _get_path_from_environment(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name {what}")
    return Path(os.environ[variable]).absolute()


@pytest.fixture(scope="session")
def public_data():
    return _get_path_from_environment("VIL_NAV_TEST_DATA", "the directory of public test data")


@pytest.fixture(scope="session")
def reference():
    return _get_path_from_environment(
        "VIL_NAV_TEST_REFERENCE", "the directory of the published code's decisions"
    )


@pytest.fixture(scope="session")
def habitat_python():
    return str(
        _get_path_from_environment("VIL_NAV_HABITAT_PYTHON", "a Python that has habitat-sim")
    )


@pytest.fixture(scope="session")
def policy():
    return vil_nav.load_policy(device="cpu", threads=1)


@pytest.fixture
def node_fixture():
    from support.node_fixture import NodeFixture

    with ExitStack() as stack:
        yield lambda *arguments, **options: NodeFixture(stack, *arguments, **options)


@pytest.fixture(scope="session")
def command():
    """Run `vil-nav ... --json` in a process of its own, and return what it prints."""

    def run_command(*arguments, **options):
        line = [sys.executable, "-m", "vil_nav.cli", *map(str, arguments), "--json"]
        completed = subprocess.run(line, capture_output=True, text=True, timeout=1800, **options)
        assert "Traceback" not in completed.stderr, completed.stderr
        result = json.loads(completed.stdout)
        assert bool(completed.returncode) == ("error" in result or result.get("success") is False)
        return result

    return run_command
