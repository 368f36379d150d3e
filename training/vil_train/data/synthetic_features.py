"""Synthesises colour features without rendering colour, so that training can use many homes.

The renderer's labels are grouped into segments. Each segment copies the semantic head's predictions
for a similar segment in a donor home, so the features retain the head's errors.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from scipy.spatial.distance import cdist

from vil_nav.errors import ConfigError
from vil_nav.geometry import Array, Pose
from vil_sim.procedural.home import Home, sample_home
from vil_sim.procedural.semantic_classes import OBJECT_LABELS, ObjectClass, RoomType
from vil_sim.rendering.scene import Scene
from vil_sim.rendering.viewpoints import Viewpoint, sample_viewpoint
from vil_train.backbones.registry import get_rgb_backbone
from vil_train.data.disk_cache import Arrays, hash_weights, load_or_compute_per_home
from vil_train.data.fov_augmentation import FovAugmentation
from vil_train.data.frozen_encoders import Features
from vil_train.data.patch_labels import label_patches
from vil_train.distributed import as_tensor
from vil_train.networks.policy import PolicyNetwork
from vil_train.networks.rgb import SemanticHead

_DONOR_POSES_PER_HOME = 12
# The similarity scales of a descriptor: log area, proximity, camera height and field of view.
_DESCRIPTOR_TOLERANCES = np.array([0.5, 0.12, 0.4, 0.4])


@dataclass(frozen=True, eq=False)
class _Segment:
    """The patches of one object class and one room type in one view.

    `patch_coordinates` holds each patch's relative row and column in the segment, and the fraction
    of it that the segment covers.
    """

    object_class: int
    room: int
    patches: Array
    patch_coordinates: Array
    proximity: Array
    descriptor: Array


def _extract_segments(
    labels: Mapping[str, Array], height_m: float, hfov_rad: float
) -> Iterator[_Segment]:
    object_class, room, proximity = (
        labels[key].reshape(-1, labels[key].shape[-1]) for key in ("kind", "room", "nearness")
    )
    matching_ray_counts = (object_class[:, :, None] == object_class[:, None]).sum(axis=-1)
    # Furniture has priority in a patch's label. Otherwise a donor's wall segment would include the
    # edges of furniture.
    is_furniture = object_class >= OBJECT_LABELS[ObjectClass.PAINTING]
    ray = (
        np.arange(len(object_class)),
        (matching_ray_counts + object_class.shape[1] * is_furniture).argmax(axis=1),
    )
    coverage = matching_ray_counts[ray] / object_class.shape[1]
    patch_proximity = proximity[ray].astype(np.float32)
    view, *cell = np.unravel_index(np.arange(len(object_class)), labels["kind"].shape[:3])
    key = (view * len(ObjectClass) + object_class[ray]) * len(RoomType) + room[ray]
    order = np.argsort(key, kind="stable")
    start_indices = np.flatnonzero(np.diff(key[order], prepend=-1))
    sizes, cells = np.diff(start_indices, append=len(order)), np.transpose(cell)[order]
    low, high = (
        np.repeat(ufunc.reduceat(cells, start_indices), sizes, 0)
        for ufunc in (np.minimum, np.maximum)
    )
    patch_coordinates = np.column_stack([(cells - low + 0.5) / (high - low + 1), coverage[order]])
    descriptor = np.full((len(start_indices), 4), (0, 0, height_m, hfov_rad))
    descriptor[:, 0] = np.log(np.add.reduceat(coverage[order], start_indices))
    descriptor[:, 1] = np.maximum.reduceat(patch_proximity[order], start_indices)
    for start_index, size, segment_descriptor in zip(
        start_indices, sizes, descriptor / _DESCRIPTOR_TOLERANCES, strict=True
    ):
        patches = order[start_index : start_index + size]
        label, room_label = divmod(
            key[patches[0]] % (len(ObjectClass) * len(RoomType)), len(RoomType)
        )
        segment_coordinates = patch_coordinates[start_index : start_index + size]
        yield _Segment(
            label,
            room_label,
            patches,
            segment_coordinates,
            patch_proximity[patches],
            segment_descriptor,
        )


class FeatureSynthesizer:
    """Replaces `FrozenEncoders` in generated homes. Depth is rendered and encoded as usual."""

    def __init__(self, network: PolicyNetwork, donor_ids: Sequence[str], protocol: str) -> None:
        if (
            not isinstance(network.rgb_encoder, SemanticHead)
            or network.config.conventions.local_map
            or network.object_reader
        ):
            raise ConfigError(
                "features: sketched needs the compact size, with no local map and no objects.",
                "Set features to cached or live.",
            )
        self._network, self._semantic_head, self._protocol = network, network.rgb_encoder, protocol
        self._contract = network.config.contract
        self._backbone = get_rgb_backbone(self._contract.rgb_size_px)
        cache_key = [hash_weights(self._semantic_head), protocol, self._contract.model_dump()]
        # Indexed by object class and room type, with fallbacks by class alone and by None.
        donors: dict[object, list[tuple[_Segment, Array]]] = defaultdict(list)
        for home in load_or_compute_per_home(
            "donors", cache_key, donor_ids, self._predict_donor_home
        ):
            for index, camera in enumerate(home["camera"]):
                predictions = home["read"][index].reshape(-1, home["read"].shape[-1])
                for segment in _extract_segments(
                    {key: rows[index] for key, rows in home.items()}, *camera
                ):
                    donor_predictions = predictions[segment.patches]
                    donor_predictions[:, -1] -= segment.proximity
                    for key in ((segment.object_class, segment.room), segment.object_class, None):
                        donors[key].append((segment, donor_predictions))
        self._donors = dict(donors)
        self._donor_descriptors = {
            key: np.array([segment.descriptor for segment, _ in entries])
            for key, entries in donors.items()
        }

    @torch.no_grad()
    def _predict_donor_home(self, home_id: str) -> Arrays:
        home, rng, contract = sample_home(home_id), Random(f"{home_id}/donors"), self._contract
        scene, size_px, samples = home.build_scene(), contract.rgb_size_px, []
        for x, y in rng.choices(scene.floor.node_positions, k=_DONOR_POSES_PER_HOME):
            pose = Pose(x, y, rng.uniform(-np.pi, np.pi))
            camera = sample_viewpoint(self._protocol, rng)
            fov = FovAugmentation(camera, contract)
            hits = scene.cast_ring_rays(
                pose, fov.render_viewpoint, size_px, contract.rgb_view_stride
            )
            rgb = fov.mask_colour(scene.shade_hits(hits).reshape(-1, size_px, size_px, 3))
            predictions = torch.cat(
                self._semantic_head.classify_patches(as_tensor(self._backbone(rgb))), dim=-1
            )
            samples.append(
                label_patches(home, scene, pose, fov, contract)
                | {"read": predictions.half().cpu().numpy()}
                | {"camera": np.array([camera.height_m, camera.hfov_rad])}
            )
        return {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}

    @torch.no_grad()
    def __call__(
        self, home: Home, scene: Scene, pose: Pose, camera: Viewpoint, rng: np.random.Generator
    ) -> Features:
        fov = FovAugmentation(camera, self._contract)
        labels = label_patches(home, scene, pose, fov, self._contract)
        predictions = np.empty(
            (*labels["kind"].shape[:3], self._semantic_head.classes + 1), np.float32
        )
        rows = predictions.reshape(-1, predictions.shape[-1])
        for segment in _extract_segments(labels, camera.height_m, camera.hfov_rad):
            rows[segment.patches] = self._sample_donor_predictions(segment, rng)
            rows[segment.patches, -1] += segment.proximity
        class_probabilities, proximity = as_tensor(predictions).split(
            self._semantic_head.classes, dim=-1
        )
        depth_m = scene.render_ring_depth(pose, fov.render_viewpoint, self._contract.depth_size_px)
        encoded = {
            "rgb": self._semantic_head.pool_directions(class_probabilities, proximity.clamp(0, 1)),
            "depth": self._network.depth_encoder(as_tensor(fov.inpaint_uncovered_depth(depth_m))),
        }
        return {key: values.float().cpu().numpy() for key, values in encoded.items()}

    def _sample_donor_predictions(self, segment: _Segment, rng: np.random.Generator) -> Array:
        key = next(
            candidate
            for candidate in ((segment.object_class, segment.room), segment.object_class, None)
            if candidate in self._donors
        )
        squared_distances = ((self._donor_descriptors[key] - segment.descriptor) ** 2).sum(axis=1)
        cumulative_weights = np.exp(squared_distances.min() - squared_distances).cumsum()
        index = np.searchsorted(cumulative_weights, rng.random() * cumulative_weights[-1])
        donor, donor_predictions = self._donors[key][index]
        distances = cdist(segment.patch_coordinates, donor.patch_coordinates, "sqeuclidean")
        return np.asarray(donor_predictions[distances.argmin(axis=1)])
