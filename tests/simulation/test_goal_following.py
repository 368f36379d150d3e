"""The state machine in lock step, among obstacles."""

import math
from dataclasses import astuple

import numpy as np
import pytest

from support.scene_factory import build_gap_walls, create_simulation, run_for, run_until
from vil_nav.control.velocity import ZERO_VELOCITY, Velocity
from vil_nav.status import NavigationState, StatusReason
from vil_sim.hazards import build_block, build_hall
from vil_sim.worlds.lockstep_simulation import STEP_S

LOW_BOX = build_block((1.9, 2.3), (-0.4, 0.4), (0, 0.15))
TABLE = build_block((1.6, 2.4), (-0.8, 0.8), (0.55, 0.6))


def assert_arrived(trajectory, goal_xy):
    assert (trajectory.ending, trajectory.collisions) == ("policy_stopped", 0)
    assert math.dist(trajectory.path[-1, :2], goal_xy) < 0.2


@pytest.mark.parametrize(
    ("obstacles", "robot", "camera"),
    [
        ([LOW_BOX], "generic", (1.75, 10)),
        ([TABLE], "generic", (0.75, -30)),
        (build_gap_walls(0.9), "generic", (0.75, 30)),
        ([LOW_BOX], "generic_360", (1.75, 30)),
        (build_gap_walls(0.75), "generic_360", ()),
    ],
)
def test_observed_obstacle_is_avoided(obstacles, robot, camera):
    simulation = create_simulation(build_hall(*obstacles), robot, camera, start_area_clear=True)
    assert_arrived(simulation.run_instruction("3.5,0"), (3.5, 0))


def test_commands_stay_within_the_limits_of_the_base():
    simulation = create_simulation()
    task, base = simulation.state_machine.start_task("1.5,1 0,0"), simulation.robot.profile.base
    commands = np.array([astuple(velocity) for velocity in run_for(simulation, 20)])
    assert task.outcome.reason is StatusReason.POLICY_STOPPED
    assert np.abs(commands).max(axis=0) == pytest.approx([base.max_speed_m_s, base.max_turn_rad_s])
    rates = np.abs(np.diff(commands, axis=0)).max(axis=0) / STEP_S
    assert (
        rates <= np.add([base.max_acceleration_m_s2, base.max_turn_acceleration_rad_s2], 1e-6)
    ).all()


@pytest.mark.parametrize(
    "scene",
    [build_hall(*build_gap_walls(0.3)), build_hall(stairs=((2, 5), (-2.5, 2.5)))],
    ids=["narrow gap", "drop-off"],
)
def test_unreachable_goal_is_rejected_and_next_goal_is_reached(scene):
    assert_arrived(create_simulation(scene).run_instruction("3.5,0 0,1"), (0, 1))


def test_task_fails_when_every_goal_is_unreachable():
    trajectory = create_simulation(build_hall(*build_gap_walls(0.3))).run_instruction("3.5,0 " * 9)
    assert (trajectory.ending, trajectory.collisions) == ("unreachable", 0)


def test_goal_is_reached_from_a_start_facing_a_wall():
    trajectory = create_simulation(
        build_hall(build_block((0.25, 0.35), (-2.5, 2.5)))
    ).run_instruction("-1.2,0")
    assert_arrived(trajectory, (-1.2, 0))


def test_obstacle_that_appears_while_driving_is_avoided():
    simulation = create_simulation()
    task = simulation.state_machine.start_task("3.5,0")
    run_until(simulation, lambda: simulation.robot.pose.x > 1)
    simulation.robot.scene = build_hall(build_block((1.55, 1.85), (-0.25, 0.25), (0, 1.7)))
    run_until(simulation, lambda: task.outcome)
    assert (task.outcome.reason, simulation.robot.collisions) == (StatusReason.POLICY_STOPPED, 0)
    assert simulation.robot.pose.x > 3.3


@pytest.mark.parametrize(
    ("scene", "camera", "is_clear", "reason", "remedy"),
    [
        (build_hall(), (), False, StatusReason.BLIND_START, "start_area_clear"),
        (build_hall(), (1.75, 30), True, StatusReason.BLIND_RIG, "Tilt them down"),
        (build_hall(), (1.0, -60), True, StatusReason.BLIND_RIG, "Tilt them up"),
        (build_hall(x=(-0.4, 0.4), y=(-0.4, 0.4)), (), True, StatusReason.BOXED_IN, "Clear a path"),
    ],
)
def test_unobservable_surroundings_fail_before_any_motion(scene, camera, is_clear, reason, remedy):
    simulation = create_simulation(scene, "generic", camera, start_area_clear=is_clear)
    simulation.state_machine.start_task("2,0")
    assert set(run_for(simulation, 1)) == {ZERO_VELOCITY}
    assert (simulation.state_machine.status.state, simulation.state_machine.status.reason) == (
        NavigationState.FAILED,
        reason,
    )
    assert remedy in simulation.state_machine.status.remedy


def test_floor_mapped_during_teleoperation_needs_no_start_area_clear():
    simulation = create_simulation(robot="generic", camera=(0.8,))
    while simulation.robot.pose.x < 1.2:
        simulation.step()
        simulation.robot.set_velocity(Velocity(0.4, 0))
        simulation.robot.advance_time(2 * STEP_S)
    run_for(simulation, 1)
    assert_arrived(simulation.run_instruction("2.5,0"), (2.5, 0))


def test_the_simulated_base_counts_a_contact_once_and_stops_without_commands():
    robot = create_simulation(build_hall(build_block((1, 1.1), (-1, 1)))).robot
    for _ in range(50):
        robot.set_velocity(Velocity(0.4, 0.01))
        robot.advance_time(STEP_S)
    assert robot.collisions == 1
    assert 0.72 < robot.pose.x <= 0.82  # The floor map rounds obstacles outward.
    for _ in range(10):
        robot.advance_time(STEP_S)
    assert robot.velocity == ZERO_VELOCITY
