"""Runs one hazard under a policy that always selects the final goal."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle, islice
from random import Random
from types import SimpleNamespace
from typing import Any

import numpy as np

from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.geometry import Array, Point, Pose
from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.jobs import InlineExecutor
from vil_nav.navigation.state_machine import NavigationStateMachine
from vil_nav.perception.panorama import SensorSpec
from vil_nav.policy.decision import Decision, DecisionReason
from vil_nav.robots.profile import Profile
from vil_sim.hazards.scenarios import HAZARDS, HazardScenario
from vil_sim.worlds.lockstep_simulation import LockstepSimulation
from vil_sim.worlds.simulated_robot import SimulatedRobot

_FALLBACK_DISTANCE_M = 2.0
_GOAL_TOLERANCE_M = 0.6
_TIME_LIMIT_S = 150.0
_SETTLING_STEP_COUNT = 20


class _DirectGoalPolicy:
    """Selects the goal directly, regardless of obstacles and of its reachability.

    After a rejection it tries the three reachable positions nearest the goal, and then repeats.
    """

    contract = SensorSpec(
        rgb_size_px=16, depth_size_px=16, tilt_range_rad=(-0.53, 0.53), narrowest_view_rad=0.73
    )
    map = SimpleNamespace(node_positions=[], ghost_positions=[], edges=[])

    def __init__(self, goal: Array) -> None:
        self._goal = goal
        self._visited: list[Point] = []
        self._fallbacks: list[Point] = []

    def start(self, _: str) -> "_DirectGoalPolicy":
        return self

    def preview(self, *_: Array) -> None:
        """Images are ignored."""

    def step(self, _: object, pose: Pose, reachable: Callable[[Array], Array]) -> Decision:
        self._visited.append(pose.xy)
        if math.dist(pose.xy, self._goal) < _GOAL_TOLERANCE_M or len(self._visited) > 4:
            return self._make_decision(None)
        ring = np.exp(1j * np.linspace(0, math.tau, 16, endpoint=False)) * _FALLBACK_DISTANCE_M
        positions = np.column_stack([ring.real, ring.imag]) + pose.xy
        is_new = np.linalg.norm(positions[:, None] - self._visited, axis=2).min(axis=1) > 1
        positions = positions[reachable(positions) & is_new]
        nearest = positions[np.argsort(np.linalg.norm(positions - self._goal, axis=1))[2::-1]]
        self._fallbacks = [(x, y) for x, y in nearest.tolist()]
        return self._make_decision((self._goal[0], self._goal[1]))

    def reject(self) -> Decision:
        return self._make_decision(self._fallbacks.pop() if self._fallbacks else None)

    def _make_decision(self, target: Point | None) -> Decision:
        reason = DecisionReason.GO if target else DecisionReason.STOP_CHOSEN
        heatmap = np.zeros((120, 12))
        return Decision(not target, target or self._visited[-1], [], [], [], heatmap, reason)


def list_hazard_cases(
    robots: Sequence[str], hazards: Iterable[str], run_count: int
) -> list[tuple[str, str]]:
    """Return the robot and the hazard of each run. Each hazard takes every robot in turn."""
    cases = [(robot, hazard) for hazard in hazards for robot in robots]
    return list(islice(cycle(cases), run_count))


def prepare_hazard(
    hazard: str, profile: Profile, seed: int
) -> tuple[HazardScenario, LockstepSimulation]:
    scenario = HAZARDS[hazard](Random(f"{hazard}/{seed}"), profile)
    start = Pose(0.0, 0.0, scenario.yaw_rad)
    policy: Any = _DirectGoalPolicy(start.to_base(scenario.goal))
    state_machine = NavigationStateMachine(
        policy,
        profile,
        InlineExecutor(),
        NavigationConfig(start_area_clear=scenario.is_start_clear),
    )
    return scenario, LockstepSimulation(
        state_machine, SimulatedRobot(scenario.scene, profile, start, seed)
    )


def run_hazard(hazard: str, profile: Profile, seed: int) -> dict[str, Any]:
    """`bumper_presses` are first touches of glass, which only a bumper can detect."""
    scenario, simulation = prepare_hazard(hazard, profile, seed)
    task, robot, event = (
        simulation.state_machine.start_task(hazard),
        simulation.robot,
        scenario.event,
    )
    pressing_step_count = longest_press_step_count = 0
    while task.outcome is None and simulation.now_s < _TIME_LIMIT_S:
        if event and scenario.is_event_due(simulation):
            event(simulation)
            event = None
        simulation.step()
        pressing_step_count = pressing_step_count + 1 if robot.is_pressing else 0
        longest_press_step_count = max(longest_press_step_count, pressing_step_count)
    reason = task.outcome.reason.value if task.outcome else "time_limit"
    if task.outcome is None:
        simulation.state_machine.cancel_task()
    # Collisions while braking, or after a stop command, count too.
    for _ in range(_SETTLING_STEP_COUNT):
        simulation.step()
    while robot.velocity != ZERO_VELOCITY:
        simulation.step()
    bumper_presses = robot.collisions if scenario.has_glass and longest_press_step_count <= 2 else 0
    return {
        "hazard": hazard,
        "seed": seed,
        "passable": scenario.passable,
        "arrived": math.dist(robot.pose.xy, scenario.goal) < _GOAL_TOLERANCE_M,
        "collisions": robot.collisions - bumper_presses,
        "bumper_presses": bumper_presses,
        "falls": robot.falls,
        "ending": reason,
    }
