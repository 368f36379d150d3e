"""The built-in model with every camera layout."""

import array
import math

import numpy as np
import pytest
from sensor_msgs.msg import Image

from support.scene_factory import create_simulation, run_until
from vil_nav.messages import decoding
from vil_nav.perception.cameras import Pinhole
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics, RgbdFrame
from vil_nav.perception.panorama import VIEW_STEP_RAD
from vil_nav.perception.reprojection import reproject_frames
from vil_sim.hazards import build_block, build_hall
from vil_sim.rendering.viewpoints import STANDARD

T_JUNCTION = build_hall(
    build_block((-4, -0.8), (0.8, 4)), build_block((-4, -0.8), (-4, -0.8)), x=(-4, 0.8), y=(-4, 4)
)


@pytest.mark.parametrize("robot", ["generic", "generic_360", "stretch", "locobot", "turtlebot4"])
def test_target_at_a_t_junction_is_on_the_instructed_side(policy, robot):
    for direction, sign in (("left", 1), ("right", -1)):
        world = create_simulation(T_JUNCTION, robot, policy=policy, start_area_clear=True)
        run = world.state_machine.start_task(f"turn {direction}")
        run_until(world, lambda run=run: run.decision_record)
        assert sign * run.decision_record.decision.target[1] > 0.7


def test_encodings_and_padding_do_not_change_the_waypoints(policy):
    camera = Pinhole(320, 180, 230.0, 230.0, 151.0, 96.0)
    camera_poses = [CameraExtrinsics(1.0, 2 * k * VIEW_STEP_RAD) for k in range(6)]
    image_pairs = [
        [
            render(camera, *extrinsics.compute_pose(ORIGIN))
            for render in (T_JUNCTION.render_colour, T_JUNCTION.render_depth)
        ]
        for extrinsics in camera_poses
    ]

    def create_image_message(pixels, encoding, padding):
        rows = np.pad(
            np.ascontiguousarray(pixels).view(np.uint8).reshape(camera.height, -1),
            ((0, 0), (0, padding)),
        )
        data = array.array("B", rows.tobytes())
        return Image(
            height=camera.height,
            width=camera.width,
            encoding=encoding,
            step=rows.shape[1],
            data=data,
        )

    def compute_waypoints(encode):
        frames = [
            RgbdFrame.from_images(
                decoding.to_rgb(colour), decoding.to_depth_m(depth), camera, extrinsics
            )
            for extrinsics, (colour, depth) in zip(
                camera_poses, map(encode, image_pairs), strict=True
            )
        ]
        return (
            policy.start("turn left")
            .step(reproject_frames(frames, policy.contract), ORIGIN)
            .waypoints
        )

    expected = compute_waypoints(
        lambda pair: (
            create_image_message(pair[0], "rgb8", 0),
            create_image_message(pair[1].round(3), "32FC1", 0),
        )
    )
    actual = compute_waypoints(
        lambda pair: (
            create_image_message(pair[0][..., ::-1], "bgr8", 7),
            create_image_message(np.rint(1000 * pair[1]).astype(np.uint16), "16UC1", 6),
        )
    )
    assert len(expected) >= 3
    np.testing.assert_allclose(expected, actual)


def test_previewed_colour_views_give_the_same_decision(policy):
    panorama = T_JUNCTION.render_panorama(ORIGIN, STANDARD, policy.contract)
    with_preview, without_preview = (policy.start("turn left") for _ in range(2))
    for rgb in (panorama.rgb[3], panorama.rgb[0], np.zeros_like(panorama.rgb[0])):
        with_preview.preview(rgb)
    decisions = [session.step(panorama, ORIGIN) for session in (with_preview, without_preview)]
    assert math.dist(*(decision.target for decision in decisions)) == 0
    previewed, expected = (
        [option.probability for option in decision.options] for decision in decisions
    )
    assert previewed == pytest.approx(expected, abs=0.05)
