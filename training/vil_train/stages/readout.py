"""Trains the semantic head to classify objects and rooms, from the renderer's labels."""

from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vil_nav.errors import ConfigError
from vil_sim.procedural.home import sample_home
from vil_sim.procedural.semantic_classes import OBJECT_LABELS, ObjectClass
from vil_train.backbones.registry import get_rgb_backbone
from vil_train.data.disk_cache import Arrays, load_or_compute_per_home
from vil_train.data.fov_augmentation import FovAugmentation
from vil_train.data.patch_labels import label_patches
from vil_train.distributed import as_tensor
from vil_train.networks.policy import PolicyNetwork
from vil_train.networks.rgb import SemanticHead
from vil_train.recipe import ReadoutSettings, Recipe
from vil_train.stages.stage import (
    Metrics,
    MicroBatch,
    Stage,
    list_training_home_ids,
    sample_batch,
    sample_camera_poses,
)


class ReadoutStage(Stage):
    def __init__(self, network: PolicyNetwork, recipe: Recipe, settings: ReadoutSettings) -> None:
        if not isinstance(network.rgb_encoder, SemanticHead):
            raise ConfigError("Only the compact size has a readout.", "Remove that stage.")
        self._semantic_head, self._settings = network.rgb_encoder, settings
        self._contract = network.config.contract
        self._backbone = get_rgb_backbone(self._contract.rgb_size_px)
        self.trained_modules = [self._semantic_head]
        cache_key = [self._contract.model_dump(), *settings.view_cache_key]
        home_ids = list_training_home_ids(recipe, 0, settings.homes)
        self._homes = load_or_compute_per_home("patches", cache_key, home_ids, self._label_home)
        # The classes are imbalanced by up to 1000 to 1.
        class_counts = sum(
            np.bincount(home["kind"].ravel(), minlength=len(ObjectClass)) for home in self._homes
        )
        self._class_weights = as_tensor(np.asarray(class_counts + 100.0)).float() ** -0.35

    def _label_home(self, home_id: str) -> Arrays:
        home, rng = sample_home(home_id), Random(f"{home_id}/patches")
        scene, size_px = home.build_scene(), self._contract.rgb_size_px
        stride = self._contract.rgb_view_stride
        samples = []
        for pose, viewpoint in sample_camera_poses(scene.floor, self._settings, rng):
            fov = FovAugmentation(viewpoint, self._contract)
            rgb = scene.shade_hits(
                scene.cast_ring_rays(pose, fov.render_viewpoint, size_px, stride)
            )
            rgb = fov.mask_colour(_augment_colour(rgb.reshape(-1, size_px, size_px, 3), rng))
            sample = label_patches(home, scene, pose, fov, self._contract)
            samples.append(sample | {"patches": self._backbone(rgb).astype(np.float16)})
        return {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}

    def close(self) -> None:
        self._homes.clear()

    def compute_loss(self, batch: MicroBatch) -> tuple[Tensor, Metrics]:
        samples = sample_batch(self._homes, batch)
        patches = samples["patches"].float()
        # Channel dropout prevents overfitting to the few furniture models.
        patches = patches * F.dropout(torch.ones_like(patches[:, :, :1, :1]), 0.2)
        object_logits, room_logits, proximity_logits = self._semantic_head.compute_logits(patches)
        object_labels = samples["kind"].long()
        weight = self._class_weights[object_labels]
        weight = weight / weight.mean()
        proximity_error = proximity_logits.sigmoid() - samples["nearness"].float()
        losses = {
            "kind": -(weight * object_logits.log_softmax(-1).gather(-1, object_labels)).mean(),
            "room": -0.3 * room_logits.log_softmax(-1).gather(-1, samples["room"].long()).mean(),
            "nearness": 2 * (weight * proximity_error.abs()).mean(),
        }
        is_furniture = object_labels >= OBJECT_LABELS[ObjectClass.SOFA]
        furniture_accuracy = (
            (object_logits.argmax(-1, keepdim=True) == object_labels)[is_furniture].float().mean()
        )
        metrics = {
            key: value.item()
            for key, value in (losses | {"furniture_named": furniture_accuracy}).items()
        }
        return torch.stack(list(losses.values())).sum(), metrics


def _augment_colour(rgb: np.ndarray, rng: Random) -> np.ndarray:
    """With probability 0.5, change exposure and white balance, and add sensor noise."""
    if rng.random() < 0.5:
        return rgb
    noise_rng = np.random.default_rng(rng.getrandbits(32))
    gamma_table = 255 * (np.arange(256, dtype=np.float32) / 255) ** rng.uniform(0.7, 1.7)
    augmented = gamma_table[rgb] * noise_rng.uniform(0.85, 1.1, 3).astype(np.float32)
    augmented += rng.uniform(0, 4) * noise_rng.standard_normal(rgb.shape, np.float32)
    return augmented.clip(0, 255).astype(np.uint8)
