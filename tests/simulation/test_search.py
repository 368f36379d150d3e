"""Whole tasks in closed loop, with the real parser and a policy that offers no waypoint."""

import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from support.colour_encoder import ColourEncoder
from support.scripted_policy import ScriptedEpisode, ScriptedPolicy
from vil_nav.errors import UnsupportedInstructionError
from vil_nav.geometry import wrap_angle
from vil_nav.language.parser import InstructionParser
from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.jobs import InlineExecutor
from vil_nav.navigation.state_machine import NavigationStateMachine
from vil_nav.navigation.task_preparation import TaskModels, prepare_task
from vil_nav.perception.frames import ORIGIN
from vil_nav.policy.decision import DecisionReason
from vil_nav.robots.registry import load_profile
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.ideal_platform import run_task
from vil_sim.evaluation.protocol import EvaluationProtocol
from vil_sim.hazards.rooms import build_block, build_hall, build_wall_with_gap
from vil_sim.rendering.meshes import Material
from vil_sim.rendering.viewpoints import STANDARD
from vil_sim.worlds.lockstep_simulation import LockstepSimulation
from vil_sim.worlds.simulated_robot import SimulatedRobot

RED, GREEN, BLUE = (Material(tuple(colour)) for colour in np.eye(3) * 0.85 + 0.05)
SOFA_XY, FRIDGE_XY = (2.9, -2.0), (-1.5, 2.0)
get_parser = cache(InstructionParser)


class LostPolicy(ScriptedPolicy):
    def start(self, text):
        episode = ScriptedEpisode([], DecisionReason.NO_WAYPOINTS)
        episode.target_count = 1
        return episode


def build_object(xy, material):
    x, y = xy
    return build_block((x - 0.4, x + 0.4), (y - 0.4, y + 0.4), (0, 0.9), material)


def build_two_rooms(*extra_meshes):
    """The sofa is in the second room, and hidden from the start."""
    objects = build_object(SOFA_XY, RED), build_object(FRIDGE_XY, BLUE)
    return build_hall(*build_wall_with_gap(2.0, 1.2, 1.0), *objects, *extra_meshes)


def run_ideal_agent(instruction, scene=None):
    episode = Episode("test", "hall", instruction, ORIGIN, None, np.zeros((1, 3)))
    models, scene = TaskModels(get_parser(), ColourEncoder()), scene or build_two_rooms()
    return run_task(LostPolicy(), models, scene, episode, STANDARD, EvaluationProtocol())


def create_robot_simulation(robot="generic_360", scene=None, **config):
    profile = load_profile(robot)
    state_machine = NavigationStateMachine(
        LostPolicy(),
        profile,
        InlineExecutor(),
        NavigationConfig(start_area_clear=True, **config),
        models=TaskModels(get_parser(), ColourEncoder()),
    )
    robot = SimulatedRobot(scene or build_two_rooms(), profile, ORIGIN)
    return LockstepSimulation(state_machine, robot)


def measure_distances_m(trajectory, xy):
    return np.linalg.norm(trajectory.path[:, :2] - xy, axis=1)


def test_hidden_goal_is_found_and_confirmed():
    trajectory = run_ideal_agent("Find the sofa.")
    sighting = trajectory.outcome.sighting
    assert (trajectory.ending, trajectory.collisions) == ("arrived", 0)
    assert measure_distances_m(trajectory, SOFA_XY)[-1] < 1.5
    assert math.dist(sighting.position[:2], SOFA_XY) < 0.7
    assert sighting.confidence > 0.9
    assert (sighting.image[..., 0].astype(int) > 2 * sighting.image[..., 2].astype(int)).any()
    assert "explore" in [event.kind for event in trajectory.events]


def test_absent_goal_ends_as_not_found_after_both_rooms():
    trajectory = run_ideal_agent("Find the piano.")
    assert trajectory.ending == "not_found"
    assert trajectory.path[:, 0].max() > 2
    assert "square metres" in trajectory.outcome.message
    assert trajectory.outcome.sighting.confidence < 0.1


def test_goals_are_visited_in_order():
    trajectory = run_ideal_agent("Go to the sofa and then the refrigerator.")
    assert trajectory.ending == "arrived"
    assert measure_distances_m(trajectory, SOFA_XY).min() < 1.5
    assert measure_distances_m(trajectory, FRIDGE_XY)[-1] < 1.5


def test_failed_step_ends_the_plan():
    trajectory = run_ideal_agent("Go to the piano and then the sofa.")
    assert trajectory.ending == "not_found"
    assert trajectory.outcome.message.startswith("Step 1 of 2 failed.")
    assert {event.step_index for event in trajectory.events} == {0}


def test_avoided_room_is_not_entered_even_for_the_goal():
    scene = build_two_rooms(build_object((4.4, 0.0), GREEN))
    trajectory = run_ideal_agent("Don't go into the bedroom. Find the sofa.", scene)
    assert trajectory.ending == "not_found"
    assert trajectory.path[:, 0].max() < 2.3


@pytest.mark.parametrize("text", ["What's the weather?", "Remember this place as the corner."])
def test_unsupported_instruction_causes_no_motion(text):
    simulation = create_robot_simulation()
    assert simulation.run_instruction(text).ending == "unsupported_instruction"
    assert simulation.robot.pose == ORIGIN


def test_only_a_multilingual_policy_gets_other_languages(policy):
    text, models = "Geh in die Küche und warte dort auf mich.", TaskModels(get_parser(), None)
    with pytest.raises(UnsupportedInstructionError, match="not in English"):
        prepare_task(text, policy, models)
    multilingual_policy = LostPolicy()
    multilingual_policy.reader = SimpleNamespace(is_multilingual=True)
    (step,) = prepare_task(text, multilingual_policy, models).plan.steps
    assert (step.kind, step.text) == ("follow_route", text)


def test_robot_finds_a_goal_faces_it_and_returns_on_request():
    simulation = create_robot_simulation()
    assert simulation.run_instruction("Find the sofa.").ending == "arrived"
    ahead_m, left_m = simulation.robot.pose.to_base(SOFA_XY)
    assert 0.6 < ahead_m < 1.8 and abs(left_m) < 0.6
    assert simulation.run_instruction("Go back to where you started.").ending == "completed"
    assert math.hypot(*simulation.robot.pose.xy) < 0.7
    assert simulation.robot.collisions == 0


@pytest.mark.parametrize(
    ("robot", "text", "expected_xy", "expected_yaw_deg"),
    [
        ("turtlebot4", "Move back one metre.", (-1, 0), 0),
        ("generic_360", "Turn right 270 degrees and move forward 1.5 m.", (0, 1.5), 90),
    ],
)
def test_measured_motion(robot, text, expected_xy, expected_yaw_deg):
    simulation = create_robot_simulation(robot, build_hall())
    assert simulation.run_instruction(text).ending == "completed"
    pose = simulation.robot.pose
    assert math.dist(pose.xy, expected_xy) < 0.25
    assert abs(wrap_angle(pose.yaw - math.radians(expected_yaw_deg))) < 0.15


def test_blocked_move_fails_without_contact():
    simulation = create_robot_simulation(scene=build_hall(x=(-2.0, 1.5)))
    trajectory = simulation.run_instruction("Move forward 3 metres.")
    assert (trajectory.ending, trajectory.collisions) == ("unreachable", 0)


def test_distance_limit_ends_a_search():
    simulation = create_robot_simulation(max_distance_m=0.5)
    assert simulation.run_instruction("Find the piano.").ending == "limit_reached"
    assert simulation.output.velocity.forward_m_s == 0
    assert 0.4 < math.hypot(*simulation.robot.pose.xy) < 0.7


def test_time_limit_ends_a_search():
    simulation = create_robot_simulation(max_duration_s=2.0)
    assert simulation.run_instruction("Find the piano.").ending == "limit_reached"
    assert 2 < simulation.now_s < 3
