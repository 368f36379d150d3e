"""The vendors' message types, for a simulated robot on a computer that lacks their packages.

`definitions/` has the fields of the few types that are needed, which makes them the same on the
wire. ROS's own generators build each package once, into the cache.
"""

import ctypes
import hashlib
import importlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from filelock import FileLock

from vil_nav.errors import SimulatorError
from vil_nav.inference.backbones import get_cache_directory
from vil_nav.robots.profile import Profile
from vil_nav.ros.interfaces import HEAD_TYPES

DEFINITIONS = Path(__file__).with_name("definitions")
_PACKAGE_XML = """<package format="3">
<name>{name}</name><version>0.0.0</version><description>Field lists only</description>
<maintainer email="maintainers@example.invalid">vil_nav maintainers</maintainer>
<license>Apache-2.0</license><member_of_group>rosidl_interface_packages</member_of_group>
</package>"""
_CMAKE_LISTS = """cmake_minimum_required(VERSION 3.20)
project({name})
foreach(needed ament_cmake rosidl_default_generators {needs})
  find_package(${{needed}} REQUIRED)
endforeach()
if(SKIP_CPP_GENERATORS)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
endif()
rosidl_generate_interfaces({name} {files} DEPENDENCIES {needs})
ament_package()"""


def list_vendor_packages(profile: Profile) -> list[str]:
    head = [HEAD_TYPES[profile.head.interface].split("/")[0]] if profile.head else []
    driver = profile.driver
    create3 = ["irobot_create_msgs"] if driver.wheel_status_topic or driver.hazard_topic else []
    return head + create3 + (["kobuki_ros_interfaces"] if has_kobuki_events(profile) else [])


def has_kobuki_events(profile: Profile) -> bool:
    """A profile that names the topics of both bases is simulated with a Create 3."""
    driver = profile.driver
    return bool((driver.bumper_topic or driver.cliff_topic) and not driver.hazard_topic)


def build_packages(sources: Iterable[str | Path]) -> None:
    """Make packages importable here and in child processes. Installed ones are left alone."""
    for source in (DEFINITIONS / each for each in sources):
        if find_spec(source.name):
            continue
        prefix = _get_built_package(source)
        python_path = next(prefix.rglob(f"{source.name}/__init__.py")).parents[1]
        for variable, path in (("PYTHONPATH", python_path), ("LD_LIBRARY_PATH", prefix / "lib")):
            os.environ[variable] = os.pathsep.join(filter(None, (str(path), os.getenv(variable))))
        # This process read its library path when it started, so it is handed the libraries.
        for library in (prefix / "lib").glob("*.so"):
            ctypes.CDLL(str(library))
        sys.path.append(str(python_path))
        importlib.invalidate_caches()


def _get_built_package(source: Path) -> Path:
    files = sorted([*source.glob("msg/*.msg"), *source.glob("action/*.action")])
    texts = "".join(file.read_text("utf-8") for file in files)
    built_for = f"{sys.version}{np.__version__}{os.getenv('ROS_DISTRO')}"
    key = hashlib.sha256((texts + built_for).encode()).hexdigest()[:12]
    prefix = get_cache_directory() / "ros_types" / f"{source.name}-{key}"
    with FileLock(f"{prefix}.lock"), TemporaryDirectory(dir=prefix.parent) as scratch:
        if not prefix.exists():
            print(f"Building {source.name}, once...", file=sys.stderr)
            project = Path(shutil.copytree(source, Path(scratch, "source")))
            fields = {
                "name": source.name,
                "needs": " ".join({"std_msgs", *re.findall(r"^(\w+)/", texts, re.MULTILINE)}),
                "files": " ".join(str(file.relative_to(source)) for file in files),
            }
            (project / "package.xml").write_text(_PACKAGE_XML.format(**fields), "utf-8")
            (project / "CMakeLists.txt").write_text(_CMAKE_LISTS.format(**fields), "utf-8")
            _compile_package(project, Path(scratch)).rename(prefix)
    return prefix


def _compile_package(project: Path, scratch: Path) -> Path:
    wheels_prefix = create_wheels_prefix(scratch)
    ros = os.pathsep.join(filter(None, (os.getenv("AMENT_PREFIX_PATH"), wheels_prefix)))
    path = os.pathsep.join((str(Path(sys.executable).parent), os.getenv("PATH", os.defpath)))
    environment = os.environ | {"AMENT_PREFIX_PATH": ros, "CMAKE_PREFIX_PATH": ros, "PATH": path}
    settings = {
        "CMAKE_INSTALL_PREFIX": scratch / "install",
        "CMAKE_INSTALL_RPATH": "$ORIGIN",
        "Python3_EXECUTABLE": sys.executable,
        "BUILD_TESTING": "OFF",
        # The C++ type supports are half of the build time, and the wheels' rclpy uses none of them.
        "SKIP_CPP_GENERATORS": "ON" if ros == wheels_prefix else "OFF",
    }
    build, jobs = str(scratch / "build"), str(min(os.cpu_count() or 1, 8))
    configure = ["-S", str(project), "-B", build, *(f"-D{k}={v}" for k, v in settings.items())]
    for arguments in (configure, ["--build", build, "--target", "install", "--parallel", jobs]):
        try:
            command = ["cmake", *arguments]
            subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            detail = " ".join(str(getattr(error, "stderr", error)).split())[-600:]
            raise SimulatorError(
                f"The simulated robot's message types could not be built: {detail}",
                "Install a C++ compiler, make and Python's headers (build-essential and "
                "python3-dev), or the vendor's own ROS packages.",
            ) from error
    return scratch / "install"


def create_wheels_prefix(directory: Path) -> str | None:
    """Create a CMake prefix of the ROS wheels in `directory`. Return None without the wheels.

    Its CMake files name this Python's headers, instead of those of the wheels' build machine.
    """
    wheels, view = Path(sys.prefix), directory / "wheels"
    if not (wheels / "share/rosidl_default_generators").exists():
        return None
    shutil.copytree(wheels / "share", view / "share")
    for name in ("bin", "include", "lib"):
        (view / name).symlink_to(wheels / name)
    ours = f"{sysconfig.get_paths()['include']};{np.get_include()}"
    for file in view.glob("share/*/cmake/*generator_pyExport.cmake"):
        file.write_text(
            re.sub(r'/opt/python/[^"]*', lambda _: ours, file.read_text("utf-8")), "utf-8"
        )
    return str(view)
