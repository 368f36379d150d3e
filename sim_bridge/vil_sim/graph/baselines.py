"""Agents that ignore the instruction, and give upper and lower bounds for the metrics."""

import math
from dataclasses import replace
from random import Random

import numpy as np

from vil_nav.errors import ConfigError
from vil_nav.policy.decision import DecisionReason
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.metrics import DecisionStep, Trajectory
from vil_sim.graph.world import GraphAgent, GraphWorld

BASELINES = ("shortest-path", "random")
_RANDOM_MOVE_COUNT = 5


def run_baseline(name: str, world: GraphWorld, episode: Episode, rng: Random) -> Trajectory:
    agent = GraphAgent(world, episode.start)
    if name == "random":
        _run_random_walk(agent, rng)
    elif episode.goal is None:
        raise ConfigError("These episodes have no goals to find a path to.", "Use another split.")
    else:
        for node in world.find_shortest_path(
            agent.node, int(world.find_nearest_nodes(episode.goal)[0])
        )[1:]:
            agent.move_to_node(node)
    pose_pairs = zip(agent.poses, [*agent.poses[1:], agent.pose], strict=True)
    steps = [
        DecisionStep(
            pose.xyz, next_pose.xyz[:2], float(pose is next_pose), np.zeros((0, 2)), np.zeros(0)
        )
        for pose, next_pose in pose_pairs
    ]
    return replace(
        Trajectory.from_poses(agent.poses, 0, len(steps), DecisionReason.STOP_CHOSEN.value),
        steps=steps,
    )


def _run_random_walk(agent: GraphAgent, rng: Random) -> None:
    """From a random heading, repeatedly move to the neighbour with the smallest bearing."""
    agent.pose = replace(agent.pose, yaw=rng.uniform(-math.pi, math.pi))
    for _ in range(_RANDOM_MOVE_COUNT if len(agent.list_waypoints()) else 0):
        x_m, y_m, _ = agent.list_waypoints().T
        neighbour_index = np.abs(np.arctan2(y_m, x_m)).argmin()
        agent.move_to_node(int(agent.world.neighbours[agent.node][neighbour_index]))
