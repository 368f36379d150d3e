import math
import zlib

import numpy as np
import pytest
import trimesh

from vil_nav import Pose
from vil_nav.errors import ConfigError
from vil_nav.geometry import path_length_m
from vil_nav.perception.panorama import SensorSpec
from vil_sim.datasets.episodes import generate_episodes
from vil_sim.glb import load_glb, save_glb
from vil_sim.instructions import templates
from vil_sim.procedural.home import sample_home
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.scenes import load_scene


@pytest.fixture(scope="module")
def episodes():
    return generate_episodes(count=64)


def test_seed_determines_homes_and_instructions_on_every_machine(episodes):
    fingerprint = [(e.instruction, np.round([*e.start.xy, *e.goal], 3).tolist()) for e in episodes]
    assert zlib.crc32(repr(fingerprint).encode()) == 3224019607


def test_homes_are_varied_and_every_room_can_be_reached():
    object_classes = set()
    for index in range(12):
        home = sample_home(f"val_unseen/builtin/5/{index}")
        floor = load_scene(home.id).floor
        doors = [door.centre for door in home.plan.doors]
        assert np.isfinite(floor.distances_to(tuple(doors[0])).get_distances_m(doors)).all()
        assert len(home.plan.rooms) >= 4
        object_classes |= {instance.kind for instance in home.furniture}
    assert len(object_classes) >= 15


def test_episodes_are_long_and_a_quarter_name_only_the_goal(episodes):
    assert 9 < np.mean([path_length_m(episode.reference_path) for episode in episodes]) < 12
    goal_only = [episode.instruction.lower() for episode in episodes if episode.goal_only]
    assert len(goal_only) == len(episodes) / 4
    assert not any(word in text for text in goal_only for word in ("left", "right ", "turn"))


def test_every_phrase_key_has_held_out_templates():
    for phrase_key, entry in templates._TEMPLATES.items():
        assert set(templates._parse_alternatives(entry, True)) - set(
            templates._parse_alternatives(entry, False)
        ), phrase_key


@pytest.mark.parametrize("z_up", [False, True])
def test_glb_round_trip_preserves_a_home(episodes, z_up, tmp_path):
    episode, path = episodes[0], tmp_path / "home.glb"
    home = load_scene(episode.scene_id)
    save_glb(home, path)
    if z_up:
        rotation = trimesh.transformations.rotation_matrix(math.pi / 2, (1, 0, 0))
        trimesh.load_scene(path).apply_transform(rotation).export(path)
    scenes, camera = (home, load_glb(path)), Viewpoint(0.8, -0.3)
    hits = [scene.cast_ring_rays(episode.start, camera, 48) for scene in scenes]
    assert np.mean(abs(hits[0].depth - hits[1].depth) < 0.01) > 0.999
    assert np.median(abs(home.shade_hits(hits[0]).astype(int) - scenes[1].shade_hits(hits[1]))) < 20
    original_m, reloaded_m = (
        scene.distances_m([episode.start.xyz], episode.goal) for scene in scenes
    )
    assert reloaded_m == pytest.approx(original_m, rel=0.02)


def test_position_on_another_storey_is_unreachable(episodes):
    episode = episodes[0]
    upstairs = Pose(*episode.start.xy, 0.0, z=3.0).xyz
    assert load_scene(episode.scene_id).distances_m([upstairs], episode.goal) == [math.inf]


@pytest.mark.parametrize("content", [b"", b"<html>", b"glTF\x02\0\0\0\xff\xff\0\0"])
def test_corrupt_glb_error_names_the_file(content, tmp_path):
    (tmp_path / "scan.glb").write_bytes(content)
    with pytest.raises(ConfigError, match=r"scan\.glb"):
        load_glb(tmp_path / "scan.glb")


@pytest.mark.parametrize("tilt_rad", [0.0, -0.5])
def test_resampled_views_match_directly_cast_views(episodes, tilt_rad):
    scene = load_scene(episodes[0].scene_id)
    pose = episodes[0].start
    camera = Viewpoint(1, tilt_rad)
    panorama = scene.render_panorama(pose, camera, SensorSpec(rgb_size_px=224, depth_size_px=256))
    assert (
        np.mean(np.abs(panorama.depth - scene.render_ring_depth(pose, camera, 256)) < 0.02) > 0.98
    )
    colours = scene.shade_hits(scene.cast_ring_rays(pose, camera, 224)).reshape(panorama.rgb.shape)
    # Of 255. Fine textures differ a little, since the sphere's colours are blended.
    assert np.abs(panorama.rgb - colours.astype(float)).mean() < 5
