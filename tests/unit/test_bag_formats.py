"""Bags as rosbag2 writes them, complete or interrupted."""

import shutil
import sqlite3
import tempfile
from contextlib import closing

import numpy as np
import pytest
import yaml
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from vil_nav.errors import ConfigError
from vil_nav.navigation.config import NavigationConfig
from vil_nav.recording.bag_reader import BagReader
from vil_nav.recording.mcap_writer import get_message_types
from vil_nav.recording.replay import replay_bag
from vil_nav.ros.node_parameters import NodeParameters

STRING = "std_msgs/msg/String"
INDICES = list(range(60))
PLUGINS = pytest.mark.parametrize("plugin", [StoragePlugin.SQLITE3, StoragePlugin.MCAP], ids=str)


def serialize_message(index):
    """About 50 kB that compresses poorly, so that a file has several chunks and blocks."""
    text = f"{index} {np.random.default_rng(index).bytes(25_000).hex()}"
    return bytes(get_message_types().serialize_cdr(get_message_types().types[STRING](text), STRING))


def write_bag(path, plugin=StoragePlugin.SQLITE3, mode=None, indices=INDICES):
    """Return the storage file."""
    writer = Writer(path, version=8, storage_plugin=plugin)
    if mode:
        writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/text", STRING, typestore=get_message_types())
        for index in indices:
            writer.write(connection, 10**9 + index, serialize_message(index))
    return next(file for file in path.iterdir() if file.name != "metadata.yaml")


def write_mcap(path, encoding="cdr", **options):
    with path.open("wb") as file:
        writer = McapWriter(file, chunk_size=2**17, **options)
        writer.start("ros2")
        channel = writer.register_channel(
            "/text", encoding, writer.register_schema(STRING, "", b"")
        )
        for index in INDICES:
            writer.add_message(channel, index, serialize_message(index), index)
        writer.finish()
    return path


def edit_metadata(directory, edit):
    metadata = yaml.safe_load((directory / "metadata.yaml").read_text())
    edit(metadata["rosbag2_bagfile_information"])
    (directory / "metadata.yaml").write_text(yaml.safe_dump(metadata))


def read_bag(path):
    """Return the messages' indices, and whether data was lost."""
    with closing(BagReader.open(path)) as bag:
        indices = [int(message.data.split()[0]) for *_, message in bag.read_messages(["/text"])]
        return indices, bag.is_truncated


@pytest.fixture(autouse=True)
def check_temporary_files(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    yield
    assert not list(directory.iterdir())


@PLUGINS
@pytest.mark.parametrize("mode", [None, CompressionMode.FILE, CompressionMode.MESSAGE], ids=str)
def test_every_compression_with_and_without_metadata(tmp_path, plugin, mode):
    directory = tmp_path / "my bag #1?"
    write_bag(tmp_path / "bag", plugin, mode)
    (tmp_path / "bag").rename(directory)
    (storage,) = directory.glob("bag*")
    metadata = directory / "metadata.yaml"
    assert read_bag(directory) == read_bag(storage) == read_bag(metadata) == (INDICES, False)
    metadata.write_text("")
    assert read_bag(directory) == (INDICES, False)
    metadata.unlink()
    assert read_bag(directory) == (INDICES, False)


@PLUGINS
def test_qos_that_differs_between_metadata_and_storage(tmp_path, plugin):
    def set_qos(information):
        topic = information["topics_with_message_count"][0]["topic_metadata"]
        topic["offered_qos_profiles"] = "- history: 3\n  depth: 0\n  reliability: 2"

    write_bag(tmp_path / "bag", plugin)
    edit_metadata(tmp_path / "bag", set_qos)
    assert read_bag(tmp_path / "bag") == (INDICES, False)


@PLUGINS
def test_messages_come_in_time_order(tmp_path, plugin):
    write_bag(tmp_path / "bag", plugin, indices=INDICES[1::2] + INDICES[::2])
    assert read_bag(tmp_path / "bag") == (INDICES, False)


@PLUGINS
@pytest.mark.parametrize("mode", [None, CompressionMode.FILE], ids=str)
def test_a_truncated_file_gives_its_first_messages(tmp_path, plugin, mode):
    storage = write_bag(tmp_path / "bag", plugin, mode)
    content = storage.read_bytes()
    storage.write_bytes(content[: len(content) * 3 // 5])
    indices, is_truncated = read_bag(tmp_path / "bag")
    assert is_truncated and len(indices) >= 20 and indices == INDICES[: len(indices)]
    storage.write_bytes(content[:200])
    with pytest.raises(ConfigError, match="truncated"):
        read_bag(tmp_path / "bag")


@pytest.mark.parametrize("compression", CompressionType, ids=str)
def test_a_corrupt_chunk_loses_only_its_messages(tmp_path, compression):
    path = write_mcap(tmp_path / "bag.mcap", compression=compression)
    assert read_bag(path) == (INDICES, False)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size * 21 // 40)
        file.write(bytes(64))
    indices, is_truncated = read_bag(path)
    assert is_truncated and len(indices) == 57 and indices[-1] == INDICES[-1]


@PLUGINS
def test_a_split_bag_that_was_killed_while_compressing(tmp_path, plugin):
    directory = tmp_path / "bag"
    directory.mkdir()
    for split in range(12):
        mode = CompressionMode.FILE if split < 11 else None
        storage = write_bag(tmp_path / f"split{split}", plugin, mode, INDICES[5 * split :][:5])
        last = storage.rename(directory / f"bag_{split}{''.join(storage.suffixes)}")
    last.with_name(f"{last.name}.zstd").write_bytes(b"\x28\xb5\x2f\xfd")
    assert read_bag(directory) == (INDICES, False)
    (directory / f"bag_12{last.suffix}").touch()
    assert read_bag(directory) == (INDICES, True)


def test_a_missing_split_is_named(tmp_path, caplog):
    write_bag(tmp_path / "bag")
    edit_metadata(tmp_path / "bag", lambda info: info["relative_file_paths"].append("bag_1.db3"))
    assert read_bag(tmp_path / "bag") == (INDICES, True)
    assert "lacks bag_1.db3" in caplog.text


def test_messages_in_the_write_ahead_log_are_read_without_modifying_the_bag(tmp_path):
    storage = write_bag(tmp_path / "live", indices=INDICES[:5])
    with closing(sqlite3.connect(storage)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        rows = [(10**9 + index, serialize_message(index)) for index in INDICES[5:]]
        database.executemany("INSERT INTO messages(topic_id, timestamp, data) VALUES(1,?,?)", rows)
        database.commit()
        killed = shutil.copytree(tmp_path / "live", tmp_path / "killed")
    before = {path.name: path.read_bytes() for path in killed.iterdir()}
    assert before[f"{storage.name}-wal"]
    assert read_bag(killed) == (INDICES, False)
    assert {path.name: path.read_bytes() for path in killed.iterdir()} == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"#ROSBAG V2.0\n", "ROS 1 bag"),
        (b"glTF\x02", "GLB scene"),
        (b"{}", "neither MCAP nor SQLite"),
    ],
)
def test_a_file_of_another_type_is_named(tmp_path, content, message):
    (tmp_path / "run.bag").write_bytes(content)
    with pytest.raises(ConfigError, match=message):
        read_bag(tmp_path / "run.bag")


def test_unusable_bags_name_their_cause(tmp_path):
    with pytest.raises(ConfigError, match=r"no \.mcap or \.db3 file"):
        read_bag(tmp_path)
    with pytest.raises(ConfigError, match="serialised as protobuf"):
        read_bag(write_mcap(tmp_path / "monday.mcap", "protobuf"))
    write_mcap(tmp_path / "tuesday.mcap")
    with pytest.raises(ConfigError, match="2 separate recordings"):
        read_bag(tmp_path)
    with pytest.raises(ConfigError, match="holds no messages"):
        read_bag(write_bag(tmp_path / "bag", indices=[]))
    edit_metadata(tmp_path / "bag", lambda info: info.update(compression_format="zlib"))
    with pytest.raises(ConfigError, match="compression_format 'zlib'"):
        read_bag(tmp_path / "bag")


def test_a_replay_without_a_decision_reports_the_sensor_fault(tmp_path, policy):
    with Writer(tmp_path / "bag", version=8) as writer:
        store = get_message_types()
        text = store.serialize_cdr(store.types[STRING]("Go to the sofa."), STRING)
        writer.write(
            writer.add_connection("/vil_nav/instruction", STRING, typestore=store), 1, text
        )
        odometry = writer.add_connection("/odom", "nav_msgs/msg/Odometry", typestore=store)
        writer.write(odometry, 2, b"\0\1\0\0")
    bag, profile = (
        BagReader.open(tmp_path / "bag"),
        NodeParameters(robot="turtlebot4").build_profile(),
    )
    with pytest.raises(ConfigError, match=r"Nothing has arrived on /odom.*cannot be decoded"):
        replay_bag(bag, policy, profile, NavigationConfig(), None, lambda *_: None)
