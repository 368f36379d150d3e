"""Lock-step simulations in small scenes. The robot starts at the origin, facing +x."""

from support.scripted_policy import ScriptedPolicy
from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.instruction_behavior import follow_instruction
from vil_nav.navigation.jobs import InlineExecutor
from vil_nav.navigation.state_machine import NavigationStateMachine
from vil_nav.perception.frames import ORIGIN
from vil_nav.robots.registry import load_profile
from vil_sim.hazards import build_block, build_hall
from vil_sim.worlds.lockstep_simulation import STEP_S, LockstepSimulation
from vil_sim.worlds.simulated_robot import SimulatedRobot


def build_gap_walls(width_m):
    return [
        build_block((1.9, 2.0), (-2.5, -width_m / 2)),
        build_block((1.9, 2.0), (width_m / 2, 2.5)),
    ]


def create_simulation(
    scene=None,
    robot="generic_360",
    camera=(),
    policy=None,
    executor=None,
    create_behavior=follow_instruction,
    **config,
):
    """`camera` overrides the height in metres and the tilt in degrees."""
    profile = load_profile(robot).with_camera(*camera)
    state_machine = NavigationStateMachine(
        policy or ScriptedPolicy(),
        profile,
        executor or InlineExecutor(),
        NavigationConfig(**config),
        create_behavior=create_behavior,
    )
    return LockstepSimulation(state_machine, SimulatedRobot(scene or build_hall(), profile, ORIGIN))


def run_for(simulation, duration_s):
    """Return the velocity commands."""
    return [simulation.step().velocity for _ in range(round(duration_s / STEP_S))]


def run_until(simulation, condition, timeout_s=60):
    deadline_s = simulation.now_s + timeout_s
    while not condition():
        assert simulation.now_s < deadline_s, simulation.state_machine.status
        simulation.step()
