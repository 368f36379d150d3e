"""The effect of depth inpainting on a waypoint predictor that was trained without missing depth.

Like the published predictor, it reads depth linearly, so zero means contact. It is trained here, in
a few minutes, on complete and noiseless views from the standard camera.
"""

import math
from contextlib import closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import torch

from vil_nav.geometry import Pose
from vil_nav.perception.depth_inpainting import inpaint_depth
from vil_nav.policy.waypoints import pick_waypoints
from vil_nav.robots.registry import load_profile
from vil_sim.procedural.home import format_home_id, sample_home
from vil_sim.rendering.depth_noise import add_stereo_noise
from vil_sim.rendering.viewpoints import STANDARD, Viewpoint
from vil_sim.worlds.navigability_map import AGENT_RADIUS_M
from vil_train.data.fov_augmentation import FovAugmentation
from vil_train.loop import optimise
from vil_train.networks.config import COMPACT
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import Recipe, WaypointSettings
from vil_train.stages.waypoints import WaypointStage

SIZES = {"homes": 50, "places_per_home": 50, "steps": 1200, "batch": 8, "learning_rate": 0.003}
BANDS_DEG = (80, 69, 42)
HOME_COUNT, POSES_PER_HOME = 10, 20


def train_network():
    torch.manual_seed(0)
    depth = COMPACT.depth.model_copy(update={"channels": "linear"})
    network = PolicyNetwork(COMPACT.model_copy(update={"depth": depth}))
    settings = WaypointSettings(kind="waypoints", name="waypoints", sensor_faults=False, **SIZES)
    recipe = Recipe(name="filling", furniture="builtin", stages=[settings])
    with (
        closing(WaypointStage(network, recipe, settings)) as stage,
        TemporaryDirectory() as run_directory,
    ):
        optimise(network, stage, settings, [{"seed": 0}], Path(run_directory), math.inf)
    return network


def generate_depth_variants(depth_m, rng):
    """Yield the complete views, then vertical crops with a stereo camera's noise and holes."""
    yield "whole and clean", depth_m
    contract, stereo = COMPACT.contract, load_profile("stretch").simulation
    measured_m = np.array([add_stereo_noise(view, stereo, rng) for view in depth_m], np.float32)
    view, far_m = STANDARD.make_camera(contract.depth_size_px), contract.depth_range_m[1]
    for band_deg in BANDS_DEG:
        covered = FovAugmentation(Viewpoint(hfov_rad=math.radians(band_deg)), contract).covered(
            view.width
        )
        yield f"{band_deg} degrees, zeros", measured_m * covered
        yield (
            f"{band_deg} degrees, filled",
            inpaint_depth(measured_m, covered, view, 0.0, STANDARD.height_m, far_m),
        )


@torch.no_grad()
def main():
    with torch.enable_grad():
        network = train_network()
    is_clear_by_variant, rng, noise_rng = {}, Random(0), np.random.default_rng(0)
    for index in range(HOME_COUNT):
        scene = sample_home(format_home_id("tune", "builtin", 0, index)).build_scene()
        for x, y in rng.choices(scene.floor.node_positions, k=POSES_PER_HOME):
            pose = Pose(x, y, rng.uniform(-math.pi, math.pi))
            full_depth_m = scene.render_ring_depth(pose, STANDARD, COMPACT.contract.depth_size_px)
            for name, depth_m in generate_depth_variants(full_depth_m, noise_rng):
                maps = network.depth_encoder(torch.from_numpy(depth_m))
                logits = network.waypoint_predictor_student(maps[None])[0]
                heatmap = logits.flatten().softmax(0).view_as(logits).numpy()
                waypoints_xy = pick_waypoints(heatmap, COMPACT.conventions).compute_positions(pose)
                lines = np.linspace(np.broadcast_to(pose.xy, waypoints_xy.shape), waypoints_xy, 30)
                clearances_m = scene.floor.clearance_m(lines).min(axis=0)
                is_clear_by_variant.setdefault(name, []).extend(clearances_m > AGENT_RADIUS_M / 2)
    for name, outcomes in is_clear_by_variant.items():
        print(f"{name}: {np.mean(outcomes):.0%} of {len(outcomes)} waypoints are in a clear line")


if __name__ == "__main__":
    main()
