"""Decoding of CameraInfo and LaserScan according to their message definitions."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, LaserScan, RegionOfInterest
from std_msgs.msg import Header

from vil_nav.errors import SensorError
from vil_nav.messages import decoding
from vil_nav.messages.calibration import Calibration
from vil_nav.messages.dispatcher import MessageDispatcher
from vil_nav.navigation.interlocks import Interlocks
from vil_nav.perception.cameras import get_pixel_rays
from vil_nav.robots.registry import load_profile
from vil_nav.ros import messages
from vil_nav.sensors.sensor_buffer import SensorBuffer

WIDTH, HEIGHT = 320, 240
K = np.array([[260.0, 0, 163], [0, 255, 116], [0, 0, 1]])
P = np.array([[230.0, 0, 158], [0, 230, 121], [0, 0, 1]])
R = cv2.Rodrigues(np.array([0.04, -0.05, 0.02]))[0]
BARREL = [-0.25, 0.08, 0.002, -0.001, 0.0]
# A slanted plane on the lens's own axes: the points for which PLANE @ point == 1.
PLANE = np.array([0.15, 0.35, 0.5])


def create_info(model="plumb_bob", d=BARREL, k=K, **fields):
    projection = np.column_stack([P, [-15.0, 0, 0]])
    matrices = {"k": k.ravel(), "r": R.ravel(), "p": projection.ravel()}
    return CameraInfo(
        width=WIDTH, height=HEIGHT, distortion_model=model, d=d, **(matrices | fields)
    )


def get_pixel_grid():
    return np.indices((HEIGHT, WIDTH), float)[::-1].transpose(1, 2, 0)


def render_raw_depth(model="plumb_bob", d=BARREL):
    """By OpenCV's point undistortion, which is the inverse of what the product computes."""
    undistort = cv2.fisheye.undistortPoints if model == "equidistant" else cv2.undistortPoints
    xy = undistort(get_pixel_grid().reshape(-1, 1, 2), K, np.array(d)).reshape(HEIGHT, WIDTH, 2)
    return 1 / (xy @ PLANE[:2] + PLANE[2])


def render_pinhole_depth(matrix, rotation):
    rays = np.dstack([get_pixel_grid(), np.ones((HEIGHT, WIDTH))]) @ np.linalg.inv(matrix).T
    return 1 / (rays @ rotation @ PLANE)


def dispatch_depth(info, depth_m, topic="camera/image_raw", rectification="auto"):
    profile = load_profile("turtlebot4")
    overrides = {"depth_topic": topic, "depth_rectification": rectification}
    profile = profile.model_copy(update={"rig": profile.rig.model_copy(update=overrides)})
    sensor_buffer = SensorBuffer(profile)
    dispatcher = MessageDispatcher(profile, sensor_buffer, Interlocks(profile.driver))
    dispatcher.handle_message(profile.rig.depth_info_topic, info)
    dispatcher.handle_message(
        topic, messages.make_image_message(depth_m.astype(np.float32), Header())
    )
    images = sensor_buffer.depth[0].images
    return SimpleNamespace(image=images[-1] if images else None, faults=sensor_buffer.list_faults())


def measure_plane_error(result):
    assert not result.faults
    points = get_pixel_rays(result.image.camera) * result.image.pixels[..., None]
    return np.abs(points @ PLANE - 1).max()


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", BARREL),
        ("plumb_bob", [0.2, 0.0, 0.0, 0.0, 0.0]),
        ("rational_polynomial", [0.3, 0.05, 0.001, 0.0, 0.0, 0.55, 0.1, 0.0]),
        ("equidistant", [0.02, -0.01, 0.0, 0.0]),
        ("equidistant", [0.0, 0.0, 0.0, 0.0]),
    ],
)
def test_raw_depth_is_undistorted_without_a_blank_border(model, d):
    depth_m = render_raw_depth(model, d)
    assert measure_plane_error(dispatch_depth(create_info(model, d), depth_m)) < 0.008
    assert measure_plane_error(dispatch_depth(create_info(d=[0.0] * 5), depth_m)) > 0.03


def test_raw_colour_is_undistorted_as_depth_is():
    calibration = Calibration.from_info(create_info(), is_rectified=False)
    depth_m = render_raw_depth().astype(np.float32)
    rgb, colour_camera = calibration.undistort_image(
        np.dstack([200 / depth_m] * 3).astype(np.uint8)
    )
    undistorted_m, depth_camera = calibration.undistort_image(depth_m)
    assert colour_camera == depth_camera
    np.testing.assert_allclose(rgb[..., 1], 200 / undistorted_m, atol=2)


@pytest.mark.parametrize(
    ("topic", "rectification"),
    [("camera/image_rect", "auto"), ("depth/image_rect_raw", "auto"), ("depth", "rectified")],
)
def test_rectified_depth_follows_p_and_r_and_ignores_d(topic, rectification):
    result = dispatch_depth(create_info(), render_pinhole_depth(P, R), topic, rectification)
    assert measure_plane_error(result) < 0.008


def test_the_profile_can_declare_a_rect_topic_raw():
    result = dispatch_depth(create_info(), render_raw_depth(), "color/image_rect_raw", "raw")
    assert measure_plane_error(result) < 0.008


def test_skew_is_removed():
    skewed = K + np.array([[0, 25, 0], [0, 0, 0], [0, 0, 0]])
    result = dispatch_depth(create_info(d=[], k=skewed), render_pinhole_depth(skewed, np.eye(3)))
    assert measure_plane_error(result) < 0.008


def test_p_is_used_when_k_is_empty():
    result = dispatch_depth(create_info(k=np.zeros((3, 3))), render_pinhole_depth(P, np.eye(3)))
    assert measure_plane_error(result) < 1e-4


@pytest.mark.parametrize(
    ("window", "binning", "size"),
    [
        ((40, 60, 200, 120), (0, 0), (200, 120)),
        ((0, 0, 0, 0), (2, 1), (160, 240)),
        ((40, 60, 200, 120), (2, 2), (100, 60)),
        ((0, 0, 0, 0), (0, 0), (160, 120)),
    ],
    ids=["roi", "binning", "roi and binning", "scaled"],
)
def test_roi_binning_and_scaling_move_the_intrinsics(window, binning, size):
    x, y, width, height = window
    roi = RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height)
    info = create_info(roi=roi, binning_x=binning[0], binning_y=binning[1])
    depth_m = render_raw_depth()[y : y + (height or HEIGHT), x : x + (width or WIDTH)]
    depth_m = cv2.resize(depth_m, size, interpolation=cv2.INTER_AREA)
    assert measure_plane_error(dispatch_depth(info, depth_m)) < 0.012


def test_do_rectify_moves_the_roi_of_a_rectified_image():
    """P is K at half the scale, so the raw window maps onto a window of half its size."""
    half = np.diag([0.5, 0.5, 1]) @ K
    roi = RegionOfInterest(x_offset=40, y_offset=60, width=200, height=120, do_rectify=True)
    projection = np.column_stack([half, np.zeros(3)]).ravel()
    info = create_info(d=[], r=np.eye(3).ravel(), p=projection, roi=roi)
    depth_m = render_pinhole_depth(half, np.eye(3))[30:90, 20:120]
    assert measure_plane_error(dispatch_depth(info, depth_m, "camera/image_rect")) < 1e-4


@pytest.mark.parametrize(
    ("info", "shape", "expected"),
    [
        (create_info("double_sphere"), (HEIGHT, WIDTH), "'double_sphere' is not supported"),
        (create_info(d=[0.1, 0.1]), (HEIGHT, WIDTH), "D has 2 values"),
        (create_info(d=[math.nan] * 5), (HEIGHT, WIDTH), "invalid number"),
        (create_info(), (180, WIDTH), "320x180, but its CameraInfo describes 320x240"),
        (create_info(roi=RegionOfInterest(x_offset=300, width=99)), (9, 9), "exceeds"),
        (CameraInfo(width=WIDTH, height=HEIGHT), (HEIGHT, WIDTH), "not calibrated"),
    ],
)
def test_unusable_calibration_is_a_fault_that_names_its_cause(info, shape, expected):
    result = dispatch_depth(info, np.ones(shape))
    assert result.image is None
    assert expected in result.faults[0].cause


@pytest.mark.parametrize("increment_rad", [0.125, -0.125])
@pytest.mark.parametrize("range_min_m", [0.0, 0.25])
def test_scan_keeps_measurements_and_too_near_beams(increment_rad, range_min_m):
    ranges_m = [0.0, 2.0, math.nan, math.inf, -math.inf, 12.0, -1.0, 0.001, 3.0]
    scan = LaserScan(angle_min=1.0, angle_increment=increment_rad, ranges=ranges_m)
    scan.range_min, scan.range_max = range_min_m, 12.0
    bearings_rad, returns_m = decoding.decode_scan(scan)
    assert bearings_rad == pytest.approx(1 + increment_rad * np.array([1, 4, 8]))
    assert returns_m == pytest.approx([2, range_min_m or 0.02, 3])


@pytest.mark.parametrize("fields", [{"range_max": 12.0}, {"angle_increment": 0.1}])
def test_scan_without_angles_or_limits_is_rejected(fields):
    with pytest.raises(SensorError, match="angle_increment="):
        decoding.decode_scan(LaserScan(ranges=[1.0, 2.0], **fields))
