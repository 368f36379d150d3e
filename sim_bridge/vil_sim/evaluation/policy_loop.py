"""The closed loop of the policy and an ideal agent, in a rendered world or a graph."""

from collections.abc import Callable
from dataclasses import asdict, replace
from random import Random
from typing import Protocol

import numpy as np

from vil_nav.errors import InstructionError
from vil_nav.geometry import Array, Point, Pose, wrap_angle
from vil_nav.perception.frames import ORIGIN
from vil_nav.perception.panorama import Panorama
from vil_nav.perception.reprojection import needs_reprojection, reproject_panorama
from vil_nav.policy.observation import Observation
from vil_nav.policy.policy import Policy
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.metrics import DecisionStep, Trajectory
from vil_sim.evaluation.protocol import EvaluationProtocol
from vil_sim.evaluation.waypoint_filter import WaypointFilter
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.worlds.kinematic_agent import KinematicAgent
from vil_sim.worlds.world import World

ReachabilityTest = Callable[[Array], Array]


class Agent(Protocol):
    """Executes the policy's decisions. `pose` and `poses` are in the world frame."""

    pose: Pose
    poses: list[Pose]
    collisions: int

    def get_observation(
        self, odometry: Pose
    ) -> tuple[Panorama | Observation, ReachabilityTest | None]:
        """Return the policy's input, and an optional test of waypoints in the odometry frame."""

    def move_to(self, target: Point) -> None:
        """Move toward `target`, in the world frame."""


class CameraAgent(KinematicAgent):
    """A kinematic agent that renders a panorama from `viewpoint` for each decision."""

    def __init__(
        self,
        policy: Policy,
        world: World,
        episode: Episode,
        viewpoint: Viewpoint,
        protocol: EvaluationProtocol,
    ) -> None:
        super().__init__(world, episode.start, protocol.motion_model, Random(episode.id))
        self._policy, self._viewpoint, self._protocol = policy, viewpoint, protocol
        self._waypoint_filter = WaypointFilter() if protocol.check_waypoints else None

    def get_observation(self, odometry: Pose) -> tuple[Panorama, ReachabilityTest | None]:
        rendered, policy_input = render_observation(
            self._policy, self._world, self.pose, self._viewpoint, self._protocol
        )
        if not self._waypoint_filter:
            return policy_input, None
        self._waypoint_filter.add_panorama(rendered, self._viewpoint, odometry)
        return policy_input, self._waypoint_filter.is_clear


def compute_odometry(origin: Pose, pose: Pose) -> Pose:
    """Express `pose` relative to `origin`. Both are in the world frame."""
    x, y = origin.to_base(pose.xy).tolist()
    return Pose(x, y, wrap_angle(pose.yaw - origin.yaw), pose.z - origin.z)


def run_policy(
    policy: Policy, agent: Agent, episode: Episode, protocol: EvaluationProtocol
) -> Trajectory:
    """Move `agent` until `policy` stops. It receives only observations, odometry and the text."""
    if protocol.levelling == "off":
        policy = policy.without_reprojection()
    # The published code receives world coordinates, and its weights depend on their axes.
    origin = ORIGIN if protocol.is_paper else episode.start
    try:
        tokens = policy.reader.encode_text(episode.instruction, cut=protocol.is_paper)
    except InstructionError:
        return Trajectory.from_poses(agent.poses, 0, 0, "bad_instruction")
    session, steps = policy.start(tokens, max_decisions=protocol.max_decisions), []
    while True:
        pose = agent.pose
        odometry = compute_odometry(origin, pose)
        observation, is_reachable = agent.get_observation(odometry)
        decision = session.step(observation, odometry, is_reachable)
        steps.append(DecisionStep.from_decision(decision, odometry, pose))
        for point in decision.route if decision.stop else [*decision.route, decision.target]:
            agent.move_to(tuple(origin.to_odom(point)))
        if decision.stop:
            trajectory = Trajectory.from_poses(
                agent.poses, agent.collisions, len(steps), decision.reason.value
            )
            return replace(trajectory, steps=steps)


def render_observation(
    policy: Policy, world: World, pose: Pose, viewpoint: Viewpoint, protocol: EvaluationProtocol
) -> tuple[Panorama, Panorama]:
    """Return the panorama as rendered from `viewpoint`, and as `protocol` passes it to `policy`."""
    spec = policy.contract
    if protocol.levelling == "full":
        spec = spec.model_copy(update={"tilt_range_rad": (0.0, 0.0)})
    may_reproject = protocol.levelling != "off" and not protocol.is_paper
    is_resampled = may_reproject and needs_reprojection(
        viewpoint.tilt_rad, viewpoint.hfov_rad, spec
    )
    render_spec = spec.model_copy(update={"rgb_view_stride": 1}) if is_resampled else spec
    policy_input = rendered = world.render_panorama(pose, viewpoint, render_spec)
    if may_reproject:
        policy_input = reproject_panorama(replace(rendered, **asdict(viewpoint)), spec)
    if protocol.levelling == "off":  # A bird's-eye-view map still needs the tilt.
        policy_input = replace(policy_input, tilt_rad=viewpoint.tilt_rad)
    if protocol.without_colour:
        policy_input = replace(policy_input, rgb=np.full_like(policy_input.rgb, 128))
    return rendered, policy_input
