"""Trains the depth encoder and the teacher waypoint predictor on target heatmaps."""

from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vil_nav.geometry import Array, Pose
from vil_nav.perception.panorama import VIEW_COUNT
from vil_nav.policy.waypoints import ANGLE_COUNT, CELL_OFFSETS_M, DISTANCE_COUNT, DISTANCE_M
from vil_sim.procedural.home import sample_home
from vil_sim.worlds.navigability_map import AGENT_RADIUS_M, FloorMap
from vil_train.data.disk_cache import Arrays, load_or_compute_per_home
from vil_train.data.fov_augmentation import FovAugmentation
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import Recipe, WaypointSettings
from vil_train.stages.stage import (
    Metrics,
    MicroBatch,
    Stage,
    list_training_home_ids,
    sample_batch,
    sample_camera_poses,
)

_PROBES_PER_CELL = 4
_PROBE_STEPS = np.arange(1, DISTANCE_COUNT * _PROBES_PER_CELL + 1) / _PROBES_PER_CELL
_PROBES_M = CELL_OFFSETS_M[:, :1] * _PROBE_STEPS[:, None]
# Nearer waypoints merge into the robot's own node, and the farthest overshoot doors and goals.
_DISTANCE_WEIGHTS = np.interp(DISTANCE_M, (0.5, 0.75, 1.25, 2.0, 3.0), (0.0, 0.15, 0.55, 1.0, 0.45))


def compute_target_heatmap(floor: FloorMap, doors: Array, pose: Pose) -> Array:
    """Probabilities [120, 12] that favour straight paths, high clearance and doorways."""
    probes = pose.to_odom(_PROBES_M)
    cells = np.s_[:, _PROBES_PER_CELL - 1 :: _PROBES_PER_CELL]
    clearance_m = floor.clearance_m(probes)
    # The required clearance starts at the current one, so the robot can move along an obstacle.
    required_clearance_m = np.minimum(0.4, floor.clearance_m(pose.xy) + 0.06 * _PROBE_STEPS)
    margin = (clearance_m - AGENT_RADIUS_M + 0.03) / (required_clearance_m - AGENT_RADIUS_M + 0.03)
    passable = np.minimum.accumulate(margin.clip(0, 1), axis=1)[cells]
    clearance_weight = ((clearance_m[cells] - 0.22) / 0.45).clip(0, 1) ** 2
    door_distance_m = np.linalg.norm(probes[cells][:, :, None] - doors, axis=-1).min(axis=-1)
    beyond_door = np.maximum.accumulate(
        np.exp(-((door_distance_m / 0.4) ** 2)) * (DISTANCE_M > 0.4), axis=1
    )
    doorway_weight = 1 + 2 * np.exp(-((door_distance_m / 0.9) ** 2)) + 4 * beyond_door
    heatmap = passable * clearance_weight * doorway_weight * _DISTANCE_WEIGHTS + 1e-7
    return np.asarray(heatmap / heatmap.sum())


class WaypointStage(Stage):
    def __init__(self, network: PolicyNetwork, recipe: Recipe, settings: WaypointSettings) -> None:
        self._network, self._settings = network, settings
        self._contract = network.config.contract
        self.trained_modules = [network.depth_encoder, network.waypoint_predictor_teacher]
        cache_key = [self._contract.model_dump(), *settings.view_cache_key]
        home_ids = list_training_home_ids(recipe, 1, settings.homes)
        self._homes = load_or_compute_per_home("depth", cache_key, home_ids, self._render_home)

    def _render_home(self, home_id: str) -> Arrays:
        home, rng = sample_home(home_id), Random(f"{home_id}/depth")
        scene, doors = home.build_scene(), np.array([door.centre for door in home.plan.doors])
        depths_m, targets, size_px = [], [], self._contract.depth_size_px
        for pose, viewpoint in sample_camera_poses(scene.floor, self._settings, rng):
            fov = FovAugmentation(viewpoint, self._contract)
            depth_m = scene.render_ring_depth(pose, fov.render_viewpoint, size_px)
            depths_m.append(fov.inpaint_uncovered_depth(depth_m))
            targets.append(compute_target_heatmap(scene.floor, doors, pose))
        return {"depth_m": np.array(depths_m, np.float16), "target": np.array(targets, np.float32)}

    def close(self) -> None:
        self._homes.clear()

    def compute_loss(self, batch: MicroBatch) -> tuple[Tensor, Metrics]:
        samples = sample_batch(self._homes, batch)
        depth_m, target = samples["depth_m"].float(), samples["target"]
        mirrored = np.s_[::2]
        noisy = np.s_[: len(target) // 3 if self._settings.sensor_faults else 0]
        depth_m[mirrored] = depth_m[mirrored][:, -torch.arange(VIEW_COUNT)].flip(-1)
        target[mirrored] = target[mirrored][:, -torch.arange(ANGLE_COUNT)]
        depth_m[noisy] = _add_sensor_noise(depth_m[noisy])
        maps = self._network.depth_encoder(depth_m.flatten(0, 1)).unflatten(0, (-1, VIEW_COUNT))
        logits = self._network.waypoint_predictor_teacher(maps).flatten(1)
        divergence = F.kl_div(logits.log_softmax(-1), target.flatten(1), reduction="batchmean")
        return divergence, {"divergence": divergence.item()}

    def finalise_weights(self) -> None:
        self._network.reset_student()


def _add_sensor_noise(depth_m: Tensor) -> Tensor:
    """Add range-dependent noise, a maximum range, holes and single invalid pixels."""
    if not len(depth_m):
        return depth_m
    severity = torch.rand(4, len(depth_m), 1, 1, 1, device=depth_m.device)
    knots = torch.rand(*depth_m.shape[:2], 8, 8, device=depth_m.device)
    smooth_noise = F.interpolate(knots, depth_m.shape[2:], mode="bilinear")
    speckle = torch.rand_like(depth_m)
    is_invalid = (smooth_noise < 0.4 * severity[0]) | (speckle < 0.4 * severity[1] ** 4)
    is_invalid |= depth_m > 5 + 10 * severity[2]
    noise = (speckle.flip(-1) + smooth_noise.flip(-2) - 1) * 0.015 * severity[3]
    return depth_m * (1 + noise * depth_m).clamp(0.8, 1.2) * ~is_invalid
