"""Splits a network into the graphs of a bundle. Each runs eagerly in torch, or is exported."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vil_nav.geometry import Array
from vil_nav.inference.manifest import MEMBER_GRAPHS, format_member_graph_name
from vil_nav.policy.observation_encoder import Graphs, ObservationEncoder
from vil_nav.policy.policy import Policy
from vil_train.backbones.registry import (
    Backbone,
    create_tokenizer,
    get_detector_backbone,
    get_rgb_backbone,
    get_text_backbone,
    load_detector_labels,
)
from vil_train.networks.blocks import add_batch_axis
from vil_train.networks.policy import PolicyNetwork


def as_tensors(inputs: dict[str, Array]) -> dict[str, Tensor]:
    return {
        name: torch.from_numpy(np.require(values, None, "W")) for name, values in inputs.items()
    }


@dataclass
class TorchGraph:
    """Has the call signature of `OnnxSession`. `dynamic_axes` names the variable-length axes."""

    function: Callable[..., Any]
    dynamic_axes: dict[str, dict[int, str]] = field(default_factory=dict)
    # The module that owns the weights of `function`, for the exporter.
    network: PolicyNetwork | None = None

    @torch.no_grad()
    def __call__(self, **inputs: Array) -> Any:
        output = self.function(**as_tensors(inputs))
        return output.numpy() if isinstance(output, Tensor) else tuple(map(Tensor.numpy, output))


def _wrap_single_input(function: Callable[[Tensor], Any]) -> Callable[..., Any]:
    return lambda **inputs: function(inputs["input"])


def list_outputs(outputs: Any) -> list[Array]:
    """A graph returns one array, or a tuple of them."""
    return [outputs] if isinstance(outputs, np.ndarray) else list(outputs)


def get_backbones(members: Sequence[PolicyNetwork]) -> dict[str, Backbone]:
    config, backbones = members[0].config, {}
    if config.rgb_backbone == "dinov2" and not config.conventions.given_features:
        backbones["rgb_backbone"] = get_rgb_backbone(config.contract.rgb_size_px)
    if any(member.object_reader for member in members):
        backbones["detector_backbone"] = get_detector_backbone(config.contract.rgb_size_px)
    if config.text_backbone == "minilm":
        backbones["text_backbone"] = get_text_backbone()
    return backbones


def _build_member_graphs(network: PolicyNetwork) -> dict[str, TorchGraph]:
    """The inference graphs: the student, without the teacher or the training heads."""
    planner = network.vln_bert

    def predict_waypoints(depth: Tensor) -> Tensor:
        logits = network.waypoint_predictor_student(depth[None])[0]
        return logits.flatten().softmax(0).view_as(logits)

    def encode_rgb(views: Tensor) -> Any:
        features, patches = network.rgb_encoder(views)
        return (features, patches) if network.config.conventions.local_map else features

    def encode_panorama(**inputs: Tensor) -> Tensor:
        return network.encode_panorama(**add_batch_axis(inputs))[0]

    # A robot encodes each view as soon as its scan has covered it.
    per_view = {"input": {0: "views"}} if network.config.rgb_backbone == "clip" else {}
    per_token = {name: {0: "tokens"} for name in ("view", "angle", "is_waypoint")}
    per_token |= {name: {0: "objects"} for name in ("object_words", "object_places")}
    per_node = {name: {0: "places"} for name in ("features", "step_id", "position")}
    per_node |= {"pair_distance": {0: "places", 1: "places"}, **planner.export_dynamic_axes}
    graphs: dict[str, tuple[Callable[..., Any], dict]] = {
        "text": (_wrap_single_input(planner.run_text_graph), {"input": {1: "words"}}),
        "rgb": (_wrap_single_input(encode_rgb), per_view),
        "depth": (_wrap_single_input(network.depth_encoder), per_view),
        "waypoints": (_wrap_single_input(predict_waypoints), {}),
        "panorama": (encode_panorama, per_token),
        "planner": (planner.run_planner_graph, per_node),
    }
    if network.config.conventions.given_features:
        del graphs["rgb"]
    return {name: TorchGraph(*graph, network) for name, graph in graphs.items()}


def build_torch_graphs(*members: PolicyNetwork) -> dict[str, TorchGraph]:
    """All `members` share the first one's encoders and waypoint predictor."""
    backbones = get_backbones(members)
    graphs = {
        name: TorchGraph(_wrap_single_input(backbone.pretrained_module))
        for name, backbone in backbones.items()
    }
    for index, member in enumerate(members):
        for name, graph in _build_member_graphs(member.eval()).items():
            if name in MEMBER_GRAPHS or not index:
                graphs[format_member_graph_name(name, index)] = graph
    return graphs


def build_observation_encoder(
    members: Sequence[PolicyNetwork], graphs: Graphs
) -> ObservationEncoder:
    config, other_configs = members[0].config, [member.config.conventions for member in members[1:]]
    labels = load_detector_labels() if "detector_backbone" in graphs else []
    tokenizer = create_tokenizer(config)
    return ObservationEncoder(
        graphs, config.contract, config.conventions, tokenizer, other_configs, labels
    )


def build_torch_policy(*members: PolicyNetwork) -> Policy:
    """A network, or an ensemble, as a policy in eager fp32 PyTorch."""
    return Policy(build_observation_encoder(members, build_torch_graphs(*members)), "eager PyTorch")
