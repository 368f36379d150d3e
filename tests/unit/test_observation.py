"""Observations other than a bare panorama, and the directions of detections."""

import math

import numpy as np
import pytest

from vil_nav import Detections, Observation, Pose
from vil_nav.errors import SensorError
from vil_nav.perception.frames import ORIGIN
from vil_nav.perception.panorama import SensorSpec
from vil_nav.policy.decision import DecisionReason
from vil_nav.policy.detection_features import MAX_DETECTIONS, build_detection_rows

JUNCTION_WAYPOINTS = [(2, 0, 0), (0, 2, 0), (0, -2, 0)]


def test_provided_waypoints_become_the_options(policy):
    decision = policy.start("Turn left.").step(
        Observation(waypoints=JUNCTION_WAYPOINTS), Pose(5, 5, math.pi)
    )
    positions = np.array([option.position for option in decision.options[1:]])
    assert positions == pytest.approx(np.array([(3, 5), (5, 3), (5, 7)]))
    assert decision.progress is None


def test_empty_waypoints_cause_a_stop(policy):
    decision = policy.start("Turn left.").step(Observation(waypoints=[]), ORIGIN)
    assert (decision.stop, decision.reason) == (True, DecisionReason.NO_WAYPOINTS)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "neither a panorama nor waypoints"),
        ({"waypoints": [(1, 2)]}, r"\[1, 2\]"),
        ({"waypoints": [(1, 2, math.nan)]}, "finite"),
        ({"waypoints": np.ones((65, 3))}, r"\[65, 3\]"),
        ({"waypoints": JUNCTION_WAYPOINTS, "features": np.ones((36, 8))}, r"\[36, 8\]"),
        ({"waypoints": JUNCTION_WAYPOINTS, "features": np.ones((12, 2048))}, "2048 wide"),
    ],
)
def test_invalid_observation_error_states_the_cause(policy, fields, cause):
    with pytest.raises(SensorError, match=cause):
        policy.start("Turn left.").step(Observation(**fields), ORIGIN)


def test_detections_need_a_direction_for_each_label():
    with pytest.raises(SensorError, match="bearing_rad"):
        Detections(["sofa", "bed"], [1, 1], [0], [0, 0])


def test_boxes_become_directions_with_the_most_confident_first():
    boxes = np.zeros((4, 2, 4))
    boxes[0, 0] = 7, 0.5, 1.0, 0.5  # At the right edge of the view ahead.
    boxes[1, 1] = 9, 0.8, 0.5, 0.0  # At the top of the view to the left.
    sensor_spec = SensorSpec(rgb_size_px=14, depth_size_px=14, rgb_view_stride=3)
    level_rows = build_detection_rows(boxes, 0, sensor_spec)
    expected = [(9, 0.8, math.pi / 2, math.pi / 4), (7, 0.5, -math.pi / 4, 0)]
    assert level_rows[:2] == pytest.approx(np.array(expected)) and not level_rows[2:].any()
    assert build_detection_rows(boxes, -0.3, sensor_spec)[0, 3] == pytest.approx(math.pi / 4 - 0.3)
    truncated_rows = build_detection_rows(
        np.random.default_rng(0).random((4, 100, 4)), 0, sensor_spec
    )
    assert len(truncated_rows) == MAX_DETECTIONS and truncated_rows[:, 1].min() > 0.5
