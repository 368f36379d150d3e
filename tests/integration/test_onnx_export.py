"""Exported graphs: the backbones against the default bundle's, and the cache of structures."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from vil_nav.inference.backbones import CACHE_VARIABLE
from vil_nav.inference.precision import get_cached_graph
from vil_nav.inference.sessions import OnnxSession
from vil_train.backbones.registry import get_rgb_backbone, get_text_backbone
from vil_train.export.graph_cache import load_or_export_graph
from vil_train.export.onnx_export import export_onnx

DEFAULT_BUNDLE = Path(__file__).parents[2] / "models/compact"
REPOSITORY_PATH = str(Path(__file__).parents[2]).encode()


def list_input_names(graph_path):
    return sorted(value.name for value in onnx.load(graph_path).graph.input)


def count_int8_weights(graph_path):
    graph = onnx.load(graph_path).graph
    operands = {node.input[1] for node in graph.node if node.op_type == "MatMulInteger"}
    return sum(np.prod(tensor.dims) for tensor in graph.initializer if tensor.name in operands)


@pytest.mark.parametrize("name", ["rgb", "text"])
def test_backbone_matches_the_default_bundle(name, tmp_path):
    rng = np.random.default_rng(0)
    if name == "rgb":
        backbone, values = get_rgb_backbone(168), rng.integers(0, 256, (1, 168, 168, 3), np.uint8)
    else:
        backbone, values = get_text_backbone(), rng.integers(1000, 9000, (2, 11))
        values[1, 7:] = 0
    default_path = DEFAULT_BUNDLE / f"{name}_backbone.onnx"
    (exported_path := tmp_path / default_path.name).write_bytes(backbone.graph)
    assert list_input_names(exported_path) == list_input_names(default_path)
    assert len(backbone.graph) <= default_path.stat().st_size
    assert REPOSITORY_PATH not in backbone.graph

    paths = default_path, exported_path
    expected, actual = (
        OnnxSession(get_cached_graph(path, backbone.weights, "fp32"), "cpu", 1)(input=values)
        for path in paths
    )
    with torch.no_grad():
        eager = backbone.pretrained_module(torch.from_numpy(values)).numpy()
    for output in (actual, eager):
        np.testing.assert_allclose(output, expected, atol=1e-4 * np.abs(expected).max())
    expected_count, actual_count = (
        count_int8_weights(get_cached_graph(path, backbone.weights, "int8")) for path in paths
    )
    assert actual_count == expected_count > 0


def test_each_structure_is_exported_once(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    monkeypatch.setattr(torch.onnx, "export", exporter := Mock(wraps=torch.onnx.export))
    # The weights differ in each case, and the example's length is not part of the structure.
    for slope, example_length, export_count in [(0.1, 1, 1), (0.1, 3, 1), (0.5, 3, 2)]:
        network = nn.Sequential(nn.Linear(4, 4), nn.LeakyReLU(slope))
        example = {"input": torch.ones(example_length, 4)}
        graph = export_onnx(network, example, {"input": {0: "tokens"}})
        assert exporter.call_count == export_count
        (path := tmp_path / "graph.onnx").write_bytes(graph)
        for values in (torch.randn(1, 4), torch.randn(30, 4)):
            actual = OnnxSession(path, "cpu", 1)(input=values.numpy())
            np.testing.assert_allclose(actual, network(values).detach().numpy(), atol=1e-5)


def test_truncated_cache_entry_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    load_or_export_graph("key", lambda: b"first")
    (entry,) = tmp_path.glob("exports/*")
    entry.write_bytes(entry.read_bytes()[:-1])
    assert load_or_export_graph("key", lambda: b"second") == b"second"
    assert load_or_export_graph("key", lambda: b"third") == b"second"


def test_export_succeeds_with_an_unwritable_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "file"))
    assert load_or_export_graph("key", lambda: b"graph") == b"graph"
