"""`record:=DIR`: the navigator's inputs and decisions, written on a separate thread."""

import json
import math
import queue
import shutil
import threading
import time
from contextlib import closing
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from rclpy.serialization import serialize_message

from vil_nav.errors import ConfigError
from vil_nav.messages.vendor_messages import DEFINITIONS
from vil_nav.robots.profile import Profile
from vil_nav.ros.node_parameters import NodeParameters

_FLUSH_PERIOD_S = 0.5
_MAX_QUEUED_BYTES = 2**28
_MIN_FREE_BYTES = 2**29
# Between instructions, large messages are recorded at this period.
_IDLE_PERIOD_S = 1.0
_LARGE_TYPES = ("Image", "CompressedImage", "OccupancyGrid", "LaserScan")


def register_vendor_types() -> None:
    """Add the vendors' message types to those that recordings can hold."""
    from rosbags.typesys import get_types_from_msg

    from vil_nav.recording.mcap_writer import get_message_types

    store = get_message_types()
    for name, definition in DEFINITIONS.items():
        if name not in store.types:
            store.register(get_types_from_msg(definition, name))


class Recorder:
    """With a slow or full disk it drops messages, and never blocks the control loop."""

    def __init__(self, directory: Path, logger: Any) -> None:
        self._directory, self._logger = directory.expanduser(), logger
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._make_directory_error(error) from error
        self._queue: queue.SimpleQueue[tuple[str, str, int, bytes] | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._recorded_s: dict[str, float] = {}
        self._added_bytes = self._written_bytes = self._dropped_count = 0

    def start_recording(self, profile: Profile, parameters: NodeParameters, model: str) -> None:
        # Slow to import, and most runs do not record.
        from vil_nav.recording.mcap_writer import McapWriter

        register_vendor_types()
        path = self._directory / f"vil_nav_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}.mcap"
        options = json.dumps(asdict(parameters.build_navigation_config()))
        try:
            writer = McapWriter(
                path, {"profile": profile.model_dump_json(), "options": options, "model": model}
            )
        except OSError as error:
            raise self._make_directory_error(error) from error
        self._logger.info(f"Recording to {path}")
        self._thread = threading.Thread(target=self._write_messages, args=[writer], daemon=True)
        self._thread.start()

    def record_message(self, topic: str, message: Any, time_ns: int, *, is_busy: bool) -> None:
        message_class, now_s = type(message), time.monotonic()
        if self._thread and not self._thread.is_alive():
            return
        if message_class.__name__ in _LARGE_TYPES and not is_busy:
            if now_s - self._recorded_s.get(topic, -math.inf) < _IDLE_PERIOD_S:
                return
            self._recorded_s[topic] = now_s
        if self._added_bytes - self._written_bytes > _MAX_QUEUED_BYTES:
            self._dropped_count += 1
            self._logger.warning(
                f"The disk is too slow: {self._dropped_count} messages were not recorded.",
                throttle_duration_sec=10,
            )
            return
        cdr = serialize_message(message)
        self._added_bytes += len(cdr)
        self._queue.put(
            (
                topic,
                f"{message_class.__module__.split('.')[0]}/msg/{message_class.__name__}",
                time_ns,
                cdr,
            )
        )

    def close(self) -> None:
        self._queue.put(None)
        if self._thread:
            self._thread.join()

    def _write_messages(self, writer: Any) -> None:
        flushed_s = time.monotonic()
        try:
            with closing(writer):
                while entry := self._queue.get():
                    writer.write_message(*entry)
                    self._written_bytes += len(entry[-1])
                    if time.monotonic() - flushed_s > _FLUSH_PERIOD_S or entry[0].endswith(
                        "/status"
                    ):
                        writer.flush()
                        flushed_s = time.monotonic()
                        if shutil.disk_usage(self._directory).free < _MIN_FREE_BYTES:
                            raise OSError(f"under {_MIN_FREE_BYTES >> 20} MiB of the disk are free")
        except OSError as error:
            self._logger.error(f"Recording has ended: {error}. What was written so far is kept.")

    def _make_directory_error(self, error: OSError) -> ConfigError:
        cause = f"Cannot record to {self._directory}: {error.strerror}."
        return ConfigError(cause, "Give record a writable directory.")
