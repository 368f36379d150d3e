"""The ideal agent as a platform for the node's task logic."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

import numpy as np

from vil_nav.config.navigation_thresholds import DEFAULT_THRESHOLDS
from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.geometry import Point, Pose, compute_camera_rotation, path_length_m, wrap_angle
from vil_nav.navigation.behavior import Behavior, T
from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.jobs import InlineExecutor, get_job_result
from vil_nav.navigation.plan_executor import PlanExecutor, TaskEvent
from vil_nav.navigation.task_preparation import TaskModels, prepare_task
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics, RgbdFrame
from vil_nav.perception.self_filter import CollisionGeometry
from vil_nav.policy.decision import Decision
from vil_nav.policy.policy import Policy, PolicySession
from vil_nav.search.memory import Capture
from vil_nav.semantics.encoder import IMAGE_SIZE_PX
from vil_nav.status import NavigationFault, NavigationState, Status
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.metrics import DecisionStep, Trajectory
from vil_sim.evaluation.policy_loop import CameraAgent, compute_odometry
from vil_sim.evaluation.protocol import EvaluationProtocol
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.worlds.navigability_map import AGENT_HEIGHT_M, AGENT_RADIUS_M
from vil_sim.worlds.world import World

_LEG_TOLERANCE_M = 0.3


class IdealPlatform:
    """Implements `Platform`. The odometry frame is at the episode's start, and takes no time.

    Attributes:
        agent: Moves in the world frame.
        steps: The policy's decisions.
    """

    body = CollisionGeometry(AGENT_RADIUS_M, AGENT_HEIGHT_M)
    elapsed_s = 0.0

    def __init__(
        self,
        policy: Policy,
        world: World,
        episode: Episode,
        viewpoint: Viewpoint,
        protocol: EvaluationProtocol,
    ) -> None:
        self.agent = CameraAgent(policy, world, episode, viewpoint, protocol)
        self._world, self._origin, self._viewpoint = world, episode.start, viewpoint
        self._session: PolicySession | None = None
        self.steps: list[DecisionStep] = []

    @property
    def pose(self) -> Pose:
        return compute_odometry(self._origin, self.agent.pose)

    @property
    def travelled_m(self) -> float:
        return path_length_m([pose.xy for pose in self.agent.poses])

    def submit_job(self, job: Callable[[], T]) -> "Future[T]":
        return InlineExecutor().submit(job)

    def wait_for_job(self, job: "Future[T]") -> Behavior[T]:
        yield ZERO_VELOCITY
        return job.result()

    def capture_panorama(self, session: PolicySession | None) -> Behavior[Capture]:
        yield ZERO_VELOCITY
        self._session = session
        render = partial(render_frames, self._world, self.agent.pose, self.pose, self._viewpoint)
        return Capture(self.pose, render, np.zeros((0, 2)))

    def select_goal(self) -> Behavior[Decision]:
        assert self._session
        yield ZERO_VELOCITY
        observation, is_reachable = self.agent.get_observation(self.pose)
        decision = self._session.step(observation, self.pose, is_reachable)
        self.steps.append(DecisionStep.from_decision(decision, self.pose, self.agent.pose))
        return decision

    def reject_goal(self) -> Behavior[Decision]:
        assert self._session
        yield ZERO_VELOCITY
        return self._session.reject()

    def follow_decision(self, decision: Decision) -> Behavior[bool]:
        """As in the benchmarks, the agent is never told that the policy's target is blocked."""
        points = decision.route if decision.stop else [*decision.route, decision.target]
        yield from self._move_through(points, math.inf)
        return True

    def follow_path(self, points: list[Point]) -> Behavior[bool]:
        return self._move_through(points, _LEG_TOLERANCE_M)

    def turn_to_heading(self, heading_rad: float) -> Behavior[None]:
        self.agent.turn_to(wrap_angle(heading_rad + self._origin.yaw))
        yield ZERO_VELOCITY

    def _move_through(self, points: Iterable[Point], tolerance_m: float) -> Behavior[bool]:
        for point in points:
            self.agent.move_to(tuple(self._origin.to_odom(point)))
            yield ZERO_VELOCITY
            if math.dist(self.pose.xy, point) > tolerance_m:
                return False
        return True


def run_task(
    policy: Policy,
    models: TaskModels,
    world: World,
    episode: Episode,
    viewpoint: Viewpoint,
    protocol: EvaluationProtocol,
) -> Trajectory:
    """Execute the episode's instruction as the node does. `ending` is the outcome's reason."""
    if protocol.levelling == "off":
        policy = policy.without_reprojection()
    platform, events = IdealPlatform(policy, world, episode, viewpoint, protocol), list[TaskEvent]()
    plan = None
    try:
        job = platform.submit_job(partial(prepare_task, episode.instruction, policy, models))
        prepared = get_job_result(job)
        plan = prepared.plan
        executor = PlanExecutor(platform, prepared, ORIGIN, DEFAULT_THRESHOLDS, events.append)
        behavior = executor.run_plan(NavigationConfig())
        while True:
            next(behavior)
    except StopIteration as completion:
        outcome: Status = completion.value
    except NavigationFault as fault:
        outcome = fault.to_status(NavigationState.FAILED)
    agent, steps = platform.agent, platform.steps
    trajectory = Trajectory.from_poses(
        agent.poses, agent.collisions, len(steps), outcome.reason.value
    )
    return replace(trajectory, steps=steps, plan=plan, events=events, outcome=outcome)


def render_frames(
    world: World, pose: Pose, odometry: Pose, viewpoint: Viewpoint
) -> list[RgbdFrame]:
    """Render the fewest views that span the circle at `pose`, and stamp them with `odometry`."""
    view_count = math.ceil(math.tau / viewpoint.hfov_rad - 1e-6)
    size_px = round(IMAGE_SIZE_PX * math.tan(viewpoint.hfov_rad / 2))
    camera, depth_camera = viewpoint.make_camera(size_px), viewpoint.make_camera(size_px // 2)
    position, frames = (*pose.xy, pose.z + viewpoint.height_m), []
    for index in range(view_count):
        mount = CameraExtrinsics(
            viewpoint.height_m, math.tau * index / view_count, viewpoint.tilt_rad
        )
        rotation = compute_camera_rotation(pose.yaw + mount.yaw_rad, mount.tilt_rad)
        rgb = world.render_colour(camera, position, rotation)
        depth_m = world.render_depth(depth_camera, position, rotation)
        frames.append(RgbdFrame.from_images(rgb, depth_m, camera, mount, odometry))
    return frames
