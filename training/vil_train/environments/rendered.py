"""Episodes that are rendered at every decision, from a dataset or in generated homes."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from random import Random

import numpy as np

from vil_nav.config.policy_config import PolicyConfig
from vil_nav.errors import ConfigError
from vil_nav.geometry import Array, Pose
from vil_nav.policy.topomap import GhostNode
from vil_sim.datasets.episodes import GOAL_ONLY_EVERY, Episode, EpisodeGenerator
from vil_sim.datasets.vln_ce import load_dataset, locate_scenes
from vil_sim.procedural.home import sample_home
from vil_sim.rendering.viewpoints import Viewpoint, get_standard_viewpoint, sample_viewpoint
from vil_sim.scenes import load_scene
from vil_sim.worlds.kinematic_agent import KinematicAgent, MotionModel
from vil_sim.worlds.world import OpenScene, World, open_simulator
from vil_train.backbones.registry import load_detector_labels
from vil_train.data.frozen_encoders import Features, FrozenEncoders
from vil_train.environments.base import UNREACHABLE_M, TrainingEpisode
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import Recipe, RolloutSettings
from vil_train.stages.stage import MicroBatch, list_training_home_ids

# Scenes are slow to load, so each batch slot keeps its scene and camera for this many steps.
STEPS_PER_SCENE = 50
_SUBGOAL_RADIUS_M = 3.0


class RenderedEpisodeSampler:
    """Each batch slot has its own simulator."""

    def __init__(self, network: PolicyNetwork, recipe: Recipe, settings: RolloutSettings) -> None:
        self._recipe, self._settings, self._config = recipe, settings, network.config
        self._encoders, self._resources = FrozenEncoders(network), ExitStack()
        self.labels: Sequence[str] = load_detector_labels() if network.object_reader else ()
        self._simulators: dict[int, OpenScene] = {}
        self._loaded_scenes: dict[int, tuple[str, World, EpisodeGenerator | None]] = {}
        self._episodes: dict[str, list[Episode]] = {}
        for episode in _load_dataset_episodes(recipe):
            self._episodes.setdefault(episode.scene_id, []).append(episode)
        self._scene_ids = list(self._episodes) or list_training_home_ids(recipe, 2, settings.homes)
        self._scene_weights = [len(episodes) for episodes in self._episodes.values()] or None

    def sample_episodes(self, batch: MicroBatch) -> list[TrainingEpisode]:
        return [
            self._sample_episode(batch, batch.first_slot + index) for index in range(batch.size)
        ]

    def _sample_episode(self, batch: MicroBatch, slot: int) -> TrainingEpisode:
        scene_rng = Random(f"{self._recipe.seed}/{batch.step // STEPS_PER_SCENE}/{slot}")
        (scene_id,) = scene_rng.choices(self._scene_ids, self._scene_weights)
        world, generator = self._load_scene(slot, scene_id)
        if generator:
            episode, _ = generator.sample_episode(
                "", batch.rng, batch.rng.randrange(GOAL_ONLY_EVERY) == 0
            )
        else:
            episode = batch.rng.choice(self._episodes[scene_id])
        standard = get_standard_viewpoint(self._config.contract)
        camera_rng = scene_rng if len(self._scene_ids) > 1 else batch.rng
        cameras = [
            sample_viewpoint(protocol, camera_rng, standard)
            for protocol in self._settings.viewpoint_protocols
        ]
        uses_subgoals = self._settings.expert == "subgoal"
        return _RenderedEpisode(
            episode, self._config.conventions, world, self._encoders, cameras, uses_subgoals
        )

    def _load_scene(self, slot: int, scene_id: str) -> tuple[World, EpisodeGenerator | None]:
        if slot not in self._simulators:
            simulator = open_simulator(self._recipe.sim, self._recipe.habitat_python)
            self._simulators[slot] = self._resources.enter_context(simulator)
        if slot not in self._loaded_scenes or self._loaded_scenes[slot][0] != scene_id:
            world, generator = self._simulators[slot](scene_id), None
            if not self._episodes:
                broad = self._settings.phrasing == "broad"
                generator = EpisodeGenerator(
                    sample_home(scene_id), load_scene(scene_id).floor, broad=broad
                )
            self._loaded_scenes[slot] = (scene_id, world, generator)
        return self._loaded_scenes[slot][1:]

    def close(self) -> None:
        self._resources.close()


def _load_dataset_episodes(recipe: Recipe) -> list[Episode]:
    if recipe.dataset is None:
        return []
    path = Path(recipe.dataset)
    episodes = load_dataset(path, languages=recipe.languages).episodes
    episodes = [episode for episode in episodes if not episode.is_target_absent]
    if not episodes or any(episode.goal is None for episode in episodes):
        raise ConfigError(f"{path} has episodes without a goal.", "Train on the train split.")
    return locate_scenes(episodes, Path(recipe.scenes or path.parent))


class _RenderedEpisode(TrainingEpisode):
    def __init__(
        self,
        episode: Episode,
        conventions: PolicyConfig,
        world: World,
        encoders: FrozenEncoders,
        cameras: Sequence[Viewpoint],
        uses_subgoals: bool,
    ) -> None:
        self._world, self._encoders, self._cameras = world, encoders, cameras
        self._uses_subgoals = uses_subgoals
        super().__init__(episode, conventions)

    def _move_to_start(self) -> None:
        self._subgoal_index = 0
        self._set_pose(self.episode.start)

    def _compute_distances_m(self, starts: Sequence[Array] | Array, end: Array) -> Array:
        return np.minimum(self._world.distances_m(np.reshape(starts, (-1, 3)), end), UNREACHABLE_M)

    def _set_pose(self, pose: Pose) -> None:
        path = self.episode.reference_path
        self.pose = pose
        self._expert_target = path[-1] if self.episode.goal is None else self.episode.goal
        self.error_m = float(self._compute_distances_m([pose.xyz], self._expert_target)[0])
        if self._uses_subgoals:
            is_near = (
                self._compute_distances_m(path[self._subgoal_index :], pose.xyz)
                <= _SUBGOAL_RADIUS_M
            )
            if is_near.any():  # Advance to the end of the first path segment in range.
                first = int(is_near.argmax())
                self._subgoal_index += (
                    first + int(np.logical_and.accumulate(is_near[first:]).sum()) - 1
                )
            self._expert_target = path[self._subgoal_index]

    def get_views(self, protocol_index: int) -> Features:
        return self._encoders(self._world, self.pose, self._cameras[protocol_index])

    def _compute_arrival_pose(self, ghost: GhostNode) -> Pose:
        agent = KinematicAgent(self._world, self.map.poses[ghost.front], MotionModel(), Random(0))
        agent.move_to(tuple(ghost.position[:2]))
        return agent.pose

    def _compute_ghost_costs_m(self) -> Array:
        return self._compute_distances_m(
            [self._compute_arrival_pose(ghost).xyz for ghost in self.map.ghosts],
            self._expert_target,
        )

    def _move_to_ghost(self, index: int, ghost: GhostNode) -> None:
        self._set_pose(self._compute_arrival_pose(ghost))
