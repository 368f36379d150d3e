"""Exports checkpoints as a bundle, which is written only if its outputs match torch's."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from vil_nav.atomic_write import create_directory_atomically
from vil_nav.config.migrations import BUNDLE_FORMAT
from vil_nav.errors import BundleError, ConfigError
from vil_nav.geometry import Array, Pose
from vil_nav.inference.backbones import download_file
from vil_nav.inference.manifest import (
    MAX_ENSEMBLE_SIZE,
    TOKENIZER_NAME,
    Manifest,
    OnnxGraphSpec,
    compute_file_sha256,
)
from vil_nav.inference.precision import get_runnable_file
from vil_nav.inference.sessions import OnnxSession
from vil_nav.perception.panorama import VIEW_COUNT, SensorSpec
from vil_nav.policy.observation import Observation
from vil_nav.policy.observation_encoder import ObservationEncoder
from vil_nav.policy.policy import Policy
from vil_sim.datasets.episodes import generate_episodes
from vil_sim.rendering.viewpoints import get_standard_viewpoint, list_extreme_viewpoints
from vil_sim.scenes import load_scene
from vil_train.backbones.registry import get_tokenizer_file
from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.checkpoints.etpnav_importer import PUBLISHED_TERMS
from vil_train.data.disk_cache import hash_weights
from vil_train.export.activation_smoothing import SmoothedClipEncoder
from vil_train.export.onnx_export import ExportWrapper, export_onnx
from vil_train.export.quantization_error import GraphCall, select_int8_graphs
from vil_train.export.subgraphs import (
    TorchGraph,
    as_tensors,
    build_observation_encoder,
    build_torch_graphs,
    get_backbones,
    list_outputs,
)
from vil_train.networks.policy import PolicyNetwork
from vil_train.networks.rgb import ClipEncoder

# Relative to the largest absolute value of a graph's output.
MAX_RELATIVE_DIFFERENCE = 1e-3


@dataclass(frozen=True)
class ExportReport:
    """The largest fp32 difference from torch, the int8 errors, and the graphs allowed in int8.

    Field names are JSON keys of `vil-nav export`.
    """

    largest_difference: float
    int8_drift: dict[str, float]
    int8: list[str]


def export_bundle(checkpoints: Sequence[Checkpoint], output_directory: Path) -> ExportReport:
    """Write the bundle to `output_directory`. Several `checkpoints` make an ensemble."""
    members = [checkpoint.network for checkpoint in checkpoints]
    _check_ensemble(members)
    config, history = members[0].config, checkpoints[0].history
    with create_directory_atomically(output_directory) as directory:
        tokenizer, backbones = get_tokenizer_file(config), get_backbones(members)
        shutil.copyfile(download_file(tokenizer), directory / TOKENIZER_NAME)
        torch_graphs = build_torch_graphs(*members)
        encoder = build_observation_encoder(members, torch_graphs)
        graph_calls, graphs, errors = _record_graph_calls(encoder), {}, {}
        for name, graph in torch_graphs.items():
            if backbone := backbones.get(name):
                graphs[name] = OnnxGraphSpec(file=f"{name}.onnx", weights=backbone.weights)
                model = backbone.graph
            else:
                graphs[name] = OnnxGraphSpec(file=f"{name}.onnx")
                inputs = as_tensors(graph_calls[name][0][0])
                model = export_onnx(
                    _build_export_module(name, graph, inputs), inputs, graph.dynamic_axes
                )
            (directory / graphs[name].file).write_bytes(model)
            session = OnnxSession(
                get_runnable_file(directory, graphs[name], "fp32"), "cpu", threads=0
            )
            compute_difference = (
                _compute_box_difference if name == "detector_backbone" else _compute_difference
            )
            errors[name] = max(
                compute_difference(session(**feeds), expected)
                for feeds, expected in graph_calls[name]
            )
            if not errors[name] <= MAX_RELATIVE_DIFFERENCE:
                raise BundleError(
                    f"The {name} graph differs from torch by {errors[name]:.2g}, which exceeds "
                    f"{MAX_RELATIVE_DIFFERENCE}, so nothing was written.",
                    "Check that the weights are finite, and use the versions of constraints.txt.",
                )
        graphs, int8_errors = select_int8_graphs(directory, graphs, graph_calls)
        ensemble_provenance = (
            {"other_experts": [other.history for other in checkpoints[1:]]} if members[1:] else {}
        )
        sources = [tokenizer, *(backbone.weights for backbone in backbones.values())]
        Manifest(
            format_version=BUNDLE_FORMAT.current_version,
            name=output_directory.resolve().name,
            planner=config.conventions.planner,
            stop_rule=config.conventions.stop_rule,
            contract=_build_trained_sensor_spec(config.contract, history),
            conventions=config.conventions,
            other_experts=list(encoder.other_experts),
            detector_labels=list(encoder.detector_labels),
            graphs=graphs,
            sha256={path.name: compute_file_sha256(path) for path in sorted(directory.iterdir())},
            provenance={"vil_nav": version("vil-nav"), "stages": history} | ensemble_provenance,
            licences={
                "weights": _describe_licence(
                    [stage for checkpoint in checkpoints for stage in checkpoint.history]
                )
            }
            | {source.repository: source.licence for source in sources},
        ).write_file(directory)
    int8_names = [name for name, graph in graphs.items() if graph.int8 or graph.int8_file]
    return ExportReport(
        max(errors.values()),
        {name: round(error, 4) for name, error in int8_errors.items()},
        int8_names,
    )


def _build_export_module(name: str, graph: TorchGraph, inputs: dict[str, Tensor]) -> nn.Module:
    network = graph.network
    assert network is not None
    if name == "rgb" and isinstance(network.rgb_encoder, ClipEncoder):
        with_patches = bool(network.config.conventions.local_map)
        return SmoothedClipEncoder(network.rgb_encoder, inputs["input"], with_patches)
    return ExportWrapper(network, graph.function, inputs)


def _check_ensemble(members: Sequence[PolicyNetwork]) -> None:
    if len(members) > MAX_ENSEMBLE_SIZE:
        raise ConfigError(
            f"The ensemble has {len(members)} checkpoints, which exceeds {MAX_ENSEMBLE_SIZE}.",
            "Export fewer.",
        )
    first = members[0]
    for number, member in enumerate(members[1:], 2):
        if (
            len(
                {
                    hash_weights(network.rgb_encoder, network.depth_encoder)
                    for network in (first, member)
                }
            )
            > 1
        ):
            raise ConfigError(
                f"The colour or depth encoder of checkpoint {number} differs from the first's.",
                "Train all of them with the same start_from.",
            )
        if not first.config.conventions.shares_map_with(member.config.conventions):
            raise ConfigError(
                f"Checkpoint {number} uses a different map type from the first.",
                "Combine LSTM agents, or graph planners with equal local_map and route_features.",
            )


def _describe_licence(stages: Sequence[dict[str, Any]]) -> str:
    if any(stage["kind"] == "import" for stage in stages):
        return PUBLISHED_TERMS
    datasets = ", ".join(sorted({stage["dataset"] for stage in stages if "dataset" in stage}))
    return f"Apache-2.0, and the terms of {datasets}" if datasets else "Apache-2.0"


def _record_graph_calls(encoder: ObservationEncoder) -> dict[str, list[GraphCall]]:
    """Record each graph's first and last call, in episodes that differ in text and map size."""
    graphs, width = encoder.graphs, encoder.conventions.given_features
    features = np.random.default_rng(0).random((VIEW_COUNT, width)) if width else None
    graph_calls: dict[str, list[GraphCall]] = {name: [] for name in graphs}

    def wrap_graph(name: str) -> Callable[..., Any]:
        def run_and_record(**inputs: Array) -> Any:
            graph_calls[name][1:] = [(inputs, graphs[name](**inputs))]
            return graph_calls[name][-1][1]

        return run_and_record

    policy = Policy(replace(encoder, graphs={name: wrap_graph(name) for name in graphs}), "")
    (episode,) = generate_episodes("tune", 1)
    scene, camera = load_scene(episode.scene_id), get_standard_viewpoint(policy.contract)
    for text, step_count in (("Turn left at the sofa.", 1), (episode.instruction, 2)):
        session = policy.start(policy.reader.encode_text(text, cut=True))
        for x, y, _ in episode.reference_path[4 * step_count :: 8][:step_count]:
            pose = Pose(x, y, 1.0)
            panorama = scene.render_panorama(pose, camera, policy.contract)
            session.step(Observation(panorama=panorama, features=features), pose)
    return graph_calls


def _compute_box_difference(actual: Array, expected: Array) -> float:
    """Excludes the class, which can change on a tie."""
    return _compute_difference(actual[..., 1:], expected[..., 1:])


def _compute_difference(actual: Any, expected: Any) -> float:
    """The largest difference in any output, relative to that output's largest value."""
    differences = [
        np.abs(output - reference).max() / max(np.abs(reference).max(), 1e-6)
        for output, reference in zip(list_outputs(actual), list_outputs(expected), strict=True)
    ]
    return float(np.max(differences))


def _build_trained_sensor_spec(contract: SensorSpec, history: list[dict[str, Any]]) -> SensorSpec:
    """Extend `contract` with the range of viewpoints that the planner was trained on."""
    rollouts = [stage for stage in history if stage["kind"] in ("navigator", "vil")]
    protocols = [stage["viewpoint"] for stage in rollouts] or ["standard"]
    standard = get_standard_viewpoint(contract)
    cameras = [
        camera for protocol in protocols for camera in list_extreme_viewpoints(protocol, standard)
    ]
    heights_m = [camera.height_m for camera in cameras]
    tilts_rad = [camera.tilt_rad for camera in cameras]
    ranges = {
        "height_range_m": (min(heights_m), max(heights_m)),
        "tilt_range_rad": (min(tilts_rad), max(tilts_rad)),
        "narrowest_view_rad": min(camera.hfov_rad for camera in cameras),
    }
    return contract.model_copy(update=ranges)
