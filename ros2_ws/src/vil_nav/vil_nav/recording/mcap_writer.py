"""An MCAP file of ROS 2 messages that is valid after every flush, even if the process is killed."""

import os
from functools import cache
from importlib.metadata import version
from pathlib import Path

from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from vil_nav.config.migrations import RECORDING_FORMAT

METADATA_NAME = "vil_nav"
_WHEEL_STATUS = """std_msgs/Header header
int16 current_ma_left
int16 current_ma_right
int16 pwm_left
int16 pwm_right
bool wheels_enabled"""


@cache
def get_message_types() -> Typestore:
    """The types that the navigator reads are serialised identically from Humble to Jazzy."""
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg(_WHEEL_STATUS, "irobot_create_msgs/msg/WheelStatus"))
    return store


class McapWriter:
    """`close` adds the index, without which viewers read the file from its start."""

    def __init__(self, path: Path, metadata: dict[str, str]) -> None:
        self._file = path.open("xb")
        self._writer = Writer(self._file, chunk_size=2**62, enable_data_crcs=False)
        self._writer.start("ros2", f"vil_nav {version('vil-nav')}")
        self._writer.add_metadata(
            METADATA_NAME, {"format_version": str(RECORDING_FORMAT.current_version)} | metadata
        )
        self._channels: dict[str, int] = {}
        self._schemas: dict[str, int] = {}
        trailer = RecordBuilder()
        DataEnd(0).write(trailer)
        Footer(0, 0, 0).write(trailer)
        self._trailer = trailer.end() + MCAP0_MAGIC
        self.flush()

    def write_message(self, topic: str, message_type: str, time_ns: int, cdr: bytes) -> None:
        if message_type not in self._schemas:
            text, _ = get_message_types().generate_msgdef(message_type, ros_version=2)
            schema = self._writer.register_schema(message_type, "ros2msg", text.encode())
            self._schemas[message_type] = schema
        if topic not in self._channels:
            schema = self._schemas[message_type]
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema)
        self._writer.add_message(self._channels[topic], time_ns, cdr, time_ns)

    def flush(self) -> None:
        """Write the open chunk, and after it a trailer that the next chunk overwrites."""
        self._writer.flush()
        self._file.write(self._trailer)
        self._file.flush()
        self._file.seek(-len(self._trailer), os.SEEK_CUR)

    def close(self) -> None:
        with self._file:
            self._writer.finish()
            self._file.truncate()
