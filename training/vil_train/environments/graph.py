"""Episodes in viewpoint graphs: a dataset's buildings, or generated ones."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

from vil_nav.config.policy_config import PolicyConfig
from vil_nav.errors import ConfigError, InstructionError
from vil_nav.geometry import Array, Pose
from vil_nav.policy.topomap import GhostNode
from vil_nav.policy.waypoints import Waypoints
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.metrics import SUCCESS_M
from vil_sim.graph.generator import STAIRS, Building, join_storeys, sample_route, sample_viewpoints
from vil_sim.graph.r2r_dataset import load_graph_data
from vil_sim.graph.world import GraphAgent, GraphWorld
from vil_sim.instructions.graph_route_generator import GraphInstructionGenerator
from vil_sim.instructions.templates import TemplateSet
from vil_sim.procedural.home import sample_home
from vil_sim.scenes import load_scene
from vil_sim.worlds.navigability_map import FloorMap
from vil_train.data.disk_cache import Arrays, load_or_compute_per_home
from vil_train.data.frozen_encoders import Features
from vil_train.environments.base import (
    NO_LABEL,
    UNREACHABLE_M,
    TrainingEpisode,
    encode_distance_target,
)
from vil_train.recipe import Recipe, RolloutSettings
from vil_train.stages.stage import MicroBatch, list_training_home_ids

# The distribution of a sampled route's number of moves.
_MOVE_COUNTS, _MOVE_WEIGHTS = range(2, 9), (1, 2, 10, 10, 10, 2, 1)
_BUILDINGS_PER_HOME = 3
_STAIRS_PROBABILITY = 0.2
# A small dataset has fewer length buckets, so that a batch remains representative.
_MAX_LENGTH_BUCKETS, _MIN_BUCKET_SIZE = 6, 1000
# Before these words, as in "right next to the bed", "right" is not a direction.
_NON_DIRECTIONAL_FOLLOWERS = "next|before|after|in|by|at|there|outside|inside|behind|beside|around"
_DIRECTION_PATTERN = re.compile(
    rf"\b(left|right(?! ({_NON_DIRECTIONAL_FOLLOWERS})\b))\b", re.IGNORECASE
)


class GraphEpisode(TrainingEpisode):
    """The expert is the shortest-path oracle, which stops only at the goal."""

    def __init__(self, episode: Episode, conventions: PolicyConfig, world: GraphWorld) -> None:
        self._world, goal = world, int(world.find_nearest_nodes(episode.reference_path[-1])[0])
        self._to_goal_m = np.minimum(world.get_distances_to_m(goal), UNREACHABLE_M)
        super().__init__(episode, conventions)

    def _move_to_start(self) -> None:
        self._agent = GraphAgent(self._world, self.episode.start)
        self._visited: list[int] = []
        self._update_pose()

    def _update_pose(self) -> None:
        self.pose, self.error_m = self._agent.pose, float(self._to_goal_m[self._agent.node])

    def get_views(self, protocol_index: int) -> Features:
        views = {"rgb": self._agent.get_features(), "detected": self._agent.get_detection_rows()}
        return {key: values for key, values in views.items() if values is not None}

    def get_graph_waypoints(self) -> Waypoints:
        return Waypoints.from_offsets(self._agent.list_waypoints())

    def add_node(self, waypoints: Waypoints, token_count: int) -> None:
        super().add_node(waypoints, token_count)
        self._visited.append(self._agent.node)
        self._arrival_indices = self._world.find_nearest_nodes(self.map.ghost_positions)

    def _compute_ghost_costs_m(self) -> Array:
        return np.asarray(self._to_goal_m[self._arrival_indices] + self.map.ghost_route_lengths_m)

    def get_expert_action(self, settings: RolloutSettings) -> Array:
        probabilities = np.zeros(1 + len(self._visited) + len(self._arrival_indices), np.float32)
        # Under the other stop rule, stopping returns the agent to a visited goal.
        stop_nodes = self._visited[-1:] if self._conventions.stop_rule == "here" else self._visited
        should_stop = not self.map.ghosts or self._to_goal_m[stop_nodes].min() == 0
        probabilities[
            0 if should_stop else 1 + len(self._visited) + self._compute_ghost_costs_m().argmin()
        ] = 1
        return probabilities

    def get_auxiliary_targets(self) -> Array:
        to_goal_m = self._to_goal_m[[self._agent.node, *self._visited, *self._arrival_indices]]
        targets = np.full((len(to_goal_m), 5), NO_LABEL, np.float32)
        targets[:, 0], targets[:, 1] = encode_distance_target(to_goal_m), to_goal_m <= SUCCESS_M
        return targets

    def _move_to_ghost(self, index: int, ghost: GhostNode) -> None:
        self._agent.move_to_node(
            int(self._arrival_indices[index]), self.map.node_positions[ghost.front]
        )
        self._update_pose()


def _create_route_episode(world: GraphWorld, path: list[int], rng: Random) -> Episode:
    """An episode along `path`, with an empty instruction."""
    points = world.positions[path]
    x, y, z = points[0].tolist()
    return Episode("", "", "", Pose(x, y, rng.uniform(-math.pi, math.pi), z), points[-1], points)


def _sample_random_route(world: GraphWorld, rng: Random) -> list[int]:
    return sample_route(world, rng.choices(_MOVE_COUNTS, _MOVE_WEIGHTS)[0], rng)


def mirror_episode(episode: Episode) -> Episode:
    start, path = episode.start, episode.reference_path * (1, -1, 1)
    text = _DIRECTION_PATTERN.sub(
        lambda match: "right" if match[0].lower() == "left" else "left", episode.instruction
    )
    start = Pose(start.x, -start.y, -start.yaw, start.z)
    return replace(episode, instruction=text, start=start, goal=path[-1], reference_path=path)


class DatasetGraphSampler:
    """Excludes the buildings that `vil-nav eval --split tune` uses."""

    def __init__(
        self, conventions: PolicyConfig, recipe: Recipe, settings: RolloutSettings
    ) -> None:
        self._conventions, self._mirror_probability = conventions, settings.mirror_share
        files = (recipe.dataset, recipe.scenes, recipe.image_features, recipe.objects)
        path, scenes, features, objects = (Path(file) if file else None for file in files)
        assert path is not None
        data = load_graph_data(path, scenes, features, objects, held_out=False)
        if data.episodes[0].goal is None:
            raise ConfigError(f"{path} has episodes without a goal.", "Train on the train split.")
        for episode in data.episodes:
            if not any(map(str.isalpha, episode.instruction)):
                raise InstructionError(
                    f"{path}: instruction {episode.id} has no words.", "Remove it."
                )
        self._episodes = sorted(data.episodes, key=lambda episode: len(episode.instruction))
        self._worlds = data.worlds
        self._mirrored_worlds = {scan: world.mirror_world() for scan, world in data.worlds.items()}
        self.labels: Sequence[str] = next(iter(data.worlds.values())).precomputed.labels

    def sample_episodes(self, batch: MicroBatch) -> list[TrainingEpisode]:
        episodes: list[TrainingEpisode] = []
        # Batching instructions of similar length halves the cost of padding.
        episode_count = len(self._episodes)
        bucket_count = min(_MAX_LENGTH_BUCKETS, max(1, episode_count // _MIN_BUCKET_SIZE))
        bucket = batch.rng.randrange(bucket_count)
        for _ in range(batch.size):
            episode = self._episodes[
                int((bucket + batch.rng.random()) / bucket_count * episode_count)
            ]
            world = self._worlds[episode.scene_id]
            if batch.rng.random() < self._mirror_probability:
                episode, world = mirror_episode(episode), self._mirrored_worlds[episode.scene_id]
            if batch.is_text_generated:
                episode = _create_route_episode(
                    world, _sample_random_route(world, batch.rng), batch.rng
                )
            episodes.append(GraphEpisode(episode, self._conventions, world))
        return episodes

    def close(self) -> None:
        self._episodes.clear()


def _compute_floor_arrays(home_id: str) -> Arrays:
    floor = load_scene(home_id).floor
    return {"free": floor.free, "origin_xy": np.array(floor.origin_xy)}


class GeneratedGraphSampler:
    labels: Sequence[str] = ()

    def __init__(self, conventions: PolicyConfig, recipe: Recipe, home_count: int) -> None:
        home_ids = list_training_home_ids(
            recipe.model_copy(update={"furniture": "builtin"}), 5, home_count
        )
        self._conventions, rng, storeys = conventions, Random(home_ids[0]), []
        for home_id, stored in zip(
            home_ids,
            load_or_compute_per_home("floors", (), home_ids, _compute_floor_arrays),
            strict=True,
        ):
            home, floor = sample_home(home_id), FloorMap(stored["free"], tuple(stored["origin_xy"]))
            storeys += [sample_viewpoints(home, floor, rng) for _ in range(_BUILDINGS_PER_HOME)]
        self._buildings = [join_storeys(lower, rng.choice(storeys), rng) for lower in storeys]

    def sample_episodes(self, batch: MicroBatch) -> list[TrainingEpisode]:
        return [
            self._sample_episode(batch.rng.choice(self._buildings), batch.rng)
            for _ in range(batch.size)
        ]

    def _sample_episode(self, building: Building, rng: Random) -> TrainingEpisode:
        on_stairs = rng.random() < _STAIRS_PROBABILITY
        for _ in range(20):
            path = _sample_random_route(building.world, rng)
            if (STAIRS in building.rooms[path]) == on_stairs:
                break
        episode = _create_route_episode(building.world, path, rng)
        templates = TemplateSet(rng, False, broad=True)
        text = GraphInstructionGenerator(
            building, path, episode.start.yaw, templates
        ).generate_text()
        return GraphEpisode(replace(episode, instruction=text), self._conventions, building.world)

    def close(self) -> None:
        self._buildings.clear()
