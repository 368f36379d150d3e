"""`vil-nav locate`, and the image-text model on rendered and real images."""

import math

import cv2
import numpy as np
import pytest

from vil_nav.commands.locate import main as locate
from vil_nav.errors import VilNavError
from vil_nav.geometry import compute_camera_rotation
from vil_nav.perception.cameras import Pinhole
from vil_sim.procedural.home import sample_home
from vil_sim.procedural.semantic_classes import ObjectClass


def test_sofa_and_its_colour_are_found_in_a_photograph(tmp_path):
    home = sample_home("tune/builtin/3/0")
    sofa = next(item for item in home.furniture if item.kind is ObjectClass.SOFA)
    assert sofa.colour == "blue"
    rotation = compute_camera_rotation(sofa.pose.yaw + math.pi - math.radians(15), -0.3)
    position, camera = (*sofa.pose.to_odom((2.2, 0)), 1.25), Pinhole.from_hfov(480, 360, 1.4)
    rgb = home.build_scene().render_colour(camera, position, rotation)
    cv2.imwrite(str(path := tmp_path / "photograph.png"), rgb[..., ::-1])
    queries = ["The blue couch", "yellow couch", "red couch", "bicycle"]
    result = locate(path, queries, math.degrees(1.4), out=tmp_path / "plot.png")
    assert [match["query"] for match in result["matches"]] == queries
    assert [match["is_present"] for match in result["matches"]] == [True, False, False, False]
    assert -8 < result["matches"][0]["bearing_deg"] < 38
    assert cv2.imread(str(result["picture"])).shape == (1152, 1536, 3)


def test_bearings_in_a_real_panorama(public_data, tmp_path):
    path = public_data / "panorama" / "matterport3d_rgb.png"
    result = locate(path, ["television", "painting", "toilet"], out=tmp_path / "plot.png")
    television, painting, toilet = result["matches"]
    assert television["is_present"] and abs(television["bearing_deg"] - 162) < 20
    assert painting["is_present"] and -126 < painting["bearing_deg"] < -70  # Two, side by side.
    assert not toilet["is_present"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "For a photograph, give --hfov"),
        ({"hfov": math.nan}, "--hfov is nan"),
        ({"query": [" "]}, "has no word"),
        ({"query": ["sofa"] * 201}, "201 queries"),
        ({"out": "image.png"}, "cannot be written"),
    ],
)
def test_invalid_input_is_rejected(options, expected, tmp_path):
    cv2.imwrite(str(path := tmp_path / "image.png"), np.zeros((48, 64, 3), np.uint8))
    arguments = {"query": ["sofa"]} | options | {"out": tmp_path / options.get("out", "plot.png")}
    with pytest.raises(VilNavError, match=expected):
        locate(path, **arguments)
