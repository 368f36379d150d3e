"""The environments of an evaluation: each pairs a loaded world with what moves in it."""

import math
from dataclasses import dataclass, field, replace
from random import Random
from typing import Protocol

from vil_nav.navigation.task_preparation import TaskModels
from vil_nav.policy.policy import Policy
from vil_nav.robots.registry import load_profile
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.ideal_platform import run_task
from vil_sim.evaluation.metrics import Trajectory
from vil_sim.evaluation.policy_loop import CameraAgent, run_policy
from vil_sim.evaluation.protocol import EvaluationProtocol
from vil_sim.graph.baselines import run_baseline
from vil_sim.graph.world import GraphAgent, GraphWorld
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.worlds.lockstep_simulation import run_robot_episode
from vil_sim.worlds.navigability_map import FloorMap
from vil_sim.worlds.world import GeodesicDistanceProvider, World


class Environment(Protocol):
    """What `EpisodeRunner` needs in order to run and score an episode."""

    @property
    def world(self) -> GeodesicDistanceProvider:
        """The ground truth for scoring."""

    def resolve_viewpoint(self, requested: Viewpoint) -> Viewpoint:
        """Return the camera that is used for `requested`, which the results record."""

    def run_episode(
        self, episode: Episode, viewpoint: Viewpoint, rng: Random | None = None
    ) -> Trajectory:
        """Run `episode` to its end. Only a stochastic baseline samples from `rng`."""

    def get_floor_map(self, z_m: float) -> FloorMap | None:
        """Return the storey at height `z_m` for the report, or None if the world has no floor."""


@dataclass(frozen=True)
class _RenderedWorldEnvironment:
    world: World

    def resolve_viewpoint(self, requested: Viewpoint) -> Viewpoint:
        return requested

    def get_floor_map(self, z_m: float) -> FloorMap:
        return self.world.get_floor_map(z_m)


@dataclass(frozen=True)
class _GraphWorldEnvironment:
    world: GraphWorld

    def resolve_viewpoint(self, requested: Viewpoint) -> Viewpoint:
        return requested

    def get_floor_map(self, z_m: float) -> None:
        return None


@dataclass(frozen=True)
class CameraEnvironment(_RenderedWorldEnvironment):
    """A kinematic agent with a panoramic camera. Without `models`, `policy` alone moves it."""

    policy: Policy
    protocol: EvaluationProtocol = field(default_factory=EvaluationProtocol)
    models: TaskModels | None = None

    def run_episode(
        self, episode: Episode, viewpoint: Viewpoint, rng: Random | None = None
    ) -> Trajectory:
        policy, world, protocol = self.policy, self.world, self.protocol
        if not self.models:
            agent = CameraAgent(policy, world, episode, viewpoint, protocol)
            return run_policy(policy, agent, episode, protocol)
        return run_task(policy, self.models, world, episode, viewpoint, protocol)


@dataclass(frozen=True)
class RobotEnvironment(_RenderedWorldEnvironment):
    """The navigation state machine drives a simulated robot. `robot` names its profile.

    Without `models`, every instruction is a route for `policy` alone.
    """

    policy: Policy
    robot: str
    models: TaskModels | None = None

    def resolve_viewpoint(self, requested: Viewpoint) -> Viewpoint:
        hfov_deg = load_profile(self.robot).simulation.hfov_deg
        return replace(requested, hfov_rad=math.radians(hfov_deg))

    def run_episode(
        self, episode: Episode, viewpoint: Viewpoint, rng: Random | None = None
    ) -> Trajectory:
        return run_robot_episode(
            self.policy, self.world, episode, self.robot, viewpoint, self.models
        )


@dataclass(frozen=True)
class GraphEnvironment(_GraphWorldEnvironment):
    """`policy` alone moves an agent along the edges of a graph."""

    policy: Policy
    protocol: EvaluationProtocol = field(default_factory=EvaluationProtocol)

    def run_episode(
        self, episode: Episode, viewpoint: Viewpoint, rng: Random | None = None
    ) -> Trajectory:
        agent = GraphAgent(self.world, episode.start)
        return run_policy(self.policy, agent, episode, self.protocol)


@dataclass(frozen=True)
class BaselineEnvironment(_GraphWorldEnvironment):
    """`baseline`, one of BASELINES, moves an agent along the edges of a graph without a model."""

    baseline: str

    def run_episode(
        self, episode: Episode, viewpoint: Viewpoint, rng: Random | None = None
    ) -> Trajectory:
        return run_baseline(self.baseline, self.world, episode, rng or Random(episode.id))
