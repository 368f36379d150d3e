"""Vision-language navigation metrics, as R2R-CE defines them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.distance import cdist

from vil_nav.geometry import Array, Pose, path_length_m
from vil_nav.language.task_plan import TaskPlan
from vil_nav.navigation.plan_executor import TaskEvent
from vil_nav.policy.decision import Decision
from vil_nav.status import Status
from vil_sim.datasets.episodes import Episode
from vil_sim.rendering.scene import Scene
from vil_sim.worlds.world import GeodesicDistanceProvider

SUCCESS_M = 3.0
CLOSE_SUCCESS_M = 1.0
_SUMMED_METRICS = ("collisions", "falls", "unreachable")


@dataclass(frozen=True, eq=False)
class DecisionStep:
    """A decision in the world frame, made at `position` [3] among `ghosts_xy` [N, 2]."""

    position: Array
    target_xy: Array
    stop_probability: float
    ghosts_xy: Array
    probabilities: Array

    @classmethod
    def from_decision(cls, decision: Decision, odometry: Pose, world_pose: Pose) -> "DecisionStep":
        """`odometry` and `world_pose` are one pose, in the policy's frame and the world's."""
        ghosts = [option for option in decision.options if option.position]
        points = np.array([decision.target, *(ghost.position for ghost in ghosts)])
        target_xy, ghosts_xy = np.split(world_pose.to_odom(odometry.to_base(points)), [1])
        probabilities = np.array([ghost.probability for ghost in ghosts])
        stop_probability = 1 - float(probabilities.sum())
        return cls(world_pose.xyz, target_xy[0], stop_probability, ghosts_xy, probabilities)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The agent's `path` [N, 3] and `yaws_rad` in the world frame. `ending` is the termination
    reason.
    """

    path: Array
    yaws_rad: Array
    collisions: int
    decisions: int
    ending: str
    robot_scores: dict[str, float] = field(default_factory=dict)
    steps: Sequence[DecisionStep] = ()
    # Of a whole task, not of the policy alone. Their positions are in the odometry frame.
    events: Sequence[TaskEvent] = ()
    outcome: Status | None = None
    plan: TaskPlan | None = None

    @classmethod
    def from_poses(
        cls, poses: Sequence[Pose], collisions: int, decisions: int, ending: str
    ) -> "Trajectory":
        """Build a trajectory from `poses`, dropping consecutive duplicate positions."""
        path, yaws_rad = np.array([p.xyz for p in poses]), np.array([p.yaw for p in poses])
        has_moved = np.append(True, np.diff(path, axis=0).any(axis=1))
        return cls(path[has_moved], yaws_rad[has_moved], collisions, decisions, ending)


def compute_dtw_cost_m(path: Array, reference: Array) -> float:
    """Return the exact dynamic time warping cost between `path` and `reference`."""
    row_costs = np.concatenate([[0.0], np.full(len(reference), np.inf)])
    for distances in cdist(path, reference):
        # Moving along the row adds costs, so a running minimum against their sum finds the best.
        cumulative = distances.cumsum()
        entry_costs = np.minimum(row_costs[1:], row_costs[:-1]) + distances
        row_costs = np.concatenate(
            [[np.inf], np.minimum.accumulate(entry_costs - cumulative) + cumulative]
        )
    return float(row_costs[-1])


def _measure_goal_distances_m(
    path: Array, goal: Array, world: GeodesicDistanceProvider
) -> list[float]:
    """The geodesic distance from each position of a travelled `path` [N, 3].

    An agent can enter a gap that a scene's path lattice lacks. If any of its positions is
    connected to the goal, then so are its first and its last.
    """
    distances_m = world.distances_m(path, goal)
    is_connected = np.isfinite(distances_m)
    if isinstance(world, Scene) and is_connected.any() and not is_connected[[0, -1]].all():
        fine_m = world.floor.compute_fine_distances_m(path[:, :2], (goal[0], goal[1]))
        distances_m = np.where(is_connected, distances_m, fine_m)
        # A robot that is smaller than the agent can leave the fine grid too, and retrace its path.
        travelled_m = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
        for index in np.flatnonzero(np.isinf(distances_m)):
            distances_m[index] = (distances_m + abs(travelled_m - travelled_m[index])).min()
    return list(distances_m.tolist())


def score_trajectory(
    episode: Episode, trajectory: Trajectory, world: GeodesicDistanceProvider
) -> dict[str, float]:
    """Compute the metrics of `trajectory`. With no path to the goal, it fails as `unreachable`."""
    assert episode.goal is not None
    path, reference = trajectory.path, episode.reference_path
    goal_distances_m = _measure_goal_distances_m(
        np.vstack([episode.start.xyz, path]), episode.goal, world
    )
    shortest_m, error_m = goal_distances_m[0], goal_distances_m[-1]
    is_reachable = math.isfinite(shortest_m) and math.isfinite(error_m)
    success = float(is_reachable and error_m <= SUCCESS_M)
    length_m = path_length_m(trajectory.path)
    ndtw = math.exp(-compute_dtw_cost_m(path, reference) / (SUCCESS_M * len(reference)))
    return {
        "sr": success,
        "sr_1m": float(is_reachable and error_m <= CLOSE_SUCCESS_M),
        "spl": success * (shortest_m / length_m if length_m > shortest_m else 1.0),
        "osr": float(min(goal_distances_m) <= SUCCESS_M),
        "ndtw": ndtw,
        "sdtw": success * ndtw,
        "ne": error_m if is_reachable else math.dist(path[-1], episode.goal),
        "path_length": length_m,
        "decisions": trajectory.decisions,
        "collisions": trajectory.collisions,
        "unreachable": int(not is_reachable),
    } | trajectory.robot_scores


def average_scores(scores: Sequence[dict[str, float]]) -> dict[str, float]:
    """Average `scores` over episodes. Collisions, falls and unreachable goals are summed."""
    means, counts = {}, {}
    for key in scores[0]:
        if key in _SUMMED_METRICS:
            counts[key] = int(sum(episode_scores[key] for episode_scores in scores))
        else:
            means[key] = round(
                float(np.mean([episode_scores[key] for episode_scores in scores])), 4
            )
    return {"episodes": len(scores)} | means | counts
