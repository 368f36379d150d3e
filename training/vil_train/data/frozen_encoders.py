"""Renders a panorama, and encodes it with the frozen encoders."""

import numpy as np
import torch

from vil_nav.errors import ConfigError
from vil_nav.geometry import Array, Pose
from vil_nav.policy.bev_map import lift_patches
from vil_nav.policy.detection_features import build_detection_rows
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.worlds.world import World
from vil_train.backbones.registry import get_detector_backbone, get_rgb_backbone
from vil_train.data.fov_augmentation import FovAugmentation
from vil_train.distributed import as_tensor
from vil_train.networks.policy import PolicyNetwork

Features = dict[str, Array]


class FrozenEncoders:
    def __init__(self, network: PolicyNetwork) -> None:
        self._network, self._config = network, network.config
        if self._config.conventions.given_features:
            raise ConfigError("These weights read precomputed features.", "Train with sim: graph.")
        self._detector = (
            get_detector_backbone(self._config.contract.rgb_size_px)
            if network.object_reader
            else None
        )
        has_backbone = self._config.rgb_backbone == "dinov2"
        self._backbone = (
            get_rgb_backbone(self._config.contract.rgb_size_px) if has_backbone else None
        )

    @torch.no_grad()
    def __call__(self, world: World, pose: Pose, viewpoint: Viewpoint) -> Features:
        """`rgb` [12, F] and `depth` [12, C, 4, 4].

        A local map adds `patches` and `points`, and objects add `detected` [150, 4].
        """
        network = self._network
        contract = self._config.contract
        conventions = self._config.conventions
        fov = FovAugmentation(viewpoint, contract)
        views = world.render_panorama(pose, fov.render_viewpoint, contract)
        colour = fov.mask_colour(np.ascontiguousarray(views.rgb[:: contract.rgb_view_stride]))
        depth_m = fov.inpaint_uncovered_depth(views.depth)
        rgb, patches = network.rgb_encoder(
            as_tensor(self._backbone(colour) if self._backbone else colour)
        )
        encoded = {"rgb": rgb, "depth": network.depth_encoder(as_tensor(depth_m))}
        features = {key: values.float().cpu().numpy() for key, values in encoded.items()}
        if conventions.local_map:
            grid = patches.shape[1]
            features["points"] = lift_patches(
                depth_m, grid, viewpoint.tilt_rad, contract, conventions
            )
            features["patches"] = patches.flatten(0, 2).float().cpu().numpy()
        if self._detector:
            features["detected"] = build_detection_rows(
                self._detector(colour), viewpoint.tilt_rad, contract
            )
        return features
