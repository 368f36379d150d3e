"""Simulated time to capture a panorama: with a continuous sweep, and with stops at 12 headings.

Both start with the head facing forward, and end when it faces forward again.
"""

import math
from types import SimpleNamespace

from vil_nav.control.pure_pursuit import turn_to
from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.geometry import wrap_angle
from vil_nav.navigation.jobs import InlineExecutor
from vil_nav.navigation.state_machine import NavigationStateMachine
from vil_nav.perception.frames import ORIGIN
from vil_nav.perception.panorama import VIEW_COUNT, VIEW_STEP_RAD
from vil_nav.robots.registry import load_profile
from vil_nav.status import NavigationState, Status
from vil_sim.hazards import build_hall
from vil_sim.worlds.lockstep_simulation import LockstepSimulation
from vil_sim.worlds.simulated_robot import SimulatedRobot

HEADING_TOLERANCE_RAD = math.radians(4)


def scan_continuously(components):
    components.keyframes.reset_rows([components.head_controller.get_scan_tilt_rad()])
    yield from components.scanner.sweep_rows(with_base=True)


def scan_with_stops(components):
    """The base turns only beyond the head's range. The first frame at rest is used."""
    head, context = components.head_controller, components.context
    for view_index in range(VIEW_COUNT):
        pan_rad = max(-view_index * VIEW_STEP_RAD, head.pan_range_rad[0])
        yaw_rad = -view_index * VIEW_STEP_RAD - pan_rad
        head.pan_along_row(head.get_scan_tilt_rad(), pan_rad)
        while abs(wrap_angle(yaw_rad - context.pose.yaw)) > HEADING_TOLERANCE_RAD:
            yield turn_to(yaw_rad, context.pose, context.profile.base)
        while components.base_controller.velocity != ZERO_VELOCITY or not head.is_at_target:
            yield ZERO_VELOCITY
        stop_time_s = context.sensor_buffer.odometry.newest_s
        while not context.sensor_buffer.get_frames_since(stop_time_s):
            yield ZERO_VELOCITY


def measure_scan_time_s(robot_name, scan):
    def run_scan(components, _task):
        yield from scan(components)
        components.head_controller.look_ahead()
        yield from components.head_controller.wait_until_settled()
        return Status(NavigationState.STOPPED)

    profile = load_profile(robot_name)
    state_machine = NavigationStateMachine(
        SimpleNamespace(start=str), profile, InlineExecutor(), create_behavior=run_scan
    )
    simulation = LockstepSimulation(state_machine, SimulatedRobot(build_hall(), profile, ORIGIN))
    simulation.robot.head_rad[1] = math.radians(profile.rig.tilt_deg)
    for _ in range(5):
        simulation.step()
    start_s = simulation.now_s
    simulation.run_instruction("")
    assert state_machine.status.state is NavigationState.STOPPED, state_machine.status
    return simulation.now_s - start_s


if __name__ == "__main__":
    for name in ("stretch", "locobot", "turtlebot4"):
        sweep_s = measure_scan_time_s(name, scan_continuously)
        stops_s = measure_scan_time_s(name, scan_with_stops)
        print(f"{name}: {sweep_s:.1f} s against {stops_s:.1f} s, or {sweep_s / stops_s:.2f}")
