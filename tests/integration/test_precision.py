"""The selection of the graphs that may run in less than fp32."""

import numpy as np
import pytest
import torch
from torch import nn

from vil_nav.inference.manifest import OnnxGraphSpec
from vil_nav.inference.precision import get_runnable_file
from vil_nav.inference.sessions import OnnxSession
from vil_train.export.onnx_export import export_onnx
from vil_train.export.quantization_error import MAX_INT8_ERROR, select_int8_graphs


def build_layers(outlier_layer):
    """Square layers, then a feed-forward pair. `outlier_layer` gets a large, unused input."""
    torch.manual_seed(0)
    widths = [(768, 768), (768, 768), (768, 1536), (1536, 768)]
    linears = [nn.Linear(*shape) for shape in widths]
    if outlier_layer:
        linears[outlier_layer - 1].bias.data[0] = 1000
        linears[outlier_layer].weight.data[:, 0] = 0
    return nn.Sequential(*(layer for linear in linears for layer in (linear, nn.ReLU()))).eval()


@pytest.mark.parametrize(
    ("outlier_layer", "size_ratio"), [(None, 0.25), (3, 0.75), (1, 1)], ids=str
)
def test_int8_is_selected_only_within_the_error_limit(outlier_layer, size_ratio, tmp_path):
    network, inputs = build_layers(outlier_layer), {"input": torch.randn(1, 20, 768)}
    (fp32_path := tmp_path / "planner.onnx").write_bytes(export_onnx(network, inputs, {}))
    arrays, expected = {"input": inputs["input"].numpy()}, network(inputs["input"]).detach().numpy()
    graphs, errors = select_int8_graphs(
        tmp_path, {"planner": OnnxGraphSpec(file=fp32_path.name)}, {"planner": [(arrays, expected)]}
    )
    is_quantised = size_ratio < 1
    assert (errors["planner"] <= MAX_INT8_ERROR) == is_quantised
    assert len(list(tmp_path.iterdir())) == 1 + is_quantised
    files = {
        precision: get_runnable_file(tmp_path, graphs["planner"], precision)
        for precision in ("int8", "fp16")
    }
    assert files["int8"].stat().st_size / fp32_path.stat().st_size == pytest.approx(
        size_ratio, abs=0.02
    )
    assert (files["fp16"] != fp32_path) == is_quantised
    for file in files.values():
        error = np.linalg.norm(OnnxSession(file, "cpu", 1)(**arrays) - expected)
        assert error <= MAX_INT8_ERROR * np.linalg.norm(expected)
