"""Readers for rosbag2's two storage formats. Each returns what precedes a truncation."""

import sqlite3
import struct
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from mcap.exceptions import McapError
from mcap.reader import make_reader
from mcap.records import Channel, Chunk, DataEnd, McapRecord, Message, Metadata, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from zstandard import ZstdError

from vil_nav.recording.mcap_writer import METADATA_NAME

MAX_RECORD_BYTES = 2**30
# Topic, receive time in nanoseconds, and payload.
SerializedMessage = tuple[str, int, bytes]
# lz4 raises RuntimeError, and a corrupt length field can raise OverflowError.
_MCAP_ERRORS = (McapError, ZstdError, struct.error, ValueError, RuntimeError, OverflowError)


class Storage(ABC):
    """One storage file, indexed on construction. `types` and `encodings` are keyed by topic."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.types: dict[str, str] = {}
        self.encodings: dict[str, str] = {}
        self.metadata: dict[str, str] = {}
        self.message_count = 0
        self.is_incomplete = False

    @abstractmethod
    def read_messages(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        """Yield the messages on `topics`, in the order in which they were received."""


class McapStorage(Storage):
    """Reads sequentially, so it needs neither the summary section nor the footer."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._topics: dict[int, str] = {}
        self._is_sorted = True
        schemas, previous_ns = {}, 0
        for record in self._read_records():
            match record:
                case Schema():
                    schemas[record.id] = record.name
                case Channel():
                    self._topics[record.id] = record.topic
                    self.types[record.topic] = schemas.get(record.schema_id, "")
                    self.encodings[record.topic] = record.message_encoding
                case Metadata() if record.name == METADATA_NAME:
                    self.metadata = record.metadata
                case Message():
                    self.message_count += 1
                    self._is_sorted &= record.log_time >= previous_ns
                    previous_ns = record.log_time

    def read_messages(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        # In vil_nav's own recordings, the file order is the order of processing.
        if not (self._is_sorted or self.is_incomplete or self.metadata) and self._has_index():
            with self.path.open("rb") as file:
                for _, channel, message in make_reader(file).iter_messages(list(topics)):
                    yield channel.topic, message.log_time, message.data
            return
        for record in self._read_records():
            if isinstance(record, Message) and self._topics.get(record.channel_id) in topics:
                yield self._topics[record.channel_id], record.log_time, record.data

    def _has_index(self) -> bool:
        with self.path.open("rb") as file:
            try:
                summary = make_reader(file).get_summary()
            except (*_MCAP_ERRORS, OSError):
                return False
        return bool(summary and summary.chunk_indexes)

    def _read_records(self) -> Iterator[McapRecord]:
        with self.path.open("rb") as file:
            reader = StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
            try:
                for record in reader.records:
                    if isinstance(record, DataEnd):
                        return
                    yield from self._unpack_chunk(record) if isinstance(record, Chunk) else [record]
            except _MCAP_ERRORS:
                self.is_incomplete = True

    def _unpack_chunk(self, chunk: Chunk) -> list[McapRecord]:
        """A corrupt chunk is skipped, since the chunks after it are independent of it."""
        try:
            if chunk.uncompressed_size <= MAX_RECORD_BYTES:
                return breakup_chunk(chunk, validate_crc=True)
        except _MCAP_ERRORS:
            pass
        self.is_incomplete = True
        return []


class SqliteStorage(Storage):
    """Reads only the columns that every schema version has, so QoS profiles do not matter.

    With `recover`, SQLite applies the journal beside `path`, which modifies both files.
    """

    def __init__(self, path: Path, recover: bool = False) -> None:
        super().__init__(path)
        self._uri = path.absolute().as_uri() + ("" if recover else "?immutable=1")
        self._index: list[tuple[int, int, str]] = []
        with closing(self._connect()) as database:
            rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
            topics = {}
            for topic_id, topic, message_type, encoding in rows:
                topics[topic_id] = topic
                self.types[topic], self.encodings[topic] = message_type, encoding
            # By row, because a truncated file lacks pages of the timestamp index.
            query = "SELECT timestamp, id, topic_id FROM messages ORDER BY id"
            try:
                for time_ns, row_id, topic_id in database.execute(query):
                    if topic_id in topics and isinstance(time_ns, int):
                        self._index.append((time_ns, row_id, topics[topic_id]))
            except sqlite3.DatabaseError:
                self.is_incomplete = True
        self._index.sort()
        self.message_count = len(self._index)

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._uri, uri=True)
        # Without this, SQLite refuses a file that is shorter than its header states.
        database.execute("PRAGMA writable_schema = ON")
        database.execute("PRAGMA trusted_schema = OFF")
        return database

    def read_messages(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        query = "SELECT CAST(data AS BLOB) FROM messages WHERE id = ?"
        with closing(self._connect()) as database:
            for time_ns, row_id, topic in self._index:
                if topic not in topics:
                    continue
                try:
                    row = database.execute(query, (row_id,)).fetchone()
                except sqlite3.DatabaseError:
                    row = None
                if row and row[0]:
                    yield topic, time_ns, row[0]
                else:
                    self.is_incomplete = True
