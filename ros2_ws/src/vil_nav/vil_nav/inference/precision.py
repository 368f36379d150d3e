"""A bundle's graphs in fp32, int8 or fp16. Variants that it lacks are built once and cached."""

import hashlib
import logging
import tempfile
import warnings
from pathlib import Path
from typing import Literal

from vil_nav.errors import BundleError
from vil_nav.inference.backbones import (
    CACHE_VARIABLE,
    download_file,
    get_cache_directory,
    insert_weights,
)
from vil_nav.inference.manifest import HubFile, OnnxGraphSpec, compute_file_sha256

Precision = Literal["fp32", "fp16", "int8"]


def get_runnable_file(directory: Path, graph: OnnxGraphSpec, precision: Precision) -> Path:
    """Return the file of `graph` in `precision`, or in fp32 if it failed the int8 check."""
    if precision == "int8" and graph.int8_file:
        return directory / graph.int8_file
    allows_reduced_precision = graph.int8 or graph.int8_file
    return get_cached_graph(
        directory / graph.file, graph.weights, precision if allows_reduced_precision else "fp32"
    )


def get_cached_graph(graph: Path, weights: HubFile | None, precision: Precision) -> Path:
    if weights is None and precision == "fp32":
        return graph
    key = hashlib.sha256(
        f"{compute_file_sha256(graph)} {weights and weights.sha256}".encode()
    ).hexdigest()
    directory = get_cache_directory() / "graphs"
    stem = f"{graph.stem}-{key[:16]}-{precision}"
    # The name ends in the content's hash, so a corrupt entry is detected and rebuilt.
    for path in directory.glob(f"{stem}-*.onnx"):
        if path.stem.endswith(compute_file_sha256(path)[:16]):
            return path
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory) as temporary_directory:
            built_path = Path(temporary_directory) / "graph.onnx"
            if precision != "fp32":
                convert_graph = quantise_graph if precision == "int8" else _convert_graph_to_fp16
                convert_graph(get_cached_graph(graph, weights, "fp32"), built_path)
            elif weights:
                insert_weights(graph, download_file(weights), built_path)
            return built_path.replace(
                directory / f"{stem}-{compute_file_sha256(built_path)[:16]}.onnx"
            )
    except OSError as error:
        raise BundleError(
            f"The model cache {directory} cannot be written ({error.strerror}).",
            f"Set {CACHE_VARIABLE} to a writable directory with free space, or use a bundle from "
            "`vil-nav fetch --out`.",
        ) from error


def quantise_graph(graph: Path, output_path: Path, only_square: bool = False) -> None:
    """Quantise products with constant matrices to int8, with dynamic scaling of their inputs.

    With `only_square`, products with non-square matrices stay fp32.
    """
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    logging.disable(logging.WARNING)  # Suppress its advice to fold constants, which is done.
    try:
        model = onnx.load(graph, load_external_data=False)
        non_square_names = {
            tensor.name for tensor in model.graph.initializer if len(set(tensor.dims)) > 1
        }
        excluded_nodes = [
            node.name
            for node in model.graph.node
            if only_square and non_square_names & {*node.input}
        ]
        # Seven-bit weights cannot overflow on processors without VNNI.
        quantize_dynamic(
            model,
            output_path,
            ["MatMul"],
            per_channel=True,
            reduce_range=True,
            nodes_to_exclude=excluded_nodes,
        )
    finally:
        logging.disable(logging.NOTSET)


def _convert_graph_to_fp16(graph: Path, output_path: Path) -> None:
    """Convert the weights and operators to fp16. Inputs and outputs stay fp32."""
    import onnx
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(onnx.load(graph, load_external_data=False))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns of each weight that underflows in fp16.
        model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    model.topological_sort()
    onnx.save(model.model, output_path)
