"""Exiting with the process that started this one, which may be killed without signalling it."""

import os
import signal
import threading
import time
from contextlib import suppress

from vil_nav.errors import ConfigError

SUPERVISOR_VARIABLE = "VIL_NAV_SUPERVISOR_PID"
_POLL_PERIOD_S = 0.05


def watch_supervisor() -> None:
    """Send SIGTERM to the main thread once the process in $VIL_NAV_SUPERVISOR_PID has exited.

    Without that variable this does nothing, so a node started by nohup or systemd outlives its
    parent.
    """
    value = os.environ.pop(SUPERVISOR_VARIABLE, "")
    if not value:
        return
    if not value.isdecimal():
        raise ConfigError(f"{SUPERVISOR_VARIABLE}={value!r} is not a process ID.", "Unset it.")
    threading.Thread(
        target=_terminate_after, args=(int(value),), name="supervisor", daemon=True
    ).start()


def _terminate_after(pid: int) -> None:
    # The open descriptor refers to one process even if its PID is reused, and needs no pidfd
    # support in the kernel. Reading it fails once the process is reaped; before that, state is Z.
    with (
        suppress(FileNotFoundError, ProcessLookupError),
        open(f"/proc/{pid}/stat", "rb", buffering=0) as stat,
    ):
        while os.pread(stat.fileno(), 1024, 0).rpartition(b") ")[2][:1] not in b"ZX":
            time.sleep(_POLL_PERIOD_S)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
