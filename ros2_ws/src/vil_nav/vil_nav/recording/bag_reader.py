"""Messages from a ROS 2 bag or one of its storage files, also after an interrupted recording."""

import logging
import shutil
import sqlite3
import struct
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from rosbags.serde import SerdeError
from zstandard import ZstdDecompressor, ZstdError

from vil_nav.config.migrations import RECORDING_FORMAT
from vil_nav.errors import ConfigError
from vil_nav.file_types import (
    MCAP_SIGNATURE,
    SIGNATURE_BYTES,
    SQLITE_SIGNATURE,
    ZSTD_SIGNATURE,
    describe_file_type,
)
from vil_nav.recording.bag_layout import REMEDY, find_storage_files
from vil_nav.recording.bag_storage import MAX_RECORD_BYTES, McapStorage, SqliteStorage, Storage
from vil_nav.recording.mcap_writer import get_message_types

_DECODING_ERRORS = (SerdeError, ZstdError, struct.error, ValueError, AssertionError, IndexError)
_JOURNAL_SUFFIXES = ("-wal", "-journal")
_BLOCK_BYTES = 2**17


class BagReader:
    """`types` maps each topic to its message type. Only vil_nav's recordings have `metadata`.

    The bag's files are never modified. Decompression and journal recovery use temporary copies,
    which `close` or garbage collection deletes.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.types: dict[str, str] = {}
        self.metadata: dict[str, str] = {}
        self.undecodable_counts: Counter[str] = Counter()
        self._storages: list[Storage] = []
        self._has_lost_data = False
        self._temporary_directories: list[str] = []
        weakref.finalize(self, _remove_directories, self._temporary_directories)

    @classmethod
    def open(cls, path: Path) -> "BagReader":
        if not path.exists():
            raise ConfigError(f"{path} does not exist.", REMEDY)
        bag = cls(path.parent if path.name == "metadata.yaml" else path)
        try:
            bag._open_storages()
            bag._validate_content()
        except BaseException:
            bag.close()
            raise
        return bag

    def close(self) -> None:
        _remove_directories(self._temporary_directories)

    @property
    def is_truncated(self) -> bool:
        return self._has_lost_data or any(storage.is_incomplete for storage in self._storages)

    def read_messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, Any]]:
        """Yield the topic, the receive time in seconds and the message, in recording order."""
        for storage in self._storages:
            for topic, time_ns, payload in storage.read_messages(topics):
                try:
                    cdr = _decompress_message(payload)
                    message = get_message_types().deserialize_cdr(cdr, storage.types[topic])
                except _DECODING_ERRORS:
                    self.report_undecodable_message(topic)
                    continue
                yield topic, time_ns * 1e-9, message

    def report_undecodable_message(self, topic: str) -> None:
        self.undecodable_counts[topic] += 1
        if self.undecodable_counts[topic] == 1:
            logging.getLogger(__name__).warning("A message on %r is damaged.", topic)

    def _open_storages(self) -> None:
        paths, errors = [self.path], []
        if self.path.is_dir():
            paths, self._has_lost_data = find_storage_files(self.path)
        for path in paths:
            try:
                self._storages.append(self._open_storage(path))
            except _UnreadableFileError as error:
                errors.append(error)
        if not self._storages:
            raise errors[0]
        for skipped in errors:
            self._has_lost_data = True
            logging.getLogger(__name__).warning("%s It is skipped.", skipped.cause)
        for storage in self._storages:
            self.types |= storage.types
            self.metadata |= storage.metadata

    def _validate_content(self) -> None:
        if not any(storage.message_count for storage in self._storages):
            if self.is_truncated:
                raise ConfigError(
                    f"{self.path} is truncated or corrupt before its first complete message.",
                    "Copy it again, or record it again and end the recorder with Ctrl-C.",
                )
            raise ConfigError(f"{self.path} holds no messages.", "Check the recorded topics.")
        encodings = {name for storage in self._storages for name in storage.encodings.values()}
        if "cdr" not in encodings:
            raise ConfigError(
                f"The messages in {self.path} are serialised as {', '.join(sorted(encodings))}.",
                "Give a ROS 2 bag, whose serialisation format is cdr.",
            )
        RECORDING_FORMAT.check_version(self.metadata.get("format_version", 1), self.path)

    def _open_storage(self, source: Path) -> Storage:
        path = source
        is_compressed = _read_header(source).startswith(ZSTD_SIGNATURE)
        journals = [Path(f"{source}{suffix}") for suffix in _JOURNAL_SUFFIXES]
        journals = [journal for journal in journals if journal.is_file() and journal.stat().st_size]
        if is_compressed or journals:
            path = self._create_temporary_copy(source, journals, is_compressed)
        header = _read_header(path)
        if header.startswith(MCAP_SIGNATURE):
            return McapStorage(path)
        if header.startswith(SQLITE_SIGNATURE):
            try:
                return SqliteStorage(path, recover=bool(journals))
            except sqlite3.DatabaseError as error:
                cause = f"{source} is truncated, or is not a rosbag2 database: {error}."
                raise _UnreadableFileError(cause, REMEDY) from None
        if is_compressed and not header:
            cause = f"{source} is truncated or corrupt in its first Zstandard block."
            raise _UnreadableFileError(cause, "Copy it again.")
        file_type = describe_file_type(header) or "neither MCAP nor SQLite"
        raise _UnreadableFileError(f"{source} is not a ROS 2 bag: it is {file_type}.", REMEDY)

    def _create_temporary_copy(
        self, source: Path, journals: list[Path], is_compressed: bool
    ) -> Path:
        self._temporary_directories.append(mkdtemp(prefix="vil_nav_bag_"))
        copy = Path(self._temporary_directories[-1], source.name)
        try:
            if is_compressed:
                self._decompress_file(source, copy)
            else:
                for path in (source, *journals):
                    shutil.copyfile(path, copy.with_name(path.name))
        except OSError as error:
            raise ConfigError(
                f"{source} cannot be unpacked into {copy.parent.parent}: {error.strerror}.",
                "Free disk space there, or set TMPDIR to a directory that has enough.",
            ) from None
        return copy

    def _decompress_file(self, source: Path, destination: Path) -> None:
        """A truncated archive yields its complete blocks, and the storage reader detects it."""
        with source.open("rb") as compressed, destination.open("wb") as output:
            reader = ZstdDecompressor().stream_reader(compressed, read_across_frames=True)
            try:
                shutil.copyfileobj(reader, output, _BLOCK_BYTES)
            except ZstdError:
                self._has_lost_data = True


class _UnreadableFileError(ConfigError):
    """One storage file is unusable. The other files of a split bag may still be read."""


def _read_header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(SIGNATURE_BYTES)


def _decompress_message(payload: bytes) -> bytes:
    """CDR starts with a zero byte, so message compression is evident without metadata.yaml."""
    if not payload.startswith(ZSTD_SIGNATURE):
        return payload
    cdr = bytearray()
    for block in ZstdDecompressor().read_to_iter(payload):
        cdr += block
        if len(cdr) > MAX_RECORD_BYTES:
            raise ValueError(f"The message exceeds {MAX_RECORD_BYTES} bytes.")
    return bytes(cdr)


def _remove_directories(directories: list[str]) -> None:
    for directory in directories:
        shutil.rmtree(directory, ignore_errors=True)
