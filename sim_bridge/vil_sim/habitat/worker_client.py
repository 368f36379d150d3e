"""Starts the Habitat worker process, calls its methods and diagnoses its failures."""

import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from vil_nav.errors import SimulatorError
from vil_nav.inference.gpus import select_gpu_index
from vil_sim.habitat import worker

PYTHON_VARIABLE = "VIL_NAV_HABITAT_PYTHON"
TIMEOUT_VARIABLE = "VIL_NAV_HABITAT_TIMEOUT_S"
_DEFAULT_TIMEOUT_S = 120
_PYTHON_REMEDY = f"Name a Python that has habitat-sim with --habitat-python or {PYTHON_VARIABLE}."
# These belong to this interpreter, or to ROS, and would break another.
_PRIVATE_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")


class WorkerClient:
    def __init__(self, python: str) -> None:
        self._python = os.path.expanduser(python or os.environ.get(PYTHON_VARIABLE, ""))
        environment = {"MAGNUM_LOG": "quiet", "HABITAT_SIM_LOG": "quiet"} | dict(os.environ)
        environment["LOCAL_RANK"] = str(select_gpu_index())
        for name in _PRIVATE_VARIABLES if self._python else ():
            environment.pop(name, None)
        self._python = self._python or sys.executable
        self._timeout_s = _read_timeout_s()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the worker
        client_socket, worker_socket = socket.socketpair()
        with client_socket, worker_socket:
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                client_socket.setsockopt(
                    socket.SOL_SOCKET, option, struct.pack("ll", self._timeout_s, 0)
                )
            try:
                self.process = subprocess.Popen(
                    [self._python, str(Path(worker.__file__)), str(worker_socket.fileno())],
                    stdin=subprocess.DEVNULL,
                    stdout=self._log,
                    stderr=self._log,
                    pass_fds=[worker_socket.fileno()],
                    env=environment,
                    start_new_session=True,
                )
            except OSError as error:
                cause = f"{self._python} cannot be run: {error.strerror}."
                raise SimulatorError(cause, _PYTHON_REMEDY) from None
            self._connection = Connection(client_socket.detach())

    def call_method(self, name: str, **arguments: Any) -> Any:
        try:
            worker.send_message(self._connection, call=name, **arguments)
            return worker.receive_message(self._connection)["result"]
        except BlockingIOError:
            self.close()
            raise SimulatorError(
                f"Habitat did not answer `{name}` within {self._timeout_s} s, and was stopped.",
                f"If it is only slow, raise {TIMEOUT_VARIABLE}.",
            ) from None
        except (EOFError, OSError):
            raise self._diagnose_exit(name) from None

    def _diagnose_exit(self, method_name: str) -> SimulatorError:
        try:
            exit_code = self.process.wait(5)
        except subprocess.TimeoutExpired:
            exit_code = 0
        self.close()
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        log_tail = " | ".join(self._log.read().decode(errors="replace").splitlines()[-3:])
        if "No module named 'habitat_sim'" in log_tail or "No module named 'numpy'" in log_tail:
            return SimulatorError(f"{self._python} has no habitat-sim.", _PYTHON_REMEDY)
        exit_description = (
            f"died ({signal.strsignal(-exit_code)})"
            if exit_code < 0
            else f"exited with {exit_code}"
        )
        remedy = "Set HABITAT_SIM_LOG=debug for more."
        if "EGL" in log_tail or "WindowlessContext" in log_tail:
            remedy = "It needs an NVIDIA driver, or Mesa's EGL (libegl-mesa0, libgl1-mesa-dri)."
        return SimulatorError(
            f"Habitat {exit_description} during `{method_name}`. Its log ends with: {log_tail!r}.",
            remedy,
        )

    def close(self) -> None:
        self._connection.close()
        if self.process.poll() is None:
            # The whole group, in case the interpreter is a wrapper script.
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def _read_timeout_s() -> int:
    text = os.environ.get(TIMEOUT_VARIABLE, str(_DEFAULT_TIMEOUT_S))
    if not text.isdecimal() or not 1 <= int(text) <= 86_400:
        raise SimulatorError(f"{TIMEOUT_VARIABLE} is {text!r}.", "Give whole seconds, 1 to 86400.")
    return int(text)
