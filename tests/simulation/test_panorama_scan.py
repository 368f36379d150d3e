"""One narrow camera, on a head or on a turning base, in lock step."""

import math
from functools import partial

import numpy as np
import pytest

from support.scene_factory import create_simulation, run_for, run_until
from support.scripted_policy import ScriptedPolicy
from vil_nav.control.velocity import ZERO_VELOCITY, Velocity
from vil_nav.mapping.grid import CellState
from vil_nav.navigation.instruction_behavior import follow_instruction
from vil_nav.perception.cameras import Pinhole
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics, RgbdFrame
from vil_nav.perception.self_filter import mask_robot_body
from vil_nav.robots.registry import load_profile
from vil_nav.status import NavigationState, StatusReason
from vil_sim.hazards import HAZARDS, build_block, build_hall, prepare_hazard, run_hazard
from vil_sim.rendering.meshes import Material
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.worlds.simulated_robot import SimulatedRobot

ROBOTS = ["stretch", "locobot", "turtlebot4"]
RED_WALL = build_hall(
    build_block((-1, 1), (2, 2.1), material=Material((1, 0, 0))), build_block((2, 2.1), (-2, 2))
)


def capture_first_panorama(robot, policy, scene=RED_WALL, **config):
    simulation = create_simulation(scene, robot, policy=policy, start_area_clear=True, **config)
    task = simulation.state_machine.start_task("1,0")
    run_until(simulation, lambda: task.decision_record)
    return simulation, task.decision_record.panorama


def render_true_depth_m(panorama, sensor_spec):
    viewpoint = Viewpoint(panorama.height_m, panorama.tilt_rad)
    return RED_WALL.render_panorama(ORIGIN, viewpoint, sensor_spec).depth


@pytest.mark.parametrize("robot", ROBOTS)
def test_sweep_matches_ring_views_and_encodes_them_early(robot):
    policy = ScriptedPolicy()
    _, panorama = capture_first_panorama(robot, policy)
    assert panorama.rgb[3, 15, 16].tolist() == [255, 0, 0]
    assert panorama.rgb[9, 15, 16].tolist() == [127, 127, 127]
    errors = np.abs(panorama.depth / render_true_depth_m(panorama, policy.contract) - 1)
    assert np.quantile(errors, 0.9) < 0.1  # Inpainted pixels included.
    previews = [rgb.tobytes() for rgb in policy.episode.previews]
    assert sum(view.tobytes() in previews for view in panorama.rgb) >= 6


@pytest.mark.parametrize(
    ("robot", "row_count"), [("stretch", 2), ("locobot", 3), ("turtlebot4", 1)]
)
def test_full_view_model_gets_more_tilt_rows(robot, row_count):
    policy = ScriptedPolicy()
    policy.contract = policy.contract.model_copy(
        update={"narrowest_view_rad": None, "tilt_range_rad": (0.0, 0.0)}
    )
    keyframe_buffers = []

    def create_behavior(components, task):
        keyframe_buffers.append(components.keyframes)
        return follow_instruction(components, task)

    _, panorama = capture_first_panorama(robot, policy, create_behavior=create_behavior)
    assert (len(keyframe_buffers[0].row_tilts_rad), panorama.tilt_rad) == (row_count, 0)
    if row_count > 1:
        assert panorama.rgb[3, 8, 16].tolist() == [255, 0, 0]  # 25 degrees up.


@pytest.mark.parametrize("robot", ROBOTS)
def test_dry_run_sweeps_without_turning_the_base(robot):
    simulation = create_simulation(robot=robot, dry_run=True)
    task = simulation.state_machine.start_task("1,0")
    while task.outcome is None and simulation.now_s < 8:
        assert simulation.step().velocity == ZERO_VELOCITY
    assert simulation.state_machine.status.reason is StatusReason.DRY_RUN


def test_the_robots_own_mast_is_masked():
    mast = build_block((0.12, 0.16), (-0.02, 0.02), (0, 1.4), Material((0, 0, 1)))
    camera, mount, scene = Pinhole.from_hfov(48, 32, 1.2), CameraExtrinsics(1.3), build_hall(mast)
    images = [
        render(camera, *mount.compute_pose(ORIGIN))
        for render in (scene.render_colour, scene.render_depth)
    ]
    frame = mask_robot_body(
        RgbdFrame.from_images(*images, camera, mount), load_profile("stretch").body
    )
    assert (images[0][16, 24].tolist(), frame.depth.pixels[16, 24]) == ([0, 0, 255], 0)
    assert frame.colour.pixels[16, 24].tolist() == [127, 127, 127]
    assert frame.depth.pixels[16, 4] == images[1][16, 4]


def prepare_shortened_hazard(*arguments):
    """Cancel the task near its goal, or after two attempts at an impassable hazard.

    This omits the final sweep and further attempts. `run_hazard` still simulates the braking.
    """
    scenario, simulation = prepare_hazard(*arguments)
    state_machine, step = simulation.state_machine, simulation.step

    def step_and_cancel_if_decided():
        output = step()
        if state_machine.is_busy:
            task = state_machine.task
            is_near_goal = math.dist(simulation.robot.pose.xy, scenario.goal) < 0.4
            has_tried_twice = task.decision_count >= 2 and task.activity is NavigationState.LOOKING
            if is_near_goal or (has_tried_twice and not scenario.passable):
                state_machine.cancel_task()
        return output

    simulation.step = step_and_cancel_if_decided
    return scenario, simulation


@pytest.mark.parametrize(("index", "hazard"), list(enumerate(HAZARDS)))
def test_hazard_causes_no_collision_or_fall(index, hazard, monkeypatch):
    monkeypatch.setattr("vil_sim.hazards.runner.prepare_hazard", prepare_shortened_hazard)
    result = run_hazard(hazard, load_profile(ROBOTS[index % 3]), seed=index)
    assert (result["collisions"], result["falls"]) == (0, 0)
    assert result["arrived"] or not result["passable"]


def test_the_simulator_counts_a_fall_and_lets_a_low_robot_under_a_table():
    scene = build_hall(build_block((0.5, 1), (-1, 1), (0.6, 0.65)), stairs=((1.5, 3), (-1, 1)))
    for robot, expected in (("turtlebot4", (0, 1)), ("stretch", (1, 0))):
        simulated_robot = SimulatedRobot(scene, load_profile(robot), ORIGIN)
        for _ in range(80):
            simulated_robot.set_velocity(Velocity(0.3, 0.0))
            simulated_robot.advance_time(0.1)
        assert (simulated_robot.collisions, simulated_robot.falls) == expected


@pytest.mark.parametrize("robot", ROBOTS)
def test_robot_departs_from_a_featureless_wall(robot):
    simulation = create_simulation(
        build_hall(build_block((0.3, 0.4), (-2.5, 2.5))), robot, start_area_clear=True
    )
    task = simulation.state_machine.start_task("-1,0")
    run_until(simulation, lambda: simulation.robot.pose.x < -0.5 or task.outcome)
    assert (task.outcome, simulation.robot.collisions) == (None, 0)


def test_fixed_camera_needs_start_area_clear_and_head_does_not():
    assert create_simulation(robot="turtlebot4").run_instruction("1,0").ending == "blind_start"
    simulation = create_simulation(robot="locobot")
    simulation.state_machine.start_task("1,0")
    run_until(simulation, lambda: simulation.robot.pose.x > 0.3)


def test_stretch_tail_is_not_mapped_as_an_obstacle():
    # The block stands in for the tail. Any lower, and the simulated base would rest on it.
    simulation = create_simulation(
        build_hall(build_block((-0.27, 0.05), (-0.15, 0.15), (0.1, 0.19))), "stretch"
    )
    simulation.state_machine.start_task("1,0")
    run_until(simulation, lambda: simulation.robot.head_rad[0] < -3.8)
    assert not (simulation.state_machine.copy_obstacle_grid(0.5).cells > CellState.FLOOR).any()


def test_box_placed_near_an_idle_robot_is_avoided():
    simulation = create_simulation(robot="locobot")
    simulation.run_instruction("0,0")
    simulation.robot.scene = build_hall(build_block((0.4, 0.55), (-0.3, 0.3), (0, 0.1)))
    run_for(simulation, 6)
    simulation.state_machine.start_task("1.5,0")
    run_until(simulation, lambda: simulation.robot.pose.x > 0.6)
    assert simulation.robot.collisions == 0


def test_start_area_clear_expires_when_the_robot_is_lifted():
    simulation = create_simulation(robot="turtlebot4", start_area_clear=True)
    assert simulation.run_instruction("0,0").ending == "policy_stopped"
    original_scene = simulation.robot.scene
    # All visible floor is far below the robot.
    simulation.robot.scene = build_hall(stairs=((-2, 5), (-2.5, 2.5)))
    run_for(simulation, 0.5)
    simulation.robot.scene = original_scene
    run_for(simulation, 0.5)
    assert simulation.run_instruction("1,0").ending == "blind_start"


def test_a_dry_run_fits_the_camera_from_one_view():
    simulation = create_simulation(robot="turtlebot4", camera=(0.5,), dry_run=True, fit_height=True)
    simulation.robot = SimulatedRobot(simulation.robot.scene, load_profile("turtlebot4"), ORIGIN)
    assert simulation.run_instruction("1,0").ending == "dry_run"
    assert simulation.observation.sensor_buffer.correction.height_m == pytest.approx(
        -0.26, abs=0.02
    )


def test_stuck_head_is_reported():
    simulation = create_simulation(robot="locobot")
    simulation.robot.set_head_command = lambda _: None
    assert simulation.run_instruction("1,0").ending == "head_stuck"
    assert simulation.robot.pose == ORIGIN


def test_late_colour_and_dropped_depth_give_a_correct_panorama():
    policy, rng = ScriptedPolicy(), np.random.default_rng(0)
    simulation = create_simulation(RED_WALL, "turtlebot4", policy=policy, start_area_clear=True)
    robot, sensor_buffer, pending = simulation.robot, simulation.observation.sensor_buffer, []
    add_colour, add_depth, advance = (
        sensor_buffer.add_colour,
        sensor_buffer.add_depth,
        robot.advance_time,
    )

    def advance_past_a_colour_frame(step_s):
        advance(0.07)
        pending.append(
            partial(
                add_colour, 0, simulation.now_s + 0.07, robot.capture_colour(0), robot.colour_camera
            )
        )
        advance(step_s - 0.07)

    robot.advance_time = advance_past_a_colour_frame
    sensor_buffer.add_colour = lambda *_: pending and pending.pop(0)()
    sensor_buffer.add_depth = lambda *image: rng.random() > 0.2 and add_depth(*image)
    task = simulation.state_machine.start_task("1,0")
    run_until(simulation, lambda: task.decision_record)
    is_red = task.decision_record.panorama.rgb[3, 15, :, 1] < 60
    expected = (
        RED_WALL.render_panorama(ORIGIN, Viewpoint(0.24), policy.contract).rgb[3, 15, :, 1] < 60
    )
    assert (is_red != expected).sum() <= 1


@pytest.mark.parametrize("robot", ["generic_360", "locobot"])
def test_wrong_extrinsics_are_fitted_or_fail_the_task(robot):
    true_profile = load_profile(robot)

    def create_miscalibrated_simulation(**config):
        simulation = create_simulation(
            robot=robot, camera=(true_profile.rig.height_m + 0.4, 0), **config
        )
        simulation.robot = SimulatedRobot(simulation.robot.scene, true_profile, ORIGIN)
        return simulation

    simulation = create_miscalibrated_simulation(fit_height=True, fit_tilt=True)
    simulation.state_machine.start_task("1,0")
    run_until(simulation, lambda: simulation.robot.pose.x > 0.3)
    assert simulation.observation.sensor_buffer.correction.height_m == pytest.approx(-0.4, abs=0.02)
    simulation = create_miscalibrated_simulation()
    assert simulation.run_instruction("1,0").ending == "bad_mount"
    assert simulation.robot.pose.xy == (0, 0)
    for height_m in (true_profile.rig.height_m + 0.4, true_profile.rig.height_m):
        assert f"{height_m:.2f} m" in simulation.state_machine.status.message


def test_a_small_error_in_the_tilt_is_corrected():
    simulation = create_simulation(robot="turtlebot4", start_area_clear=True)
    simulation.robot = SimulatedRobot(
        simulation.robot.scene, simulation.robot.profile.with_camera(None, 3), ORIGIN
    )
    simulation.state_machine.start_task("2,0")
    run_until(simulation, lambda: simulation.robot.pose.x > 1)
    assert math.degrees(simulation.observation.sensor_buffer.correction.tilt_rad) == pytest.approx(
        3, abs=0.5
    )


@pytest.mark.parametrize(
    ("setter", "reason"),
    [("set_run_stop", StatusReason.RUN_STOP), ("set_gamepad", StatusReason.GAMEPAD)],
)
def test_takeover_cancels_and_release_does_not_resume(setter, reason):
    simulation = create_simulation()
    simulation.state_machine.start_task("3,0")
    run_until(simulation, lambda: simulation.robot.pose.x > 0.2)
    getattr(simulation.observation.interlocks, setter)(True)
    assert simulation.run_instruction("3,0").ending == reason.value
    getattr(simulation.observation.interlocks, setter)(False)
    assert set(run_for(simulation, 1)) == {ZERO_VELOCITY}
    assert (simulation.state_machine.status.state, simulation.state_machine.status.reason) == (
        NavigationState.CANCELLED,
        reason,
    )


@pytest.mark.parametrize(
    ("setter", "value", "expected"),
    [
        ("set_homed", False, "not homed"),
        ("set_joints", {"wrist_extension": 0.2}, "The arm is out"),
        ("set_mode", "trajectory", "'trajectory' mode"),
    ],
)
def test_stretch_that_is_not_ready_does_not_move(setter, value, expected):
    simulation = create_simulation(robot="stretch")
    getattr(simulation.observation.interlocks, setter)(value)
    run_for(simulation, 0.5)
    simulation.state_machine.start_task("1,0")
    assert set(run_for(simulation, 1)) == {ZERO_VELOCITY}
    assert expected in simulation.state_machine.status.message
    assert not (simulation.output.needs_driving_mode or simulation.robot.head_rad.any())
