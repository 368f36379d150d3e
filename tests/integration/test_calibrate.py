"""The floor fit, and `vil-nav calibrate` on depth files."""

import math

import cv2
import numpy as np
import pytest

from vil_nav.commands import calibrate
from vil_nav.errors import ConfigError, SensorError
from vil_nav.perception.cameras import Pinhole
from vil_nav.perception.floor_plane import fit_floor
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics
from vil_nav.robots.registry import load_profile
from vil_sim.hazards import build_block, build_hall
from vil_sim.rendering.depth_noise import add_stereo_noise

CAMERA = Pinhole.from_hfov(320, 240, math.radians(69))
SLAMBOOK_INTRINSICS = (518, 519, 325.5, 253.5)


def render_noisy_depth(scene, extrinsics, seed=0):
    depth_m = scene.render_depth(CAMERA, *extrinsics.compute_pose(ORIGIN))
    return add_stereo_noise(
        depth_m, load_profile("stretch").simulation, np.random.default_rng(seed)
    )


@pytest.mark.parametrize("seed", range(10))
def test_the_fit_is_within_3_cm_and_one_and_a_half_degrees(seed):
    height_m, tilt_deg, roll_deg = np.random.default_rng(seed).uniform((0.2, -35, -8), (1.5, -5, 8))
    extrinsics = CameraExtrinsics(
        height_m, 0.1 * seed, math.radians(tilt_deg), math.radians(roll_deg)
    )
    table = build_block((1.2, 2.2), (0.3, 1.5), (0.7, 0.75))
    fit = fit_floor(
        render_noisy_depth(build_hall(table, y=(-2.5, 4)), extrinsics, seed),
        CAMERA,
        CameraExtrinsics(0.0),
    )
    assert fit.height_m == pytest.approx(height_m, abs=0.03)
    assert np.degrees([fit.tilt_rad, fit.roll_rad]) == pytest.approx([tilt_deg, roll_deg], abs=1.5)


@pytest.mark.parametrize(
    ("name", "expected"), [("depth_1", (1.42, -15.6, 3.5)), ("depth_4", (1.34, -15.5, 6.8))]
)
def test_real_frames_give_the_known_fits(public_data, name, expected):
    result = calibrate.main(public_data / f"rgbd/slambook/{name}.pgm", SLAMBOOK_INTRINSICS)
    assert result["height"] == pytest.approx(expected[0], abs=0.03)
    assert (result["tilt"], result["roll"]) == pytest.approx(expected[1:], abs=1.5)


@pytest.mark.parametrize("tilt_deg", [0, 25, -20])
def test_a_wall_is_not_fitted_as_the_floor(tmp_path, tilt_deg):
    extrinsics, path = (
        CameraExtrinsics(1.3, tilt_rad=math.radians(tilt_deg)),
        tmp_path / "depth.png",
    )
    depth_m = render_noisy_depth(build_hall(build_block((0.7, 0.8), (-2.5, 2.5))), extrinsics)
    cv2.imwrite(str(path), (1000 * depth_m).astype(np.uint16))
    with pytest.raises(SensorError, match="No floor is in view"):
        calibrate.main(path, (CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy))
    with pytest.raises(ConfigError, match="do not fit a 320x240 image"):
        calibrate.main(path, SLAMBOOK_INTRINSICS)
