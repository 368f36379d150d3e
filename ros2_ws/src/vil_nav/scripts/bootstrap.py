"""The start-up code of the executables in this directory. It needs only the standard library."""

import importlib
import os
import sys
from contextlib import suppress
from pathlib import Path


def run_module(module_name: str) -> None:
    """Call the `main` of `module_name`, under the interpreter that has the project."""
    _record_supervisor()
    _switch_interpreter()
    try:
        importlib.import_module(module_name).main()
    except KeyboardInterrupt:
        sys.exit(130)
    except ModuleNotFoundError as error:
        remedy = (
            "Source ROS 2's setup.bash."
            if error.name == "rclpy"
            else "Activate the virtual environment that has vil_nav's dependencies, or run "
            "pip install '.[cpu]' in a checkout ('.[cpu,sim]' for sim:=true)."
        )
        sys.exit(f"Error: {sys.executable} cannot import {error.name}. {remedy}")


def _record_supervisor() -> None:
    """Mark `ros2 launch` or `ros2 run` as the process to exit with; neither forwards SIGTERM."""
    parent_pid = os.getppid()
    with suppress(OSError):
        words = Path(f"/proc/{parent_pid}/cmdline").read_bytes().split(b"\0")
        names = [os.path.basename(word) for word in words[:3]]
        if names[1:] in ([b"ros2", b"launch"], [b"ros2", b"run"]):
            os.environ.setdefault("VIL_NAV_SUPERVISOR_PID", str(parent_pid))


def _switch_interpreter() -> None:
    """If this directory is in a virtual environment, restart under it, even when it is inactive.

    A colcon workspace has no interpreter, so there the first python3 on PATH is kept.
    """
    prefix = Path(os.path.abspath(sys.argv[0])).parent.parent.parent
    interpreter = prefix / "bin" / "python3"
    if (prefix / "pyvenv.cfg").is_file() and not prefix.samefile(sys.prefix):
        os.execv(interpreter, [str(interpreter), *sys.argv])
