"""Encoded panoramas at fixed poses in each home, so that an episode needs no rendering."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from zlib import crc32

import numpy as np
from scipy.sparse.csgraph import dijkstra

from vil_nav.geometry import Array, Point, Pose
from vil_nav.perception.panorama import VIEW_COUNT, VIEW_STEP_RAD
from vil_nav.policy.detection_features import rotate_detections
from vil_sim.datasets.episodes import EpisodeGenerator
from vil_sim.instructions.goals import find_goals
from vil_sim.procedural.home import Home, sample_home
from vil_sim.rendering.viewpoints import Viewpoint, get_standard_viewpoint, sample_viewpoint
from vil_sim.scenes import load_scene
from vil_sim.worlds.navigability_map import FloorMap
from vil_sim.worlds.world import open_simulator
from vil_train.data.disk_cache import Arrays, hash_weights, load_or_compute_per_home
from vil_train.data.frozen_encoders import Features, FrozenEncoders
from vil_train.data.synthetic_features import FeatureSynthesizer
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import Recipe

_MIN_POSE_CLEARANCE_M = 0.28
# Below the robot's radius, since it slides along obstacles that it touches.
_PASSABLE_CLEARANCE_M = 0.1
_RAY_FRACTIONS = np.linspace(0, 1, 24)[:, None]


def select_cached_nodes(home: Home, floor: FloorMap, spacing_m: float) -> Array:
    """Select lattice nodes `spacing_m` apart: doorways, then goals, then the highest clearance."""
    rng, positions = Random(f"{home.id}/places"), floor.node_positions
    clearance_m = floor.clearance_m(positions)
    priority = np.minimum(clearance_m, 0.7) + [0.1 * rng.random() for _ in positions]
    priority[clearance_m < _MIN_POSE_CLEARANCE_M] = -1
    priority[floor.find_nearest_node([goal.position for goal in find_goals(home, floor)])[0]] += 1
    priority[floor.find_nearest_node([door.centre for door in home.plan.doors])[0]] = 3
    rooms, selected = home.plan.find_room_indices(positions), []
    while priority[node := int(priority.argmax())] > 0:
        selected.append(node)
        is_near = np.linalg.norm(positions - positions[node], axis=1) < spacing_m
        priority[is_near & (rooms == rooms[node])] = -1
    return np.array(selected)


def _encode_cached_poses(
    home_id: str,
    encode: Callable[[Pose, Viewpoint], Features],
    protocol: str,
    standard: Viewpoint,
    spacing_m: float,
) -> Arrays:
    """Each pose gets its own viewpoint, sampled from `protocol`."""
    floor = load_scene(home_id).floor
    yaw_rng = Random(home_id)
    camera_rng = Random(f"{home_id}/cameras")
    nodes = select_cached_nodes(sample_home(home_id), floor, spacing_m)
    poses = [Pose(x, y, yaw_rng.uniform(-math.pi, math.pi)) for x, y in floor.node_positions[nodes]]
    views = [encode(pose, sample_viewpoint(protocol, camera_rng, standard)) for pose in poses]
    return {
        "free": floor.free,
        "origin_xy": np.array(floor.origin_xy),
        "nodes": nodes,
        "yaws_rad": np.array([pose.yaw for pose in poses]),
    } | {key: np.array([features[key] for features in views], np.float16) for key in views[0]}


def encode_homes(
    network: PolicyNetwork, recipe: Recipe, home_ids: Sequence[str], protocol: str, spacing_m: float
) -> list[Arrays]:
    """The frozen encoders' output at every cached pose of each home."""
    encoders, config = FrozenEncoders(network), network.config
    standard = get_standard_viewpoint(config.contract)

    def encode_home(home_id: str) -> Arrays:
        encode_pose = partial(encoders, open_scene(home_id))
        return _encode_cached_poses(home_id, encode_pose, protocol, standard, spacing_m)

    cache_key = [hash_weights(network.rgb_encoder, network.depth_encoder), protocol, spacing_m]
    cache_key += [recipe.sim, config.contract.model_dump()]
    cache_key += ["bevbert" if config.conventions.local_map else "etpnav"]
    cache_key += ["detected"] if network.object_reader else []
    with open_simulator(recipe.sim, recipe.habitat_python) as open_scene:
        return load_or_compute_per_home("places", cache_key, home_ids, encode_home)


def synthesize_homes(
    network: PolicyNetwork,
    home_ids: Sequence[str],
    donor_ids: Sequence[str],
    protocol: str,
    spacing_m: float,
) -> list[Arrays]:
    """Like `encode_homes`, with synthetic colour features, which cost much less."""
    synthesizer = FeatureSynthesizer(network, donor_ids, protocol)
    contract = network.config.contract

    def synthesize_home(home_id: str) -> Arrays:
        rng = np.random.default_rng(crc32(home_id.encode()))
        encode_pose = partial(synthesizer, sample_home(home_id), load_scene(home_id), rng=rng)
        return _encode_cached_poses(
            home_id, encode_pose, protocol, get_standard_viewpoint(contract), spacing_m
        )

    cache_key = [hash_weights(network.rgb_encoder, network.depth_encoder), protocol, spacing_m]
    cache_key += [donor_ids, contract.model_dump()]
    return load_or_compute_per_home("sketches", cache_key, home_ids, synthesize_home)


class CachedHome:
    """`features` has one entry for each viewpoint protocol, all at the same poses."""

    def __init__(
        self, home_id: str, *features: Arrays, cached_goals: int = 64, broad: bool = False
    ) -> None:
        self.home, self._features = sample_home(home_id), features
        first = features[0]
        self.floor = FloorMap(first["free"], tuple(first["origin_xy"]), cached_goals)
        self.nodes, self._yaws_rad = first["nodes"], first["yaws_rad"]
        self.positions = self.floor.node_positions[self.nodes]
        self.rooms = self.home.plan.find_room_indices(self.positions)
        self.episode_generator = EpisodeGenerator(self.home, self.floor, self.positions, broad)
        _, _, nearest = dijkstra(
            self.floor.graph, False, self.nodes, return_predecessors=True, min_only=True
        )
        pose_index_of_node = np.zeros(len(nearest), np.int16)
        pose_index_of_node[self.nodes] = np.arange(len(self.nodes))
        self._nearest_pose_index = pose_index_of_node[nearest.clip(0)]

    def find_nearest_pose_index(self, points: Array | Point) -> Array:
        """The index of the geodesically nearest cached pose, for each of `points`."""
        return self._nearest_pose_index[self.floor.find_nearest_node(points)[0]]

    def find_arrival_indices(self, starts: Array, targets: Array) -> Array:
        """The cached pose nearest to where straight motion from each start to its target ends."""
        rays = starts[:, None] + (targets - starts)[:, None] * _RAY_FRACTIONS
        is_clear = np.logical_and.accumulate(
            self.floor.clearance_m(rays) >= _PASSABLE_CLEARANCE_M, 1
        )
        return self.find_nearest_pose_index(
            rays[np.arange(len(rays)), (is_clear.sum(axis=1) - 1).clip(0)]
        )

    def get_pose(self, pose_index: int, yaw_rad: float) -> Pose:
        """The cached pose, rotated to the view direction that is nearest to `yaw_rad`."""
        x, y = self.positions[pose_index].tolist()
        return Pose(
            x,
            y,
            self._yaws_rad[pose_index]
            + self._get_first_view_index(pose_index, yaw_rad) * VIEW_STEP_RAD,
        )

    def _get_first_view_index(self, pose_index: int, yaw_rad: float) -> int:
        return round((yaw_rad - self._yaws_rad[pose_index]) / VIEW_STEP_RAD)

    def get_views(self, pose_index: int, yaw_rad: float, protocol_index: int) -> Features:
        """The output of `FrozenEncoders` at `pose_index`, with view 0 along `yaw_rad`."""
        first = self._get_first_view_index(pose_index, yaw_rad)
        stored = self._features[protocol_index]
        order = (np.arange(VIEW_COUNT) + first) % VIEW_COUNT
        views = {key: stored[key][pose_index, order] for key in ("rgb", "depth")}
        if "points" in stored:
            views["points"] = Pose(0.0, 0.0, first * VIEW_STEP_RAD).to_base(
                stored["points"][pose_index]
            )
            views["patches"] = stored["patches"][pose_index]
        if "detected" in stored:
            views["detected"] = rotate_detections(
                stored["detected"][pose_index], first * VIEW_STEP_RAD
            )
        return views
