"""The state machine in lock step, with faults in its sensors, its base and its policy."""

import math
from concurrent.futures import Executor, Future

import numpy as np
import pytest

from support.scene_factory import create_simulation, run_for, run_until
from support.scripted_policy import ScriptedEpisode, ScriptedPolicy
from vil_nav.config.navigation_thresholds import DEFAULT_THRESHOLDS
from vil_nav.control.velocity import ZERO_VELOCITY, Velocity
from vil_nav.geometry import Pose
from vil_nav.mapping.grid import CellState
from vil_nav.navigation.jobs import InlineExecutor
from vil_nav.navigation.state_machine import NavigationStateMachine
from vil_nav.navigation.task import TaskManager
from vil_nav.perception.cameras import Equirectangular
from vil_nav.perception.frames import ORIGIN
from vil_nav.policy.decision import DecisionReason
from vil_nav.robots.registry import load_profile
from vil_nav.ros.instruction_debouncer import InstructionDebouncer
from vil_nav.sensors.sensor_buffer import SensorBuffer
from vil_nav.status import NavigationFault, NavigationState, StatusReason
from vil_sim.hazards import build_block, build_hall
from vil_sim.worlds.lockstep_simulation import LockstepSimulation
from vil_sim.worlds.simulated_robot import SimulatedRobot

FAULT_TIMEOUT_S = DEFAULT_THRESHOLDS.task.fault_timeout_s
NO_ROBOT_FAULT = NavigationFault(StatusReason.NO_ROBOT, "No robot.", "Start its driver.")


class ManualExecutor(Executor):
    """Runs a job only on `finish_job`."""

    def submit(self, job, *arguments):
        future = Future()
        self.finish_job = lambda: future.set_result(job(*arguments))
        return future


def start_driving():
    simulation = create_simulation()
    simulation.state_machine.start_task("3,0")
    run_until(simulation, lambda: simulation.robot.pose.x > 0.5)
    return simulation


def test_idle_robot_maps_new_obstacle():
    simulation = create_simulation()
    run_for(simulation, 2)
    simulation.robot.scene = build_hall(build_block((1.0, 1.3), (-0.5, 0.5)))
    run_for(simulation, 0.7)
    grid = simulation.state_machine.copy_obstacle_grid(2)
    assert CellState.OBSTACLE in grid.get_states([(0.95, 0), (1.0, 0), (1.05, 0)])


def scale_base_velocity(simulation, factor):
    set_velocity = simulation.robot.set_velocity
    simulation.robot.set_velocity = lambda velocity: set_velocity(
        Velocity(velocity.forward_m_s * factor, velocity.turn_rad_s * factor)
    )


def test_idle_robot_commands_zero_velocity():
    simulation = create_simulation()
    assert set(run_for(simulation, 1)) == {ZERO_VELOCITY}
    assert simulation.state_machine.status.state is NavigationState.IDLE


def test_missing_topics_are_named_and_invalid_instruction_is_rejected():
    simulation = create_simulation()
    state_machine = simulation.state_machine
    assert state_machine.step(simulation.observation, 1.0).velocity == ZERO_VELOCITY
    assert "odom, panorama/depth/image_raw" in state_machine.status.message
    state_machine.start_task("  ")
    assert state_machine.step(simulation.observation, 1.1).velocity == ZERO_VELOCITY
    assert (state_machine.status.reason, state_machine.status.remedy) == (
        StatusReason.BAD_INSTRUCTION,
        "Say where to go.",
    )


@pytest.mark.parametrize(
    ("text", "state", "reason"),
    [
        (" ", NavigationState.FAILED, StatusReason.BAD_INSTRUCTION),
        ("stop", NavigationState.CANCELLED, StatusReason.CANCELLED),
        ("1,0", NavigationState.WAITING, StatusReason.NO_ROBOT),
    ],
)
def test_instruction_is_answered_before_a_robot_is_found(text, state, reason):
    task_manager = TaskManager(ScriptedPolicy(), InlineExecutor())
    task = task_manager.start_task(text)
    task_manager.wait_for_robot(NO_ROBOT_FAULT, 1.0)
    assert (task_manager.status.state, task_manager.status.reason) == (state, reason)
    task_manager.wait_for_robot(NO_ROBOT_FAULT, 2.0 + FAULT_TIMEOUT_S)
    assert task.outcome.reason is reason


def test_instruction_from_before_the_robot_was_found_is_executed():
    policy, executor, profile = ScriptedPolicy(), InlineExecutor(), load_profile("generic_360")
    task_manager = TaskManager(policy, executor)
    task = task_manager.start_task("0.3,0")
    task_manager.wait_for_robot(NO_ROBOT_FAULT, 0.0)
    state_machine = NavigationStateMachine(policy, profile, executor, task_manager=task_manager)
    simulation = LockstepSimulation(state_machine, SimulatedRobot(build_hall(), profile, ORIGIN))
    run_until(simulation, lambda: task.outcome)
    assert task.outcome.reason is StatusReason.POLICY_STOPPED
    assert simulation.robot.pose.x > 0.1


def test_missing_depth_has_its_own_remedy():
    simulation = create_simulation()
    simulation.observation.sensor_buffer.add_depth = lambda *_: None
    simulation.step()
    assert "Switch depth on" in simulation.state_machine.status.remedy


@pytest.mark.parametrize(
    ("method_name", "topic"), [("add_depth", "depth"), ("add_odometry", "odom")]
)
def test_sensor_timeout_stops_the_base_and_task_resumes(method_name, topic):
    simulation = start_driving()
    setattr(simulation.observation.sensor_buffer, method_name, lambda *_: None)
    assert set(run_for(simulation, 2)[5:]) == {ZERO_VELOCITY}
    assert simulation.state_machine.status.state is NavigationState.WAITING
    assert topic in simulation.state_machine.status.message
    delattr(simulation.observation.sensor_buffer, method_name)
    run_until(
        simulation, lambda: simulation.state_machine.status.reason is StatusReason.POLICY_STOPPED
    )
    assert simulation.robot.pose.x == pytest.approx(3, abs=0.2)


def test_fault_timeout_fails_the_task():
    simulation = start_driving()
    simulation.observation.sensor_buffer.add_depth = lambda *_: None
    run_for(simulation, FAULT_TIMEOUT_S + 1)
    del simulation.observation.sensor_buffer.add_depth
    assert set(run_for(simulation, 1)) == {ZERO_VELOCITY}
    assert (simulation.state_machine.status.state, simulation.state_machine.status.reason) == (
        NavigationState.FAILED,
        StatusReason.NO_DATA,
    )


@pytest.mark.parametrize("offset_s", [0.0, 1e9], ids=["frozen", "another clock"])
def test_depth_with_wrong_stamp_is_stale(offset_s):
    simulation = start_driving()
    stamp_s = simulation.now_s + offset_s
    add_depth = simulation.observation.sensor_buffer.add_depth
    simulation.observation.sensor_buffer.add_depth = lambda index, _, *image: add_depth(
        index, stamp_s, *image
    )
    assert run_for(simulation, 0.6)[-1] == ZERO_VELOCITY
    assert "clock" in simulation.state_machine.status.remedy


@pytest.mark.parametrize("invalid_depth_m", [0, np.nan, np.inf])
def test_invalid_depth_stops_the_base(invalid_depth_m):
    simulation = start_driving()
    simulation.robot.capture_depth_m = lambda _: np.full((128, 256), invalid_depth_m, np.float32)
    assert set(run_for(simulation, 1)) == {ZERO_VELOCITY}
    assert simulation.state_machine.status.reason is StatusReason.BAD_DATA


def test_goal_is_reached_with_noisy_and_missing_depth():
    simulation, rng = create_simulation(), np.random.default_rng(0)
    render, shape = simulation.robot.capture_depth_m, (128, 256)
    simulation.robot.capture_depth_m = lambda index: (
        render(index) * rng.normal(1, 0.005, shape) * (rng.random(shape) > 1 / 3)
    )
    assert math.dist(simulation.run_instruction("2,1").path[-1, :2], (2, 1)) < 0.2


def test_colour_and_depth_each_take_the_pose_of_their_own_stamp():
    sensor_buffer, camera = SensorBuffer(load_profile("generic_360"), 0.5), Equirectangular(8, 4)
    for step in range(11):
        sensor_buffer.add_odometry(step / 10, Pose(step * 0.02, 0, step * 0.1))
    sensor_buffer.add_depth(0, 0.32, np.ones((4, 8)), camera)
    sensor_buffer.add_colour(0, 0.55, np.ones((4, 8, 3), np.uint8), camera)
    assert sensor_buffer.get_frames_since(0) is None
    sensor_buffer.add_depth(0, 0.62, np.ones((4, 8)), camera)
    sensor_buffer.add_depth(0, 0.82, np.ones((4, 8)), camera)
    (frame,) = sensor_buffer.get_frames_since(0)
    assert (frame.colour.base.yaw, frame.depth.base.yaw) == pytest.approx((0.55, 0.62))


def test_odometry_jump_fails_the_task():
    simulation = start_driving()
    simulation.robot.odometry = Pose(-2, 1, 0)
    assert set(run_for(simulation, 1)) == {ZERO_VELOCITY}
    assert simulation.state_machine.status.reason is StatusReason.ODOMETRY_JUMP


def test_arrival_on_a_slow_base_follows_odometry():
    simulation = create_simulation()
    scale_base_velocity(simulation, 0.1)
    trajectory = simulation.run_instruction("0.8,0")
    assert trajectory.ending == "policy_stopped"
    assert trajectory.path[-1, 0] > 0.65


def test_a_stuck_base_is_reported():
    simulation = create_simulation()
    scale_base_velocity(simulation, 0)
    assert simulation.run_instruction("2,0", time_limit_s=10).ending == "stuck"
    assert simulation.step().velocity == ZERO_VELOCITY


@pytest.mark.parametrize("targets", ["0,0 ", "0.6,0 0,0 "], ids=["stays", "alternates"])
def test_repeated_revisits_fail_with_no_progress(targets):
    simulation = create_simulation()
    trajectory = simulation.run_instruction(targets * 50)
    assert trajectory.ending == "no_progress"
    assert trajectory.decisions <= 8
    assert simulation.step().velocity == ZERO_VELOCITY


@pytest.mark.parametrize("reason", [DecisionReason.NO_WAYPOINTS, DecisionReason.DECISION_LIMIT])
def test_a_forced_stop_is_not_an_arrival(reason):
    simulation = create_simulation(policy=ScriptedPolicy(reason))
    assert simulation.run_instruction("0.3,0").ending == reason.name.lower()
    assert simulation.state_machine.status.state is NavigationState.FAILED


def test_policy_exception_fails_the_task(monkeypatch):
    monkeypatch.setattr(ScriptedEpisode, "step", lambda *_, **__: 1 / 0)
    assert create_simulation().run_instruction("2,0").ending == "model_error"


@pytest.mark.parametrize("state", [NavigationState.LOOKING, NavigationState.DRIVING])
@pytest.mark.parametrize("reason", [StatusReason.CANCELLED, StatusReason.REPLACED])
def test_interruption_stops_the_base_and_next_instruction_runs(state, reason):
    simulation = create_simulation() if state is NavigationState.LOOKING else start_driving()
    first_task = simulation.state_machine.task or simulation.state_machine.start_task("3,0")
    run_until(simulation, lambda: simulation.state_machine.status.state is state)
    if reason is StatusReason.CANCELLED:
        simulation.state_machine.cancel_task()
    else:
        simulation.state_machine.start_task("0,0")
    assert simulation.step().velocity == ZERO_VELOCITY
    assert first_task.outcome.reason is reason
    assert math.dist(simulation.run_instruction("0.5,1").path[-1, :2], (0.5, 1)) < 0.2


def test_decision_after_cancellation_is_discarded():
    executor = ManualExecutor()
    simulation = create_simulation(executor=executor)
    task = simulation.state_machine.start_task("3,0")
    executor.finish_job()
    run_for(simulation, 1)
    assert simulation.state_machine.status.state is NavigationState.DECIDING
    simulation.state_machine.cancel_task()
    executor.finish_job()
    assert set(run_for(simulation, 1)) == {ZERO_VELOCITY}
    assert task.decision_record is None


def test_repeats_are_one_instruction_until_they_pause():
    debouncer = InstructionDebouncer()
    is_new = [debouncer.is_new(text, second) for second in range(60) for text in ("left", "right")]
    assert is_new == [True, True] + [False] * 118
    assert debouncer.is_new("left", 64)
