"""`vil-nav decide`, and the built-in model on a real panorama."""

import cv2
import numpy as np
import pytest

from vil_nav.commands.decide import main as decide
from vil_nav.errors import VilNavError
from vil_nav.geometry import compute_camera_rotation
from vil_nav.perception.cameras import Equirectangular, get_pixel_rays
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics, RgbdFrame
from vil_nav.perception.image_io import read_depth_m, read_rgb
from vil_nav.perception.reprojection import reproject_frames


@pytest.mark.parametrize("heading", [0, 180])
def test_targets_and_waypoints_are_correct_in_a_real_room(public_data, heading, tmp_path):
    rgb, depth = (
        public_data / "panorama" / f"matterport3d_{suffix}.png" for suffix in ("rgb", "depth_mm")
    )
    left, right = (
        decide(rgb, depth, f"turn {side}", heading, out=tmp_path / "decision.png")
        for side in ("left", "right")
    )
    assert not left["stop"] and not right["stop"]
    assert left["target"][1] > 0.3 and right["target"][1] < -0.3

    depth_m = cv2.imread(str(depth), cv2.IMREAD_UNCHANGED)[..., None] / 1000
    rays = (
        get_pixel_rays(Equirectangular(1024, 512)) @ compute_camera_rotation(-np.radians(heading)).T
    )
    points = (rays * depth_m)[depth_m[..., 0] > 0] + (0, 0, 1.3)
    floor, obstacles = points[abs(points[:, 2]) < 0.08], points[abs(points[:, 2] - 0.85) < 0.7]
    assert len(left["waypoints"]) >= 3
    for waypoint in left["waypoints"]:
        assert np.linalg.norm(obstacles[:, :2] - waypoint, axis=1).min() > 0.18
        assert np.linalg.norm(floor[:, :2] - waypoint, axis=1).min() < 0.1


def test_policy_beside_a_real_sofa_stops_for_sofa_and_not_for_bed(public_data, policy):
    rgb, depth = (
        public_data / "panorama" / f"matterport3d_{suffix}.png" for suffix in ("rgb", "depth_mm")
    )
    images, stops_by_object = (read_rgb(rgb), read_depth_m(depth)), {"sofa": [], "bed": []}
    for yaw_rad in np.random.default_rng(5).uniform(-np.pi, np.pi, 24):
        frame = RgbdFrame.from_images(
            *images, Equirectangular(1024, 512), CameraExtrinsics(1.3, yaw_rad)
        )
        panorama = reproject_frames([frame], policy.contract, ORIGIN)
        templates = ("Go to the {}.", "Walk over and stop by the {}", "Find the {} and wait there.")
        for object_name, stops in stops_by_object.items():
            text = templates[len(stops) % 3].format(object_name)
            stops.append(policy.start(text).step(panorama, ORIGIN).stop)
    assert np.mean(stops_by_object["sofa"]) >= 0.75 and np.mean(stops_by_object["bed"]) <= 0.25


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.full((32, 64), 200, np.uint8), "8-bit"),
        (np.full((48, 64), 2000, np.uint16), "twice as wide"),
        (np.zeros((32, 64), np.uint16), "every pixel is a hole"),
    ],
)
def test_invalid_depth_error_states_the_cause(depth, cause, tmp_path):
    cv2.imwrite(str(tmp_path / "rgb.png"), np.zeros((32, 64, 3), np.uint8))
    cv2.imwrite(str(tmp_path / "depth.png"), depth)
    with pytest.raises(VilNavError, match=cause):
        decide(tmp_path / "rgb.png", tmp_path / "depth.png", "go", out=tmp_path / "out.png")
