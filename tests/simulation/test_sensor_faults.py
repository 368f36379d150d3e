"""The obstacle map, and the simulator that tests it, under the faults of real sensors."""

import math

import numpy as np
import pytest

from support.scene_factory import create_simulation, run_for, run_until
from support.scripted_policy import ScriptedEpisode
from vil_nav.control.velocity import ZERO_VELOCITY, Velocity
from vil_nav.geometry import Pose
from vil_nav.mapping.grid import CellState
from vil_nav.mapping.obstacle_map import ObstacleMap
from vil_nav.perception.contact import Contact
from vil_nav.perception.frames import ORIGIN, PosedImage
from vil_nav.robots.registry import load_profile
from vil_nav.status import StatusReason
from vil_sim.hazards import build_block, build_hall
from vil_sim.hazards.rooms import build_two_level_hall, build_wall_with_gap
from vil_sim.rendering.meshes import Material
from vil_sim.worlds.contact import Outline, TriangleCollider
from vil_sim.worlds.simulated_robot import SimulatedRobot

ROBOTS = ["stretch", "locobot", "turtlebot4"]
DRIVING_TILT_RAD = {"stretch": -0.49, "locobot": -0.19, "turtlebot4": 0.0}
BLACK = Material((0.01, 0.01, 0.01))


class MappingRobot:
    """Maps what a simulated robot sees as it is driven straight ahead, with no planner."""

    def __init__(self, name, scene):
        profile = load_profile(name)
        self.robot = SimulatedRobot(scene, profile, ORIGIN)
        self.robot.head_rad[1] = DRIVING_TILT_RAD[name]
        self.map = ObstacleMap(profile.body, profile.rig.depth_range_m, profile.rig.min_depth_m)
        self.now_s = 0.0

    def drive_forward(self, frame_count, speed_m_s=0.0):
        robot = self.robot
        for _ in range(frame_count):
            robot.set_velocity(Velocity(speed_m_s, 0.0))
            robot.advance_time(0.1)
            self.now_s += 0.1
            view = (robot.depth_camera, robot.mounts[0], robot.pose, self.now_s)
            self.map.add_images([PosedImage(robot.capture_depth_m(0), *view)])
        return self

    def list_states(self, start_x_m, end_x_m, half_width_m=0.2):
        x, y = np.meshgrid(
            np.arange(start_x_m, end_x_m, 0.05), np.arange(-half_width_m, half_width_m + 0.01, 0.05)
        )
        return set(
            self.map.copy_grid((2, 0), 3).get_states(np.stack([x, y], axis=-1)).ravel().tolist()
        )


@pytest.mark.parametrize("name", ROBOTS)
def test_speckle_reflections_and_pitch_leave_an_empty_floor_free(name):
    mapper = (
        MappingRobot(name, build_hall())
        .drive_forward(25, 0.26)
        .drive_forward(10)
        .drive_forward(10, 0.26)
    )
    assert mapper.list_states(1.0, 2.0) == {CellState.FLOOR}


@pytest.mark.parametrize("name", ROBOTS)
def test_a_15_mm_leg_is_mapped_among_speckle(name):
    mapper = MappingRobot(
        name, build_hall(build_block((1.5, 1.515), (0, 0.015), (0, 0.2)))
    ).drive_forward(30, 0.26)
    obstacles_xy = mapper.map.copy_grid((1.5, 0), 0.6).obstacles[:, :2]
    assert len(obstacles_xy)
    assert np.hypot(*(obstacles_xy - (1.5, 0)).T).max() < 0.1


@pytest.mark.parametrize("name", ROBOTS)
@pytest.mark.parametrize(
    ("rise_m", "ramp_length_m", "expected"),
    [
        (-0.05, 0, CellState.DROP),
        (0.06, 0, CellState.OBSTACLE),
        (-0.03, 0, CellState.FLOOR),
        (0.03, 0, CellState.FLOOR),
        (0.125, 1.5, CellState.FLOOR),
        (-0.125, 1.5, CellState.FLOOR),
    ],
)
def test_steps_are_hazards_but_rugs_and_ramps_are_not(name, rise_m, ramp_length_m, expected):
    mapper = MappingRobot(name, build_two_level_hall(1.6, rise_m, ramp_length_m)).drive_forward(
        40, 0.26
    )
    assert max(mapper.list_states(1.4, 2.0)) == expected


@pytest.mark.parametrize("name", ROBOTS)
def test_mapped_floor_that_loses_its_depth_is_not_free_until_it_returns(name):
    mapper = MappingRobot(name, build_hall()).drive_forward(5)
    mapper.robot.scene = build_hall(build_block((1.2, 1.4), (-0.2, 0.2), (0, 0.1), BLACK))
    assert CellState.FLOOR not in mapper.drive_forward(4).list_states(1.25, 1.4, 0.1)
    mapper.robot.scene = build_hall()
    assert mapper.drive_forward(5).list_states(1.25, 1.4, 0.1) == {CellState.FLOOR}


def test_floor_expires_with_travel_and_returns_when_it_is_measured_again():
    mapper = MappingRobot("turtlebot4", build_hall()).drive_forward(15)
    mapper.map.assume_start_clear(ORIGIN, 0.7)
    assert mapper.list_states(0.3, 0.4) == {CellState.ASSUMED}
    # Back and forth behind the start, with the camera facing away from the mapped floor.
    for index in range(14):
        assert index > 11 or mapper.list_states(1.0, 1.3, 0.1) == {CellState.FLOOR}
        mapper.robot.pose = Pose(-0.1 - 0.5 * (index % 2), 0.0, math.pi)
        mapper.drive_forward(1)
    assert mapper.list_states(0.3, 0.4) == mapper.list_states(1.0, 1.3, 0.1) == {CellState.LIKELY}
    mapper.robot.pose = ORIGIN
    assert mapper.drive_forward(15).list_states(1.0, 1.3, 0.1) == {CellState.FLOOR}


def test_object_nearer_than_the_minimum_depth_is_an_obstacle():
    mapper = MappingRobot("turtlebot4", build_hall()).drive_forward(30, 0.26).drive_forward(8)
    x_m = mapper.robot.pose.x + 0.4
    mapper.robot.scene = build_hall(build_block((x_m, x_m + 0.1), (-0.15, 0.15), (0, 0.18)))
    assert CellState.OBSTACLE in mapper.drive_forward(6).list_states(x_m - 0.1, x_m + 0.05)


def test_a_contact_stops_the_base_and_repeated_ones_end_the_instruction():
    simulation = create_simulation()
    task = simulation.state_machine.start_task("4,0")
    run_until(simulation, lambda: simulation.robot.pose.x > 0.5)
    simulation.observation.sensor_buffer.add_contact(Contact("cliff", 0.0))
    assert simulation.step().velocity == ZERO_VELOCITY
    while task.outcome is None:
        contact_xy = simulation.robot.pose.xy
        run_until(simulation, lambda xy=contact_xy: math.dist(simulation.robot.pose.xy, xy) > 0.7)
        simulation.observation.sensor_buffer.add_contact(Contact("bumper", 0.0))
        assert simulation.step().velocity == ZERO_VELOCITY
    assert task.outcome.reason is StatusReason.CONTACT


@pytest.mark.parametrize(
    ("configured_roll_deg", "expected"), [(180, "policy_stopped"), (0, "bad_mount")]
)
def test_an_inverted_laser_works_if_declared_and_is_named_if_not(
    tmp_path, configured_roll_deg, expected
):
    paths = [tmp_path / f"{name}.yaml" for name in ("true", "stated")]
    for path, roll_deg in zip(paths, (180, configured_roll_deg), strict=True):
        path.write_text(f"extends: turtlebot4\nlaser: {{roll_deg: {roll_deg}}}\n")
    scene = build_hall(*build_wall_with_gap(1.2, 0.8, 0.9))
    simulation = create_simulation(scene, str(paths[1]), start_area_clear=True)
    simulation.robot = SimulatedRobot(scene, load_profile(str(paths[0])), ORIGIN)
    assert simulation.run_instruction("0.5,0").ending == expected
    assert (
        configured_roll_deg
        or "laser.yaw_deg=90 and laser.roll_deg=180" in simulation.state_machine.status.remedy
    )


def test_a_view_that_fails_to_encode_during_the_sweep_is_reported(monkeypatch):
    monkeypatch.setattr(ScriptedEpisode, "preview", lambda *_: 1 / 0)
    simulation = create_simulation(robot="turtlebot4", start_area_clear=True)
    assert simulation.run_instruction("1,0").ending == "model_error"
    assert "ZeroDivisionError" in simulation.state_machine.status.message
    assert set(run_for(simulation, 0.5)) == {ZERO_VELOCITY}


def test_the_simulated_camera_has_each_fault():
    scene = build_hall(build_block((1.5, 1.6), (0.1, 0.4), (0, 0.5), BLACK))
    robot = SimulatedRobot(scene, load_profile("stretch"), Pose(-0.3, 0, 0))
    robot.head_rad[1] = DRIVING_TILT_RAD["stretch"]
    true_m = scene.render_depth(robot.depth_camera, *robot.compute_sensor_pose(robot.mounts[0]))
    frames_m = np.array([robot.capture_depth_m(0) for _ in range(15)])
    median_m = np.median(frames_m, axis=0)
    assert (median_m == 0).sum() > 300  # The black box.
    assert (median_m > 2 * true_m).sum() > 50  # A lamp's mirror image.
    assert 0.0003 < np.mean((frames_m > 0) & (frames_m < 0.7 * true_m)) < 0.001
    robot.set_velocity(Velocity(0.26, 0))
    for _ in range(4):
        robot.advance_time(0.1)
    _, rotation = robot.compute_sensor_pose(robot.mounts[0])
    assert math.degrees(math.asin(rotation[2, 2]) + 0.49) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_simulated_contact_agrees_with_the_distance_to_a_box(seed):
    rng, outline = np.random.default_rng(seed), Outline(0.22, 0.4, 1.0)
    tail = np.stack(np.meshgrid(np.linspace(-0.4, 0, 200), np.linspace(-0.176, 0.176, 176)), -1)
    for _ in range(50):
        lower = rng.uniform((-0.6, -0.6, -0.2), (0.5, 0.5, 1.2))
        upper = lower + rng.uniform(0.01, 0.3, 3)
        pose = Pose(0, 0, rng.uniform(-3, 3))
        rotation = np.eye(3)
        rotation[:2, :2] = pose.to_odom(np.eye(2)).T
        points = pose.to_odom(tail)
        is_overlapping = np.hypot(*np.clip(0, lower[:2], upper[:2])) < 0.22
        is_overlapping |= ((points > lower[:2]) & (points < upper[:2])).all(axis=-1).any()
        collider = TriangleCollider(build_block(*zip(lower, upper, strict=True)).triangles)
        contacts = collider.find_contacts(outline, np.zeros(3), rotation)
        assert bool(len(contacts)) == (is_overlapping and upper[2] > 0.06 and lower[2] < 1.0)


def test_an_overhang_that_is_seen_edge_on_is_taken_to_have_depth():
    shelf = build_block((1.5, 2.3), (-0.7, 0.7), (1.31, 1.34))
    mapper = MappingRobot("stretch", build_hall(shelf)).drive_forward(4)
    assert CellState.OBSTACLE in mapper.list_states(2.1, 2.3)
    mapper.robot.scene = build_hall()
    assert mapper.drive_forward(12).list_states(1.4, 2.3) == {CellState.FLOOR}


def test_a_wall_whose_foot_is_out_of_view_does_not_tilt_the_ground():
    mapper = MappingRobot("locobot", build_hall(build_block((0.9, 1.0), (0.05, 2.5))))
    for tilt_rad in (-0.7, 0.0):
        mapper.robot.head_rad[1] = tilt_rad
        mapper.drive_forward(6)
    assert CellState.DROP not in mapper.map.copy_grid((1.5, 0), 2).cells
