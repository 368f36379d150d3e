"""A full disk, an oversized file or a wrong file type gives one message and no partial files."""

import errno
import gzip
import io
import os
import resource
import sys
import tracemalloc
from contextlib import contextmanager

import huggingface_hub
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from safetensors.numpy import save_file

from vil_nav import cli
from vil_nav.atomic_write import create_directory_atomically, write_atomically
from vil_nav.commands import fetch
from vil_nav.errors import BundleError, ConfigError
from vil_nav.inference.manifest import HubFile, compute_file_sha256
from vil_nav.inference.precision import get_cached_graph
from vil_nav.recording.mcap_writer import McapWriter
from vil_sim.datasets import json_files
from vil_sim.datasets.vln_ce import load_dataset
from vil_sim.report.runs import load_runs


@contextmanager
def limit_file_size(byte_count):
    """Writes past `byte_count` fail with EFBIG, as they fail with ENOSPC on a full disk."""
    previous = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, previous[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous)


@pytest.fixture
def backbone(tmp_path, monkeypatch):
    """A graph and its 1 MiB of weights, which a mock download returns."""
    shapes = {"input": [1, 512], "weight": [512, 512], "output": [1, 512]}
    values = [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]
    node = helper.make_node("MatMul", ["input", "weight"], ["output"])
    graph = helper.make_graph([node], "graph", values[:2], values[2:])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, tmp_path / "graph.onnx")
    weights = tmp_path / "weights.safetensors"
    save_file({"weight": np.ones((512, 512), np.float32)}, weights)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_: weights)
    monkeypatch.setenv("VIL_NAV_CACHE", str(tmp_path / "cache"))
    source = HubFile(repository="a/b", filename=weights.name, sha256=compute_file_sha256(weights))
    return tmp_path / "graph.onnx", source


def test_full_model_cache_raises_and_leaves_no_partial_file(backbone, tmp_path):
    with limit_file_size(2**19), pytest.raises(BundleError, match=r"cache.*File too large"):
        get_cached_graph(*backbone, "int8")
    assert not list((tmp_path / "cache/graphs").iterdir())
    assert get_cached_graph(*backbone, "int8").is_file()


def test_full_download_cache_is_reported_as_a_disk_error(backbone, monkeypatch):
    def fail_download(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail_download)
    with pytest.raises(BundleError, match=r"No space left.*HF_HOME"):
        get_cached_graph(*backbone, "fp32")


def run_failing_command(monkeypatch, capsys, command_main):
    monkeypatch.setattr(fetch, "main", command_main)
    with pytest.raises(SystemExit, match="1"):
        cli.main(["fetch"])
    (message,) = capsys.readouterr().err.splitlines()
    return message


@pytest.mark.parametrize("is_directory", [False, True])
def test_disk_full_error_names_the_output_path(tmp_path, monkeypatch, capsys, is_directory):
    (tmp_path / "existing").write_text("previous")
    output = tmp_path / ("new" if is_directory else "existing")

    def write_output():
        with limit_file_size(2**16):
            if is_directory:
                with create_directory_atomically(output) as directory:
                    (directory / "file").write_bytes(bytes(2**17))
            write_atomically(output, bytes(2**17))

    message = run_failing_command(monkeypatch, capsys, write_output)
    assert message.startswith(f"Error: Cannot write {output}: File too large.")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"existing": "previous"}


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (EOFError("ended early"), "truncated: ended early"),
        (MemoryError(), "not enough memory"),
        (RuntimeError("I/O error: No space left on device"), "Free disk space"),
    ],
)
def test_resource_errors_of_libraries_are_one_message(monkeypatch, capsys, error, expected):
    def raise_error():
        raise error

    assert expected in run_failing_command(monkeypatch, capsys, raise_error)


def test_a_result_is_printed_in_an_ascii_locale(monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", stdout)
    monkeypatch.setattr(fetch, "main", lambda: {"model": "café"})
    with pytest.raises(SystemExit, match="0"):
        cli.main(["fetch"])
    assert stdout.buffer.getvalue() == b"model: caf\\xe9\n"


@pytest.mark.parametrize("is_gzip", [False, True])
def test_an_oversized_dataset_is_not_read_into_memory(tmp_path, monkeypatch, is_gzip):
    monkeypatch.setattr(json_files, "MAX_JSON_BYTES", 2**25)
    path, content = tmp_path / "episodes.json", b'{"episodes": ['.ljust(2**25 + 1)
    path.write_bytes(gzip.compress(content, 1) if is_gzip else content)
    tracemalloc.start()
    try:
        with pytest.raises(ConfigError, match="holds more than"):
            load_dataset(path)
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


def test_a_recording_is_neither_results_nor_a_dataset(tmp_path):
    path = tmp_path / "run.mcap"
    McapWriter(path, {}).close()
    for argument in (path, tmp_path):
        with pytest.raises(ConfigError, match="recording, which `vil-nav replay` reads"):
            load_runs([argument], 10)
    with pytest.raises(ConfigError, match="it is an MCAP recording"):
        load_dataset(path)
