"""Decides whether a graph may run in int8, from its error against fp32 on recorded inputs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vil_nav.geometry import Array
from vil_nav.inference.manifest import OnnxGraphSpec
from vil_nav.inference.precision import get_runnable_file, quantise_graph
from vil_nav.inference.sessions import OnnxSession
from vil_nav.policy.view_cache import encode_each_view
from vil_train.export.subgraphs import list_outputs

# Relative L2 errors of a graph's output. A one-pixel shift changes CLIP's by about 0.1.
MAX_ENCODER_INT8_ERROR, MAX_INT8_ERROR = 0.1, 0.05
# A smaller graph gains too little time from int8.
_MIN_GRAPH_BYTES = 2**23
GraphCall = tuple[dict[str, Array], Any]


def select_int8_graphs(
    directory: Path, graphs: Mapping[str, OnnxGraphSpec], calls: Mapping[str, Sequence[GraphCall]]
) -> tuple[dict[str, OnnxGraphSpec], dict[str, float]]:
    """Return `graphs` with int8 enabled where the error is within its limit, and the errors."""
    selected, errors = dict(graphs), {}
    for name, graph in graphs.items():
        limit = (
            MAX_ENCODER_INT8_ERROR
            if name.startswith(("rgb", "text", "detector"))
            else MAX_INT8_ERROR
        )
        for candidate in _generate_int8_candidates(directory, name, graph):
            errors[name] = _measure_int8_error(
                get_runnable_file(directory, candidate, "int8"), name, calls[name], directory
            )
            if errors[name] <= limit:
                selected[name] = candidate
                break
    return selected, errors


def _generate_int8_candidates(
    directory: Path, name: str, graph: OnnxGraphSpec
) -> Iterator[OnnxGraphSpec]:
    """Most quantised first. A candidate's file is kept only if iteration stops at it."""
    if graph.weights:
        yield graph.model_copy(update={"int8": True})
    # The depth network is all convolutions, which stay fp32.
    elif name != "depth" and (directory / graph.file).stat().st_size >= _MIN_GRAPH_BYTES:
        int8_path = directory / f"{name}.int8.onnx"
        # Outliers concentrate in the feed-forward layers, whose matrices are not square.
        for only_square in (False, True):
            quantise_graph(directory / graph.file, int8_path, only_square)
            yield graph.model_copy(update={"int8_file": int8_path.name})
        int8_path.unlink()


def _measure_int8_error(
    int8_file: Path, name: str, calls: Sequence[GraphCall], directory: Path
) -> float:
    session = OnnxSession(int8_file, "cpu", threads=0)
    actual = [
        encode_each_view(session, inputs["input"]) if name.startswith("rgb") else session(**inputs)
        for inputs, _ in calls
    ]
    expected = [output for _, output in calls]
    if name == "detector_backbone":
        actual, expected = (
            list(map(_weight_boxes_by_confidence, outputs)) for outputs in (actual, expected)
        )
    elif name.endswith("_backbone"):  # The error is measured after the trained layers.
        head_session = OnnxSession(
            directory / f"{name.removesuffix('_backbone')}.onnx", "cpu", threads=0
        )
        actual, expected = (
            [head_session(input=output) for output in outputs] for outputs in (actual, expected)
        )
    return float(np.max(list(map(_compute_relative_error, actual, expected))))


def _weight_boxes_by_confidence(boxes: Array) -> Array:
    """Confidences, and box centres multiplied by them."""
    return np.concatenate([boxes[..., 1:2], boxes[..., 1:2] * boxes[..., 2:]], axis=-1)


def _compute_relative_error(actual: Any, expected: Any) -> float:
    """The largest relative L2 error of any output."""
    errors = [
        np.linalg.norm(output - reference) / (np.linalg.norm(reference) + 1e-9)
        for output, reference in zip(list_outputs(actual), list_outputs(expected), strict=True)
    ]
    return float(np.max(errors))
