"""Camera models, and the reprojection of every rig into the policy's views."""

import math

import numpy as np
import pytest

from support.scene_factory import create_simulation, run_for
from support.scripted_policy import ScriptedPolicy
from vil_nav.errors import SensorError
from vil_nav.geometry import Pose
from vil_nav.perception.cameras import Equirectangular, Pinhole, get_pixel_rays
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics, RgbdFrame
from vil_nav.perception.panorama import VIEW_STEP_RAD, Panorama, SensorSpec
from vil_nav.perception.reprojection import reproject_frames, reproject_panorama
from vil_sim.hazards import build_block, build_hall
from vil_sim.rendering.meshes import Material

SENSOR_SPEC = SensorSpec(rgb_size_px=32, depth_size_px=32, tilt_range_rad=(-0.5, 0.5))
SQUARE_CAMERA = Pinhole.from_hfov(32, 32, math.pi / 2)
SCENE = build_hall(
    build_block((-1, 1), (2, 2.1), material=Material((1, 0, 0))), build_block((2, 2.1), (-2, 2))
)


def render_frame(camera, extrinsics, base=ORIGIN):
    images = [
        render(camera, *extrinsics.compute_pose(base))
        for render in (SCENE.render_colour, SCENE.render_depth)
    ]
    return RgbdFrame.from_images(*images, camera, extrinsics, base)


def render_ring(camera, tilt_rad=0.0):
    return [
        render_frame(camera, CameraExtrinsics(1.2, index * VIEW_STEP_RAD, tilt_rad))
        for index in range(12)
    ]


def stack_depth_images(frames):
    return np.stack([frame.depth.pixels for frame in frames])


def assert_depth_close(depth_m, expected_m):
    assert np.quantile(np.abs(depth_m / expected_m - 1), 0.9) < 0.03


@pytest.mark.parametrize("camera", [Pinhole(96, 54, 60, 61, 40, 30), Equirectangular(64, 32)])
def test_projection_inverts_unprojection(camera):
    column, row, depth_m = camera.project_points(get_pixel_rays(camera) * 2.5)
    np.testing.assert_allclose([row, column], np.indices(row.shape), atol=1e-3)
    np.testing.assert_allclose(depth_m, 2.5, atol=1e-5)


def test_a_ring_within_the_trained_tilt_keeps_its_views():
    frames = render_ring(SQUARE_CAMERA, tilt_rad=0.3)
    panorama = reproject_frames(frames, SENSOR_SPEC)
    np.testing.assert_allclose(panorama.depth, stack_depth_images(frames), rtol=1e-5)
    assert panorama.tilt_rad == pytest.approx(0.3)


@pytest.mark.parametrize(
    "render_frames",
    [
        lambda: [render_frame(Equirectangular(720, 360), CameraExtrinsics(1.2))],
        lambda: [render_frame(Equirectangular(720, 360), CameraExtrinsics(1.2, 1.0, 0.4, 0.2))],
        lambda: render_ring(Pinhole(160, 200, 80, 82, 70, 104)),
        lambda: [
            render_frame(
                SQUARE_CAMERA.with_size(128, 128), CameraExtrinsics(1.2), Pose(0, 0, -index * 0.2)
            )
            for index in range(31, -1, -1)
        ],
    ],
    ids=["360", "tilted 360", "off-centre ring", "spinning base"],
)
def test_every_rig_gives_the_same_views(render_frames):
    panorama = reproject_frames(render_frames(), SENSOR_SPEC)
    assert panorama.depth[0, 16, 4:28] == pytest.approx(2.0, abs=0.03)
    assert_depth_close(panorama.depth, stack_depth_images(render_ring(SQUARE_CAMERA)))


@pytest.mark.parametrize("robot", ["generic", "generic_360"])
def test_an_object_on_the_left_is_in_the_left_view(robot):
    policy = ScriptedPolicy()
    world = create_simulation(SCENE, robot, policy=policy, dry_run=True)
    world.state_machine.start_task("1,0")
    run_for(world, 1)
    centres = policy.episode.panoramas[0].rgb[:, 16, 16]
    assert centres[3].tolist() == [255, 0, 0]
    assert centres[9].tolist() == [127, 127, 127]


def test_holes_and_uncovered_pixels_are_not_inpainted_as_near():
    frame = render_frame(Pinhole.from_hfov(64, 48, 1.0), CameraExtrinsics(1.2))
    frame.depth.pixels.ravel()[::3] = np.resize([0, np.nan, np.inf, -np.inf], 1024)
    depth_m = reproject_frames([frame], SENSOR_SPEC).depth
    assert np.isfinite(depth_m).all()
    assert depth_m.min() > 1.2  # The floor, at the bottom of a view.


def test_a_panorama_within_the_sensor_spec_is_not_resampled():
    panorama = Panorama(np.zeros((12, 9, 9, 3), np.uint8), np.ones((12, 5, 5)), tilt_rad=0.2)
    assert reproject_panorama(panorama, SENSOR_SPEC).depth is panorama.depth


def test_tilt_and_field_of_view_outside_the_sensor_spec_are_reprojected():
    frames = render_ring(Pinhole.from_hfov(200, 200, 2.2), tilt_rad=0.7)
    rgb = np.stack([frame.colour.pixels for frame in frames])
    panorama = Panorama(rgb, stack_depth_images(frames), tilt_rad=0.7, hfov_rad=2.2)
    assert_depth_close(
        reproject_panorama(panorama, SENSOR_SPEC).depth,
        stack_depth_images(render_ring(SQUARE_CAMERA, tilt_rad=0.5)),
    )


def test_degrees_instead_of_radians_are_rejected():
    panorama = Panorama(np.zeros((12, 9, 9, 3), np.uint8), np.ones((12, 5, 5)), hfov_rad=90)
    with pytest.raises(SensorError, match="radians"):
        reproject_panorama(panorama, SENSOR_SPEC)
