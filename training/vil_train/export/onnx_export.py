"""Writing a torch module as an ONNX graph.

The exporter sees weights only as graph inputs, so its result is valid for any values of them.
"""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.func import functional_call

from vil_train.export.graph_cache import load_or_export_graph

# The exporter's lowest opset, and the IR version that introduced it: ONNX Runtime 1.14 has both.
OPSET_VERSION, IR_VERSION = 18, 8
# The exporter treats an axis of length 0 or 1 as static, also after a slice.
_EXAMPLE_AXIS_LENGTH = 5
Tensors = Mapping[str, Tensor]
DynamicAxes = Mapping[str, Mapping[int, str]]


class ExportWrapper(nn.Module):
    """A function of some of a network's layers, as the module that the exporter needs."""

    def __init__(
        self, network: nn.Module, function: Callable[..., Any], input_names: Iterable[str]
    ) -> None:
        super().__init__()
        self.network, self.function, self.input_names = network, function, list(input_names)

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(**dict(zip(self.input_names, inputs, strict=True)))


def export_onnx(module: nn.Module, inputs: Tensors, dynamic_axes: DynamicAxes) -> bytes:
    """Export `module` with its weights. Only the types and static sizes of `inputs` matter."""
    inputs = _build_example_inputs(inputs, dynamic_axes)
    structure, weights = _trace_structure(module.eval(), inputs)
    cache_key = [structure, {name: dynamic_axes.get(name) for name in inputs}]
    graph = load_or_export_graph(
        cache_key, lambda: export_without_weights(module, inputs, dynamic_axes, weights)
    )
    return _embed_weights(graph, weights)


def export_without_weights(
    module: nn.Module,
    inputs: Tensors,
    dynamic_axes: DynamicAxes,
    weights: Tensors,
    convert_weights: Callable[[Tensors], Tensors] = dict,
) -> bytes:
    """Export `module` with a graph input for each of `weights` that it reads, of the same name.

    `convert_weights` maps `weights` to the module's state dict, and becomes part of the graph.
    """
    from onnx_ir.passes.common import NameFixPass  # Slow to import.

    def run_module(**tensors: Tensor) -> Any:
        state = convert_weights({name: tensors[name] for name in weights})
        return functional_call(module, dict(state), tuple(tensors[name] for name in inputs))

    module.eval()
    tensors = {**_build_example_inputs(inputs, dynamic_axes), **weights}
    with _suppress_exporter_warnings(), torch.no_grad():
        program = torch.onnx.export(
            ExportWrapper(nn.Module(), run_module, tensors).eval(),
            tuple(tensor.detach() for tensor in tensors.values()),
            input_names=list(tensors),
            output_names=["output"],
            dynamic_shapes=(tuple(dynamic_axes.get(name) for name in tensors),),
            opset_version=OPSET_VERSION,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    # Intermediate values have the names of their operators, which collide with an input `view`.
    NameFixPass()(program.model)
    graph = program.model.graph
    for value in list(graph.inputs):
        if not value.uses() and not value.is_graph_output():
            graph.inputs.remove(value)
    return _serialise_model(program.model_proto)


def _build_example_inputs(inputs: Tensors, dynamic_axes: DynamicAxes) -> dict[str, Tensor]:
    examples = {}
    for name, values in inputs.items():
        axes = dynamic_axes.get(name, {})
        examples[name] = values.new_zeros(
            [
                _EXAMPLE_AXIS_LENGTH if axis in axes else size
                for axis, size in enumerate(values.shape)
            ]
        )
    return examples


@torch.no_grad()
def _trace_structure(module: nn.Module, inputs: Tensors) -> tuple[object, dict[str, Tensor]]:
    """Describe what `module` computes, apart from the values of its weights, and return those."""
    from torch.fx.experimental.proxy_tensor import make_fx  # Slow to import.

    trace = make_fx(lambda *values: module(*values))(*inputs.values())
    names = {tensor: name for name, tensor in (*module.named_parameters(), *module.named_buffers())}
    operands = [*trace.parameters(), *trace.buffers()]
    weights = {names[tensor]: tensor for tensor in operands if tensor in names}
    constants = [tensor.tolist() for tensor in operands if tensor not in names]
    signature = [
        (name, str(tensor.dtype), tensor.shape) for name, tensor in {**inputs, **weights}.items()
    ]
    return [trace.code, signature, constants], weights


def _embed_weights(graph: bytes, weights: Tensors) -> bytes:
    """Constant folding removes the transposes of `weights`, which allows their quantisation."""
    from onnxscript import ir, optimizer  # Slow to import.

    model = ir.from_proto(onnx.load_from_string(graph))
    for value in list(model.graph.inputs):
        if value.name in weights:
            model.graph.inputs.remove(value)
            value.const_value = ir.tensor(weights[value.name].detach().numpy(), name=value.name)
            model.graph.register_initializer(value)
    return _serialise_model(ir.to_proto(optimizer.optimize(model)))


def _serialise_model(model: onnx.ModelProto) -> bytes:
    """Omit inferred shapes and debug metadata, which is large and holds local file paths."""
    graph = model.graph
    graph.ClearField("value_info")
    for message in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        message.ClearField("metadata_props")
    model.ir_version = IR_VERSION
    return bytes(model.SerializeToString())


@contextmanager
def _suppress_exporter_warnings() -> Iterator[None]:
    """They concern PyTorch's internals. `export_bundle` checks the outputs of every graph."""
    previous_level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(previous_level)
