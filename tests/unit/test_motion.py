import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from vil_nav.control.collision_checker import compute_safe_velocity
from vil_nav.control.grid_planner import GridPlanner
from vil_nav.control.velocity import ZERO_VELOCITY, Velocity, integrate_pose, limit_velocity
from vil_nav.geometry import Pose
from vil_nav.mapping.grid import CellState, Grid
from vil_nav.mapping.obstacle_map import ObstacleMap
from vil_nav.perception.cameras import Equirectangular
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics, PosedImage
from vil_nav.perception.self_filter import CollisionGeometry
from vil_nav.robots.registry import load_profile
from vil_sim.hazards import build_block, build_hall

BASE = load_profile("generic").base
CAMERA, MOUNT = Equirectangular(256, 128), CameraExtrinsics(1.0)


def sample_cluttered_grid(rng):
    cells = np.full((120, 120), CellState.FLOOR, np.uint8)
    for row, column, size in rng.integers((0, 0, 1), (120, 120, 12), (30, 3)):
        cells[row : row + size, column : column + size] = rng.choice(
            [CellState.OBSTACLE, CellState.UNKNOWN]
        )
    cells[50:70, 50:70] = CellState.FLOOR
    grid = Grid(np.pad(cells[1:-1, 1:-1], 1), (-3.0, -3.0))
    return grid, np.vstack(
        [grid.list_centres(CellState.OBSTACLE), grid.list_centres(CellState.UNKNOWN)]
    )


def render_depth_images(scene, base=ORIGIN):
    return [PosedImage(scene.render_depth(CAMERA, *MOUNT.compute_pose(base)), CAMERA, MOUNT, base)]


def get_cell_state(obstacles, xy):
    grid = obstacles.copy_grid(xy, 0.5)
    return grid.cells[grid.to_indices(xy)]


@pytest.mark.parametrize("seed", range(8))
def test_paths_keep_the_robot_on_known_floor(seed):
    rng = np.random.default_rng(seed)
    grid, hazards = sample_cluttered_grid(rng)
    planner, goals = GridPlanner(grid, (0, 0), BASE.radius_m), rng.uniform(-3, 3, (30, 2))
    paths = [planner.plan_path(goal) for goal in goals]
    assert planner.is_reachable(goals).tolist() == [path is not None for path in paths]
    assert cdist(np.vstack([p for p in paths if p is not None]), hazards).min() > BASE.radius_m


@pytest.mark.parametrize("seed", range(8))
def test_no_commands_get_past_the_safety_filter_into_a_hazard(seed):
    rng = np.random.default_rng(seed)
    grid, hazards = sample_cluttered_grid(rng)
    poses, velocity = [ORIGIN], ZERO_VELOCITY
    for requested in rng.uniform((-0.2, -1), (2, 1), (30, 2)).repeat(10, axis=0):
        command = compute_safe_velocity(Velocity(*requested), poses[-1], grid, BASE)
        assert command.forward_m_s >= 0
        velocity = limit_velocity(command, velocity, BASE, 0.1)
        poses.append(integrate_pose(poses[-1], velocity, 0.1))
    trail = [pose.xy for pose in poses]
    assert cdist(trail, hazards).min() > BASE.radius_m - 0.02
    assert max(map(math.hypot, *zip(*trail, strict=True))) > 0.3


def test_an_obstacle_that_leaves_is_forgotten_but_a_table_top_is_not():
    table = build_block((1, 2), (1, 2), (0.7, 0.75))
    obstacles = ObstacleMap(CollisionGeometry(0.18, 1.1), 5.0)
    obstacles.add_images(
        render_depth_images(build_hall(table, build_block((1.5, 1.8), (-0.2, 0.2))))
    )
    assert get_cell_state(obstacles, (1.5, 0)) == CellState.OBSTACLE
    for images in [render_depth_images(build_hall(table))] * 15:
        obstacles.add_images(images)
    assert get_cell_state(obstacles, (1.5, 0)) == CellState.FLOOR
    assert (obstacles.copy_grid((1.2, 1.2), 0.1).cells == CellState.OBSTACLE).any()


def test_holes_in_depth_are_neither_floor_nor_obstacle():
    images = render_depth_images(build_hall())
    images[0].pixels[:, 96:160] = np.resize([0, np.nan, np.inf, -np.inf], 64)
    obstacles = ObstacleMap(CollisionGeometry(0.18, 1.1), 5.0)
    obstacles.add_images(images)
    assert (obstacles.copy_grid((1.5, 0), 0.5).cells == CellState.UNKNOWN).all()
    assert get_cell_state(obstacles, (-1, 0)) == CellState.FLOOR


def test_the_map_keeps_obstacle_positions_when_it_is_recentred():
    scene = build_hall(build_block((7, 7.2), (1, 2)), x=(-2, 12))
    obstacles = ObstacleMap(CollisionGeometry(0.18, 1.1), 5.0)
    obstacles.add_images(render_depth_images(scene, Pose(6, 1.5, 1.0)))
    obstacles.add_images(render_depth_images(scene, Pose(10, 1.5, 2.0)))
    assert get_cell_state(obstacles, (7, 1.5)) == CellState.OBSTACLE
    assert get_cell_state(obstacles, (6.5, 1.5)) == CellState.FLOOR
    obstacles.add_images(
        [PosedImage(render_depth_images(build_hall())[0].pixels, CAMERA, MOUNT, Pose(5e5, -4e6, 0))]
    )
    assert get_cell_state(obstacles, (5e5 + 1, -4e6)) == CellState.FLOOR
