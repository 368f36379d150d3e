"""Installing with old pip, with colcon's setup.py, and in Docker."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "ros2_ws/src/vil_nav"
SOURCES = ["build_support", "launch", "models", "ros2_ws/src", "sim_bridge", "training"]


def run_command(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


@pytest.fixture
def checkout(tmp_path):
    """A copy, since builds write into the source tree."""
    directory, ignore = tmp_path / "checkout", shutil.ignore_patterns("__pycache__", "*.egg-info")
    for name in SOURCES:
        shutil.copytree(ROOT / name, directory / name, symlinks=True, ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, directory)
    return directory


@pytest.fixture
def empty_environment(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv"


@pytest.mark.parametrize("is_isolated", [True, False])
def test_backend_never_builds_with_the_old_system_setuptools(tmp_path, is_isolated):
    system = tmp_path / "dist-packages"
    system.mkdir()
    (system / "setuptools.py").write_text('__version__ = "59.6.0"')
    overlay = tmp_path / ("pip-build-env-x" if is_isolated else "site-packages")
    overlay.symlink_to(sysconfig.get_path("purelib"))
    entries = [str(path) for path in (ROOT / "build_support", system, overlay)]
    code = f"import sys; sys.path += {entries}; from build_backend import build_wheel"
    result = run_command(sys.executable, "-I", "-S", "-B", "-c", code)
    assert (result.returncode == 0) == is_isolated, result.stderr
    assert ("is version 59.6.0" in result.stderr) != is_isolated


def test_pip_22_installs_the_package_with_system_site_packages(checkout, tmp_path):
    if not (interpreter := os.environ.get("VIL_NAV_TEST_PYTHON310")):
        pytest.skip("VIL_NAV_TEST_PYTHON310 does not name a Python 3.10")
    prefix = tmp_path / "venv"
    install = [prefix / "bin/python", "-m", "pip", "install", "--no-deps", "--no-compile"]
    for command in (
        [interpreter, "-m", "venv", "--system-site-packages", prefix],
        [*install, "pip==22.0.2", "setuptools==59.6.0"],
        [*install, checkout],
    ):
        result = run_command(*command)
        assert result.returncode == 0, result.stderr
    assert "Successfully installed vil-nav" in result.stdout
    assert sorted(os.listdir(prefix / "share/vil_nav/launch")) == sorted(
        path.name for path in (ROOT / "launch").iterdir() if path.is_file()
    )
    manifests = prefix.glob("lib/*/site-packages/vil_nav/models/*/manifest.json")
    assert {path.parent.name for path in manifests} == {"compact", "language", "semantic"}
    assert os.access(prefix / "lib/vil_nav/configure", os.X_OK)


def test_colcon_commands_use_the_active_environment(checkout, empty_environment, tmp_path):
    """colcon runs this setup.py command, under an interpreter other than the active one."""
    prefix, library = tmp_path / "install", tmp_path / "install/python"
    options = ["--prefix", prefix, "--install-lib", library, "--record", os.devnull]
    options += ["--single-version-externally-managed", "--no-compile"]
    source = checkout / PACKAGE.relative_to(ROOT)
    build = run_command(sys.executable, "setup.py", "install", *options, cwd=source)
    assert build.returncode == 0, build.stderr
    for name in ("compact", "language", "semantic"):
        installed = os.listdir(library / "vil_nav/models" / name)
        assert sorted(installed) == sorted(os.listdir(ROOT / "models" / name))

    def run_in(environment, executable, *arguments):
        variables = os.environ | {"PATH": str(environment / "bin"), "PYTHONPATH": str(library)}
        return run_command(prefix / executable, *arguments, env=variables, input="{}")

    assert "doctor" in run_in(Path(sys.prefix), "bin/vil-nav", "--help").stdout
    assert '"navigator"' in run_in(Path(sys.prefix), "lib/vil_nav/configure").stdout
    for executable in ("bin/vil-nav", "lib/vil_nav/configure", "lib/vil_nav/navigator"):
        result = run_in(empty_environment, executable)
        assert result.returncode == 1
        assert result.stderr.startswith(f"Error: {empty_environment}/bin/python3 cannot import")


def test_executables_in_an_inactive_environment_use_its_interpreter(empty_environment):
    directory = shutil.copytree(PACKAGE / "scripts", empty_environment / "lib/vil_nav")
    result = run_command(sys.executable, directory / "configure", input="{}")
    assert f"{empty_environment}/bin/python3 cannot import vil_nav" in result.stderr


def test_gpu_extra_includes_cuda_and_cudnn():
    tomllib = pytest.importorskip("tomllib")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"]["gpu"][0].startswith("onnxruntime-gpu[cuda,cudnn]")


def test_dockerfile_names_a_distribution_only_as_the_default_argument():
    lines = (ROOT / "Dockerfile").read_text().splitlines()
    instructions = [line for line in lines if not line.startswith("#")]
    assert [line for line in instructions if "jazzy" in line] == ["ARG ROS_DISTRO=jazzy"]
    assert "FROM ros:${ROS_DISTRO}-ros-base AS base" in instructions


@pytest.mark.parametrize(
    ("file_name", "uid_offset", "is_reported"),
    [
        ("fastrtps_port7411", 500, True),
        ("fastdds_1a2b", 500, True),
        ("fastrtps_port7411", 0, False),
        ("pulse-shm-1", 500, False),
    ],
)
def test_container_reports_shared_memory_of_another_uid(
    tmp_path, file_name, uid_offset, is_reported
):
    (tmp_path / file_name).touch()
    script = ROOT / "docker/check_shared_memory.sh"
    result = run_command(script, tmp_path, str(os.getuid() + uid_offset))
    assert (result.returncode, f"use --user {os.getuid()}." in result.stderr) == (0, is_reported)
