import math

import numpy as np
import pytest

from support.colour_encoder import ColourEncoder, embed_name
from vil_nav.geometry import Pose
from vil_nav.mapping.exploration_map import ExplorationMap
from vil_nav.semantics.keyframes import SemanticKeyframe, encode_keyframe, reproject_views
from vil_nav.semantics.pixel_colours import match_colour_names
from vil_nav.semantics.semantic_map import SemanticMap
from vil_nav.semantics.vocabulary import COLOURS
from vil_sim.evaluation.ideal_platform import render_frames
from vil_sim.hazards.rooms import build_block, build_hall
from vil_sim.procedural.materials import NAMED_COLOURS
from vil_sim.rendering.meshes import Material
from vil_sim.rendering.viewpoints import STANDARD, Viewpoint

BOX = build_block((2.0, 2.6), (-0.3, 0.3), (0.0, 0.9), Material((0.9, 0.05, 0.05)))


def create_keyframe(position, point, embedding):
    return SemanticKeyframe(position, embedding[None], np.array([point]), np.zeros(1, int), [])


def test_views_that_agree_outrank_a_stronger_single_view():
    semantic_map, sofa = SemanticMap(ColourEncoder()), embed_name("sofa")
    semantic_map.add_keyframe(create_keyframe((0, 0), (3, 0, 0.5), 0.10 * sofa))
    for position in ((0, 5), (1, 4)):
        semantic_map.add_keyframe(create_keyframe(position, (3, 5, 0.5), 0.095 * sofa))
    first, second = semantic_map.find_candidates("sofa")
    assert (first.xy, first.view_count, second.xy, second.view_count) == ((3, 5), 2, (3, 0), 1)


def test_hyponym_matches_its_general_phrase_but_not_the_reverse():
    semantic_map = SemanticMap(ColourEncoder())
    for name, x_m in (("bunk bed", 3), ("bed", -3)):
        semantic_map.add_keyframe(create_keyframe((0, 0), (x_m, 0, 0.5), 0.1 * embed_name(name)))
    assert (semantic_map.score_points("bed")[1] > 0).tolist() == [True, True]
    assert (semantic_map.score_points("bunk bed")[1] > 0).tolist() == [True, False]


@pytest.mark.parametrize("brightness", [0.7, 1.0])
def test_pixels_match_their_colour_name_and_no_opposite_one(brightness):
    opposites = {"red": "blue", "green": "purple", "blue": "orange", "black": "white"}
    for name in COLOURS:
        if name in NAMED_COLOURS:
            rgb = np.uint8([[255 * brightness * np.array(NAMED_COLOURS[name])]])
            matches = np.array(COLOURS)[match_colour_names(rgb)[0, 0]]
            assert name in matches and opposites.get(name) not in matches


def test_empty_map_has_no_candidates():
    assert SemanticMap(ColourEncoder()).find_candidates("sofa") == []


@pytest.mark.parametrize("seed", range(5))
def test_object_is_located_from_any_pose_and_camera(seed):
    rng, encoder = np.random.default_rng(seed), ColourEncoder()
    pose = Pose(*rng.uniform(-0.5, 0.5, 2), rng.uniform(-math.pi, math.pi))
    viewpoint = Viewpoint(rng.uniform(0.4, 1.4), rng.uniform(-0.4, 0.1), rng.uniform(1.0, 1.9))
    frames = render_frames(build_hall(BOX), pose, pose, viewpoint)
    semantic_map = SemanticMap(encoder)
    semantic_map.add_keyframe(encode_keyframe(encoder, reproject_views(frames, pose)))
    best = semantic_map.find_candidates("sofa")[0]
    assert best.score > 0
    assert math.dist(best.xy, (2.2, 0)) < 0.55 and 0 < best.point[2] < 1


def test_exploration_map_keeps_its_cells_when_it_grows():
    scene, grid = build_hall(BOX, x=(-12.0, 5.0)), ExplorationMap(1.0)
    for pose in (Pose(0, 0, 0.3), Pose(-10, -1, 2.0)):
        frames = render_frames(scene, pose, pose, STANDARD)
        grid.add_viewpoint(pose.xy, [frame.depth for frame in frames])
    assert grid.is_obstacle[grid.to_indices([(2.0, 0), (2.05, 0)])].any()
    assert grid.is_open[grid.to_indices([(1, 0), (-9, 0)])].all()
    assert not grid.is_open[grid.to_indices([(3, 0), (0, 3)])].any()


def test_stairs_are_an_obstacle():
    scene, grid = build_hall(stairs=((2.0, 5.0), (-2.5, 2.5))), ExplorationMap(1.0)
    frames = render_frames(scene, Pose(0, 0, 0), Pose(0, 0, 0), STANDARD)
    grid.add_viewpoint((0, 0), [frame.depth for frame in frames])
    assert grid.is_open[grid.to_indices((1.7, 0))]
    assert not grid.is_open[grid.to_indices([(2.5, 0), (3.5, 0)])].any()
