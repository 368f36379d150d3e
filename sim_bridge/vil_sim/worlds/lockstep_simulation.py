"""The state machine on a simulated robot, in lock step: no ROS, and no wall clock."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from zlib import crc32

import numpy as np

from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.jobs import InlineExecutor
from vil_nav.navigation.observation import RobotObservation
from vil_nav.navigation.output import NavigationOutput
from vil_nav.navigation.state_machine import NavigationStateMachine
from vil_nav.navigation.task_preparation import TaskModels
from vil_nav.policy.policy import Policy
from vil_nav.robots.registry import load_profile
from vil_nav.status import NavigationState
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.metrics import DecisionStep, Trajectory
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.worlds.simulated_robot import SCAN_BEARINGS_RAD, SimulatedRobot
from vil_sim.worlds.world import World

STEP_S = 0.1
TIME_LIMIT_S = 600.0


class LockstepSimulation:
    """Advances a state machine and its robot on one clock.

    Attributes:
        observation: Filled from the robot's sensors before each step.
        output: That of the last step, or None before the first.
        state_durations_s: The total time in each state.
    """

    def __init__(self, state_machine: NavigationStateMachine, robot: SimulatedRobot) -> None:
        self.state_machine, self.robot = state_machine, robot
        self.observation = RobotObservation.from_profile(
            state_machine.profile, state_machine.config
        )
        self.observation.interlocks.set_homed(True)
        self.observation.interlocks.set_mode(robot.profile.driver.driving_mode)
        self.output: NavigationOutput | None = None
        self.now_s = 0.0
        self.state_durations_s: dict[NavigationState, float] = defaultdict(float)
        self._pending_deliveries: deque[tuple[float, Callable[[], None]]] = deque()

    def step(self) -> NavigationOutput:
        self.now_s += STEP_S
        self._deliver_sensor_data()
        self.output = output = self.state_machine.step(self.observation, self.now_s)
        self.state_durations_s[output.status.state] += STEP_S
        self.robot.set_velocity(output.velocity)
        self.robot.set_head_command(output.head_command)
        self.robot.advance_time(STEP_S)
        return output

    def run_instruction(self, instruction: str, time_limit_s: float = TIME_LIMIT_S) -> Trajectory:
        task, deadline_s = self.state_machine.start_task(instruction), self.now_s + time_limit_s
        robot, steps, last_record = self.robot, [], None
        while task.outcome is None and self.now_s < deadline_s:
            record = self.step().decision
            if record and record is not last_record:
                last_record = record
                steps.append(
                    DecisionStep.from_decision(record.decision, robot.odometry, robot.pose)
                )
        reason = task.outcome.reason.value if task.outcome else "time_limit"
        trajectory = Trajectory.from_poses(
            robot.trajectory, robot.collisions, task.decision_count, reason
        )
        robot_scores = {
            "falls": robot.falls,
            "duration_s": sum(self.state_durations_s.values()),
            "looking_s": self.state_durations_s.get(NavigationState.LOOKING, 0),
        }
        return replace(
            trajectory,
            robot_scores=robot_scores,
            steps=steps,
            events=task.events,
            outcome=task.outcome,
            plan=task.plan,
        )

    def _deliver_sensor_data(self) -> None:
        """Images and scans arrive after the robot's latency, stamped with their capture time."""
        robot, sensor_buffer, now_s = self.robot, self.observation.sensor_buffer, self.now_s
        sensor_buffer.add_odometry(now_s, robot.odometry)
        if robot.profile.head:
            sensor_buffer.add_head(now_s, *robot.read_head_joints_rad())
        for contact in robot.contacts:
            sensor_buffer.add_contact(contact)
        deliveries = []
        for index in range(len(robot.mounts)):
            depth_m, camera = robot.capture_depth_m(index), robot.depth_camera
            deliveries.append(partial(sensor_buffer.add_depth, index, now_s, depth_m, camera))
            # Colour is most of the cost of rendering, and driving does not use it.
            if self.state_machine.needs_colour:
                rgb, camera = robot.capture_colour(index), robot.colour_camera
                deliveries.append(partial(sensor_buffer.add_colour, index, now_s, rgb, camera))
        if robot.profile.laser:
            is_valid = np.isfinite(ranges_m := robot.capture_scan_m())
            scan = SCAN_BEARINGS_RAD[is_valid], ranges_m[is_valid]
            deliveries.append(partial(sensor_buffer.add_scan, now_s, *scan))
        arrival_s = now_s + robot.profile.simulation.latency_s - 1e-6
        self._pending_deliveries.extend((arrival_s, deliver) for deliver in deliveries)
        while self._pending_deliveries and self._pending_deliveries[0][0] <= now_s:
            self._pending_deliveries.popleft()[1]()


def run_robot_episode(
    policy: Policy,
    scene: World,
    episode: Episode,
    robot: str,
    viewpoint: Viewpoint,
    models: TaskModels | None = None,
) -> Trajectory:
    """One episode, with the robot's rig at the viewpoint's height and tilt.

    The field of view is the robot's own. `ending` is the reason in the task's outcome.
    """
    profile = load_profile(robot).with_camera(viewpoint.height_m, math.degrees(viewpoint.tilt_rad))
    state_machine = NavigationStateMachine(
        policy, profile, InlineExecutor(), NavigationConfig(start_area_clear=True), models=models
    )
    simulated_robot = SimulatedRobot(scene, profile, episode.start, crc32(episode.id.encode()))
    # A search must reach max_duration_s, and end as `limit_reached`, before the simulation ends.
    time_limit_s = TIME_LIMIT_S + (state_machine.config.max_duration_s if models else 0.0)
    simulation = LockstepSimulation(state_machine, simulated_robot)
    return simulation.run_instruction(episode.instruction, time_limit_s)
