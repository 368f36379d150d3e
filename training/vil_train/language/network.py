"""The tagger: a bidirectional LSTM over frozen word features."""

from typing import Any

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional as F

from vil_nav.language.labels import LABEL_COUNTS
from vil_train.export.onnx_export import IR_VERSION, OPSET_VERSION
from vil_train.networks.blocks import drop_features
from vil_train.networks.text import MINILM

_INPUT_WIDTH = 128
_HIDDEN_WIDTH = 80
_LAYER_COUNT = 2


class WordTagger(nn.Module):
    """Features [words, batch, 384] to the concatenated logits of the three label sets."""

    def __init__(self) -> None:
        super().__init__()
        self.projection = nn.Linear(MINILM.width, _INPUT_WIDTH)
        self.lstm = nn.LSTM(_INPUT_WIDTH, _HIDDEN_WIDTH, _LAYER_COUNT, bidirectional=True)
        self.classifier = nn.Linear(2 * _HIDDEN_WIDTH + _INPUT_WIDTH, sum(LABEL_COUNTS))

    def forward(self, features: Tensor) -> Tensor:
        features = drop_features(features.transpose(0, 1), 0.15, self.training).transpose(0, 1)
        inputs = F.relu(self.projection(features))
        return self.classifier(torch.cat([self.lstm(inputs)[0], inputs], dim=-1))


def export_tagger(tagger: WordTagger) -> bytes:
    """Return the ONNX graph, which takes any number of words."""
    state = tagger.state_dict()
    tensors = {"shape": torch.tensor([0, 0, -1])}
    nodes = []

    def add_node(operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def add_linear(name: str, source: str, output: str) -> str:
        tensors[f"{name}.weight"] = state[f"{name}.weight"].T
        tensors[f"{name}.bias"] = state[f"{name}.bias"]
        product = add_node("MatMul", [source, f"{name}.weight"], f"{name}.product")
        return add_node("Add", [product, f"{name}.bias"], output)

    def stack_directions(name: str) -> Tensor:
        """Also reorder the gates from torch's i, f, g, o to ONNX's i, o, f, g."""
        weights = torch.stack([state[f"lstm.{name}"], state[f"lstm.{name}_reverse"]])
        return weights.unflatten(1, (4, -1))[:, [0, 3, 1, 2]].flatten(1, 2)

    values = add_node("Relu", [add_linear("projection", "features", "projected")], "inputs")
    for layer in range(_LAYER_COUNT):
        biases = [stack_directions(f"bias_{source}_l{layer}") for source in ("ih", "hh")]
        weights = {
            f"lstm{layer}.input": stack_directions(f"weight_ih_l{layer}"),
            f"lstm{layer}.recurrent": stack_directions(f"weight_hh_l{layer}"),
            f"lstm{layer}.bias": torch.cat(biases, dim=1),
        }
        tensors |= weights
        values = add_node(
            "LSTM",
            [values, *weights],
            f"lstm{layer}.states",
            hidden_size=_HIDDEN_WIDTH,
            direction="bidirectional",
        )
        values = add_node("Transpose", [values], f"lstm{layer}.transposed", perm=[0, 2, 1, 3])
        values = add_node("Reshape", [values, "shape"], f"lstm{layer}.output")
    add_linear("classifier", add_node("Concat", [values, "inputs"], "joined", axis=2), "output")
    graph = helper.make_graph(
        nodes,
        "tagger",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["words", 1, MINILM.width])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, ["words", 1, None])],
        [numpy_helper.from_array(tensor.numpy(), name) for name, tensor in tensors.items()],
    )
    model = helper.make_model(
        graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET_VERSION)]
    )
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())
