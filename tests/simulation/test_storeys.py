"""Sloped floors, several storeys, the up axis, and gaps that the path lattice lacks."""

import numpy as np
import pytest
import yaml

from support.glb_files import write_triangles
from vil_nav.errors import ConfigError
from vil_nav.geometry import Pose
from vil_sim.commands import plan
from vil_sim.datasets.episodes import Episode
from vil_sim.datasets.routes import load_routes
from vil_sim.evaluation.config import EvaluationConfig
from vil_sim.evaluation.metrics import Trajectory, score_trajectory
from vil_sim.evaluation.sources import create_source
from vil_sim.glb import load_glb
from vil_sim.rendering.axes import to_y_up
from vil_sim.rendering.meshes import Material, build_box
from vil_sim.rendering.scene import Scene
from vil_sim.scenes import load_scene

GREY = Material((0.5, 0.5, 0.5))


def create_plane(length_m, width_m, height_m=0.0, cell_count=1, noise_m=0.0):
    x, y = np.meshgrid(*(np.linspace(0, side, cell_count + 1) for side in (length_m, width_m)))
    z = np.random.default_rng(0).normal(height_m, noise_m, x.shape)
    grid = np.stack([x, y, z], axis=-1)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)


def create_walls(length_m, width_m, top_m):
    sides = build_box((0, 0, 0), (length_m, width_m, top_m), GREY).triangles
    return sides[np.ptp(sides[..., 2], axis=1) > 0]


def write_scene(tmp_path, *triangle_arrays):
    return write_triangles(tmp_path / "scan.glb", *map(to_y_up, triangle_arrays))


def write_routes(tmp_path, **keys):
    route = {"instruction": "Go.", "start": [1, 1], "heading_deg": 0, "goal": [2, 3]}
    path = tmp_path / "routes.yaml"
    path.write_text(yaml.safe_dump({"scene": "scan.glb", "routes": [route]} | keys))
    return path


def measure_free_area_m2(scene):
    return scene.floor.free.sum() * scene.floor.cell_m**2


@pytest.fixture(autouse=True)
def clear_scene_cache():
    load_scene.cache_clear()


@pytest.mark.parametrize("gradient", [(0.015, 0), (-0.01, 0.02), (0.004, 0), (0.08, 0)])
@pytest.mark.parametrize(("cell_count", "noise_m"), [(1, 0), (60, 0.006)])
def test_sloped_floor_under_a_level_ceiling_is_fully_navigable(
    tmp_path, gradient, cell_count, noise_m
):
    floor = create_plane(12, 4, 0, cell_count, noise_m)
    floor[..., 2] += floor[..., :2] @ gradient
    scene = load_glb(write_scene(tmp_path, floor, create_plane(12, 4, 3.5, cell_count)))
    assert measure_free_area_m2(scene) == pytest.approx(48, rel=0.01)
    assert scene.floor_slope == pytest.approx(np.hypot(*gradient), abs=0.001)
    assert scene.bounds[:, :2] == pytest.approx(np.array([[0, 0], [12, 4]]), abs=1e-5)
    assert scene.cast_rays((11, 3, 1), np.array([[0, 0, -1.0]])).depth == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("step_m", [0.05, 0.15])
def test_a_step_between_level_floors_is_not_a_slope(tmp_path, step_m):
    upper = create_plane(6, 4, step_m, 10) + np.array([6, 0, 0])
    assert load_glb(write_scene(tmp_path, create_plane(6, 4, 0, 10), upper)).floor_slope == 0


def test_a_ceiling_is_not_a_storey(tmp_path):
    room = create_plane(6, 4), create_walls(6, 4, 2.5), create_plane(6, 4, 2.5)
    scene = load_glb(write_scene(tmp_path, *room))
    assert (scene.storey_heights_m, scene.notes) == ([0], [])
    upper_room = [triangles + np.array([0, 0, 3.1]) for triangles in room]
    scene = load_glb(write_scene(tmp_path, *room, *upper_room))
    assert scene.storey_heights_m == pytest.approx([0, 3.1])


@pytest.mark.parametrize(("lower_length_m", "default_m"), [(3, 2.7), (8, 0)])
@pytest.mark.parametrize("has_walls", [False, True])
def test_two_storeys_are_reported_and_selectable(
    tmp_path, caplog, lower_length_m, default_m, has_walls
):
    enclosure = [create_walls(8, 6, 5.2), create_plane(8, 6, 5.2)] * has_walls
    write_scene(tmp_path, create_plane(lower_length_m, 6), create_plane(8, 6, 2.7), *enclosure)
    assert load_routes(write_routes(tmp_path))[0].start.z == pytest.approx(default_m)
    assert "storeys at 0.00, 2.70 m" in caplog.text and "floor_height_m" in caplog.text
    caplog.clear()
    for requested_m, expected_m, length_m in ((0, 0, lower_length_m), (3, 2.7, 8)):
        path = write_routes(tmp_path, floor_height_m=requested_m)
        source = create_source(EvaluationConfig(dataset=path))
        scene = load_scene(source.selected[0].scene_id)
        assert scene.floor_z_m == pytest.approx(expected_m)
        assert measure_free_area_m2(scene) == pytest.approx(6 * length_m, rel=0.05)
    assert not caplog.text
    with pytest.raises(ConfigError, match=r"floor_height_m=1\.4.*0\.00, 2\.70 m"):
        load_routes(write_routes(tmp_path, floor_height_m=1.4))


def test_a_tall_room_without_a_floor_along_z_has_y_up(tmp_path):
    wall = build_box((0, 0, 0), (4, 0.1, 5), GREY).triangles
    scene = load_glb(write_scene(tmp_path, create_plane(4, 12), wall, create_plane(4, 12, 5)))
    assert scene.up_axis == "y" and "up_axis" in scene.notes[0]
    assert measure_free_area_m2(scene) > 47


def test_an_ambiguous_up_axis_is_reported_and_selectable(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "_MAX_SIDE_PX", 100)
    path = write_scene(tmp_path, build_box((0, 0, 0), (3, 4, 6), GREY).triangles)
    inferred = plan.main(path, tmp_path / "plan.png")
    assert inferred["up_axis"] == "z" and "--up-axis" in inferred["notes"][0]
    explicit = plan.main(path, tmp_path / "plan.png", "Y", 0.0)
    assert explicit["notes"] == [] and explicit["free_floor_m2"] == pytest.approx(12, abs=1)
    routes = plan.main(write_routes(tmp_path, up_axis="Y"), tmp_path / "plan.png")
    assert routes["free_floor_m2"] == explicit["free_floor_m2"]
    with pytest.raises(ConfigError, match="Use y or z"):
        plan.main(path, tmp_path / "plan.png", "x")


def test_a_boolean_is_not_a_coordinate(tmp_path):
    route = {"instruction": "Go.", "start": [True, 1], "heading_deg": 0, "goal": [2, 3]}
    write_scene(tmp_path, create_plane(4, 4))
    with pytest.raises(ConfigError, match=r"start\.0 True"):
        load_routes(write_routes(tmp_path, routes=[route]))


def score_straight_path(scene, start_xy, end_xy, goal_xy):
    goal, start = np.array([*goal_xy, 0.0]), Pose(*start_xy, 0.0)
    episode = Episode("1", "rooms", "Go.", start, goal, np.array([start.xyz, goal]))
    poses = [Pose(x, y, 0.0) for x, y in np.linspace(start_xy, end_xy, 13)]
    return score_trajectory(episode, Trajectory.from_poses(poses, 0, 1, "stop_chosen"), scene)


def create_two_rooms(gap_m):
    """Rooms on either side of a wall from x = 3 to 4, which has a gap at y = 2."""
    parts = [
        build_box((0, 0, -0.1), (7, 4, 0), GREY),
        build_box((3, 0, 0), (4, 2 - gap_m / 2, 1), GREY),
        build_box((3, 2 + gap_m / 2, 0), (4, 4, 1), GREY),
    ]
    return Scene(parts)


@pytest.mark.parametrize("gap_m", [0.34, 0.2])
def test_an_agent_that_passes_a_gap_in_the_lattice_is_scored(gap_m):
    scene = create_two_rooms(gap_m)
    assert np.isinf(scene.distances_m([(4.5, 2, 0)], (2, 2, 0)))
    leaving = score_straight_path(scene, (1, 2), (4.5, 2), (2, 2))
    assert (leaving["unreachable"], leaving["sr"]) == (0, 1)
    assert leaving["ne"] == pytest.approx(2.5, abs=0.35)
    entering = score_straight_path(scene, (6, 2), (2, 2), (2, 2))
    assert (entering["unreachable"], entering["sr"]) == (0, 1)
    assert entering["spl"] == pytest.approx(1, abs=0.1)


def test_a_goal_behind_a_closed_wall_stays_unreachable():
    assert score_straight_path(create_two_rooms(0), (6, 2), (4.5, 2), (2, 2))["unreachable"] == 1
