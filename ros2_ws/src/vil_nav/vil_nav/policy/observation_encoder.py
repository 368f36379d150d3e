"""Preprocessing of an observation, and the encoder graphs that all planners of a bundle share."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, get_args

import cv2
import numpy as np

from vil_nav.config.policy_config import Modality, PolicyConfig
from vil_nav.errors import BundleError, SensorError
from vil_nav.geometry import Array
from vil_nav.inference.manifest import MEMBER_GRAPHS, format_member_graph_name
from vil_nav.inference.tokenizer import InstructionTokenizer
from vil_nav.perception.frames import is_measured
from vil_nav.perception.panorama import VIEW_COUNT, Panorama, SensorSpec
from vil_nav.perception.reprojection import reproject_panorama
from vil_nav.policy.detection_features import NO_DETECTIONS, LabelEmbedder, build_detection_rows
from vil_nav.policy.observation import Detections, Observation
from vil_nav.policy.view_cache import CachedViewFeatures, ViewMap, encode_each_view
from vil_nav.policy.waypoints import ANGLE_COUNT, DISTANCE_COUNT

# A graph takes named arrays. It returns its output, or a tuple of its outputs.
Graphs = Mapping[str, Callable[..., Any]]
MODALITIES = get_args(Modality)
_MAX_PLAUSIBLE_DEPTH_M = 100.0


@dataclass(frozen=True, eq=False)
class EncodedObservation:
    """The encoders' outputs for one observation.

    `patch_features` exist only in a bundle with a local map. `depth_m` holds the preprocessed depth
    views, at `tilt_rad`, and is None without a panorama.
    """

    panorama_inputs: dict[str, Array]
    heatmap: Array
    patch_features: Array | None
    depth_m: Array | None
    tilt_rad: float

    @property
    def has_depth(self) -> bool:
        return self.depth_m is not None and bool(self.depth_m.any())


@dataclass(frozen=True, eq=False)
class EnsembleMember:
    """One planner of a bundle. `graphs` has the keys in MEMBER_GRAPHS."""

    graphs: Graphs
    config: PolicyConfig
    sensor_spec: SensorSpec


class _ColourFeatures(NamedTuple):
    """The outputs of the `rgb` graph, in order."""

    views: Array
    patches: Array | None = None


@dataclass(frozen=True, eq=False)
class ObservationEncoder:
    """`graphs` are ONNX sessions on a robot; the training package also supplies torch ones."""

    graphs: Graphs
    contract: SensorSpec
    conventions: PolicyConfig
    reader: InstructionTokenizer
    other_experts: Sequence[PolicyConfig] = ()
    detector_labels: Sequence[str] = ()
    # If set, each view is encoded separately, through this replacement for `map`.
    view_map: ViewMap | None = None
    masked_modalities: frozenset[str] = frozenset()

    def without_modalities(self, modalities: Collection[str]) -> "ObservationEncoder":
        return replace(self, masked_modalities=self.masked_modalities | set(modalities))

    def without_reprojection(self) -> "ObservationEncoder":
        contract = self.contract.model_copy(update={"tilt_range_rad": (-math.pi / 2, math.pi / 2)})
        return replace(self, contract=contract)

    def list_members(self) -> list[EnsembleMember]:
        """Return the bundle's planners: one, or several for an ensemble."""
        members = []
        for index, config in enumerate((self.conventions, *self.other_experts)):
            graphs = {
                name: self.graphs[format_member_graph_name(name, index)] for name in MEMBER_GRAPHS
            }
            members.append(EnsembleMember(graphs, config, self.contract))
        return members

    def encode_tokens(self, token_ids: Array) -> Array:
        return self._run_backbone("text", token_ids[None])

    def encode_observation(
        self, observation: Observation, cached_views: Sequence[CachedViewFeatures] = ()
    ) -> EncodedObservation:
        rgb, depth_m, tilt_rad = (
            self._preprocess_panorama(observation.panorama)
            if observation.panorama
            else (None, None, 0.0)
        )
        if depth_m is None:
            depth_features = self._zero_depth_features
            heatmap = np.zeros((ANGLE_COUNT, DISTANCE_COUNT), np.float32)
        else:
            depth_features = self._encode_views("depth", depth_m, cached_views)
            heatmap = self.graphs["waypoints"](input=depth_features)
        if not self._uses_modality("depth"):
            depth_features = np.zeros_like(depth_features)
        colour = self._get_colour_features(observation.features, rgb, cached_views)
        inputs = {"rgb": colour.views, "depth": depth_features}
        if "objects" in self._input_modalities:
            detections = self._get_detections(observation.detections, rgb, tilt_rad)
            inputs |= self._embed_labels(detections)
        return EncodedObservation(inputs, heatmap, colour.patches, depth_m, tilt_rad)

    def encode_colour_view(self, rgb: Array) -> CachedViewFeatures:
        """Run the first and slowest colour graph on one view of `contract.rgb_size_px`."""
        if not self._uses_modality("colour") or self.conventions.given_features:
            return rgb, None
        return rgb, self.graphs[self._first_colour_graph](input=rgb[None])

    def encode_depth_view(self, depth: Array) -> list[CachedViewFeatures]:
        """Encode one view. The result is empty if the graph takes only all 12 views at once."""
        if self._has_fixed_batch_size("depth"):
            return []
        depth_m = _preprocess_depth(depth[None], self.contract.depth_size_px)
        return [(depth_m[0], self.graphs["depth"](input=depth_m))]

    @cached_property
    def _input_modalities(self) -> set[str]:
        configs = (self.conventions, *self.other_experts)
        return {modality for config in configs for modality in config.inputs}

    @property
    def _first_colour_graph(self) -> str:
        return "rgb_backbone" if "rgb_backbone" in self.graphs else "rgb"

    @cached_property
    def _zero_colour_features(self) -> _ColourFeatures:
        """The encoders run once, to determine the shapes."""
        if width := self.conventions.given_features:
            return _ColourFeatures(np.zeros((VIEW_COUNT, width), np.float32))
        count, size_px = VIEW_COUNT // self.contract.rgb_view_stride, self.contract.rgb_size_px
        outputs = self._run_encoder("rgb", np.zeros((count, size_px, size_px, 3), np.uint8))
        views, patches = self._unpack_colour_outputs(outputs)
        return _ColourFeatures(
            np.zeros_like(views), None if patches is None else np.zeros_like(patches)
        )

    @cached_property
    def _zero_depth_features(self) -> Array:
        size_px = self.contract.depth_size_px
        return 0 * self._run_encoder("depth", np.zeros((VIEW_COUNT, size_px, size_px), np.float32))

    @cached_property
    def _embed_labels(self) -> LabelEmbedder:
        return LabelEmbedder(self.reader, lambda token_ids: self._run_backbone("text", token_ids))

    def _uses_modality(self, modality: Modality) -> bool:
        return modality in self._input_modalities and modality not in self.masked_modalities

    def _has_fixed_batch_size(self, graph_name: str) -> bool:
        return getattr(self.graphs[graph_name], "has_fixed_batch_size", False)

    def _run_backbone(self, name: str, values: Array) -> Array:
        backbone = self.graphs.get(f"{name}_backbone")
        return backbone(input=values) if backbone else values

    def _run_encoder(self, name: str, values: Array) -> Any:
        return self.graphs[name](input=self._run_backbone(name, values))

    def _encode_views(
        self, graph_name: str, views: Array, cached_views: Sequence[CachedViewFeatures]
    ) -> Any:
        """Run a graph on `views`, and reuse `cached_views` if its batch size is variable."""
        graph = self.graphs[graph_name]
        if self._has_fixed_batch_size(graph_name) or not (cached_views or self.view_map):
            return graph(input=views)
        return encode_each_view(graph, views, cached_views, self.view_map or map)

    def _unpack_colour_outputs(self, outputs: Any) -> _ColourFeatures:
        return _ColourFeatures(*outputs) if self.conventions.local_map else _ColourFeatures(outputs)

    def _encode_colour(
        self, rgb: Array, cached_views: Sequence[CachedViewFeatures]
    ) -> _ColourFeatures:
        if self.conventions.given_features:
            raise BundleError(
                "This model reads precomputed image features, and cannot encode images.",
                "Run it with --sim graph and --features, or use another model.",
            )
        outputs = self._encode_views(self._first_colour_graph, rgb, cached_views)
        if "rgb_backbone" in self.graphs:
            outputs = self.graphs["rgb"](input=outputs)
        return self._unpack_colour_outputs(outputs)

    def _get_colour_features(
        self,
        precomputed: Array | None,
        rgb: Array | None,
        cached_views: Sequence[CachedViewFeatures],
    ) -> _ColourFeatures:
        """Use `precomputed` if it is given, otherwise encode `rgb`. Without either, use zeros."""
        if not self._uses_modality("colour"):
            return self._zero_colour_features
        if precomputed is None:
            if rgb is None:
                return self._zero_colour_features
            return self._encode_colour(rgb, cached_views)
        zeros = self._zero_colour_features
        if precomputed.shape != zeros.views.shape:
            raise SensorError(
                f"The image features are {precomputed.shape[1]} wide; this model reads "
                f"{zeros.views.shape[1]}.",
                "Give the type of features that it was trained on.",
            )
        return _ColourFeatures(precomputed, zeros.patches)

    def _get_detections(
        self, precomputed: Detections | None, rgb: Array | None, tilt_rad: float
    ) -> Detections:
        if "objects" in self.masked_modalities:
            return NO_DETECTIONS
        if precomputed or rgb is None:
            return precomputed or NO_DETECTIONS
        rows = build_detection_rows(self._run_backbone("detector", rgb), tilt_rad, self.contract)
        return Detections.from_rows(rows, self.detector_labels)

    def _preprocess_panorama(self, panorama: Panorama) -> tuple[Array, Array, float]:
        """Return colour and depth at the sizes in `contract`, and their tilt."""
        panorama = reproject_panorama(panorama, self.contract)
        colour = panorama.rgb[:: self.contract.rgb_view_stride]
        rgb = _resize_views(colour, self.contract.rgb_size_px, cv2.INTER_AREA)
        depth_m = _preprocess_depth(panorama.depth, self.contract.depth_size_px)
        return rgb, depth_m, panorama.tilt_rad or 0.0


def _resize_views(views: Array, size_px: int, interpolation: int) -> Array:
    if views.shape[1:3] == (size_px, size_px):
        return np.ascontiguousarray(views)
    size = (size_px, size_px)
    return np.stack([cv2.resize(view, size, interpolation=interpolation) for view in views])


def _preprocess_depth(depth: Array, size_px: int) -> Array:
    """Resize `depth`, and set holes to zero. Interpolation would create false surfaces at edges."""
    depth_m = _resize_views(depth.astype(np.float32, copy=False), size_px, cv2.INTER_NEAREST_EXACT)
    is_valid = is_measured(depth_m)
    if 2 * (is_valid & (depth_m > _MAX_PLAUSIBLE_DEPTH_M)).sum() > is_valid.sum():
        raise SensorError(
            f"Most of the panorama's depth is over {_MAX_PLAUSIBLE_DEPTH_M:.0f} m.",
            "Pass metres; divide millimetres by 1000.",
        )
    return np.where(is_valid, depth_m, np.float32(0))
