"""A graph of viewpoints, and an agent that moves along its edges."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from vil_nav.geometry import Array, Point, Pose
from vil_nav.policy.detection_features import rotate_detections
from vil_nav.policy.observation import Detections, Observation
from vil_sim.graph.precomputed_features import PrecomputedFeatures, rotate_views

_GOAL_CACHE_SIZE = 512


class GraphWorld:
    """`adjacency` [N, N] marks the pairs of `positions` [N, 3] that an edge joins."""

    def __init__(
        self,
        positions: Array,
        adjacency: Array,
        names: Sequence[str] = (),
        precomputed: PrecomputedFeatures | None = None,
    ) -> None:
        self.positions, self.adjacency = positions, adjacency
        self.names, self.precomputed = names, precomputed or PrecomputedFeatures()
        self.neighbours = [np.flatnonzero(row) for row in adjacency]
        edges = np.nonzero(adjacency)
        # A sparse matrix takes a length of zero for no edge.
        lengths_m = np.linalg.norm(positions[edges[0]] - positions[edges[1]], axis=1).clip(1e-9)
        self._graph = sparse.csr_array(
            (lengths_m, np.array(edges, np.int32)), shape=adjacency.shape
        )
        self._get_shortest_path_tree = lru_cache(_GOAL_CACHE_SIZE)(self._compute_shortest_path_tree)

    def _compute_shortest_path_tree(self, goal: int) -> tuple[Array, Array]:
        distances_m, next_nodes = dijkstra(self._graph, indices=goal, return_predecessors=True)
        return distances_m, next_nodes

    def mirror_world(self) -> "GraphWorld":
        return GraphWorld(self.positions * (1, -1, 1), self.adjacency, self.names)

    def find_nearest_nodes(self, points: ArrayLike) -> Array:
        return np.asarray(cdist(np.reshape(points, (-1, 3)), self.positions).argmin(axis=1))

    def get_distances_to_m(self, goal: int) -> Array:
        return self._get_shortest_path_tree(goal)[0]

    def distances_m(self, starts: ArrayLike, goal: ArrayLike) -> Array:
        return self.get_distances_to_m(int(self.find_nearest_nodes(goal)[0]))[
            self.find_nearest_nodes(starts)
        ]

    def find_shortest_path(self, start: int, goal: int) -> list[int]:
        """Return the nodes from `start` to `goal`, or only `start` if there is no path."""
        path, next_nodes = [start], self._get_shortest_path_tree(goal)[1]
        while (node := next_nodes[path[-1]]) >= 0:
            path.append(int(node))
        return path


class GraphAgent:
    """`poses` holds the start and the pose after each move, facing the direction of travel."""

    collisions = 0

    def __init__(self, world: GraphWorld, start: Pose) -> None:
        self.world, self.node = world, int(world.find_nearest_nodes(start.xyz)[0])
        self.pose, self.poses = start, [start]

    def move_to_node(self, node: int, previous_position: Array | None = None) -> None:
        x, y, z = self.world.positions[node].tolist()
        from_x, from_y = self.pose.xy if previous_position is None else previous_position[:2]
        self.node, self.pose = node, Pose(x, y, math.atan2(y - from_y, x - from_x), z)
        self.poses.append(self.pose)

    def move_to(self, target: Point) -> None:
        """Move along at most one edge, to the neighbour nearest `target`."""
        candidates = np.append(self.node, self.world.neighbours[self.node])
        distances_m = np.linalg.norm(self.world.positions[candidates, :2] - target, axis=1)
        if nearest_index := int(distances_m.argmin()):
            self.move_to_node(int(candidates[nearest_index]))

    def list_waypoints(self) -> Array:
        """Return the neighbours' positions [N, 3] in the base frame, in metres."""
        neighbour_positions = self.world.positions[self.world.neighbours[self.node]]
        return np.column_stack(
            [self.pose.to_base(neighbour_positions[:, :2]), neighbour_positions[:, 2] - self.pose.z]
        )

    def get_features(self) -> Array | None:
        stored = self.world.precomputed.features
        return (
            None
            if stored is None
            else rotate_views(stored[self.world.names[self.node]], self.pose.yaw)
        )

    def get_detection_rows(self) -> Array | None:
        if (stored := self.world.precomputed.detections) is None:
            return None
        return rotate_detections(
            stored.get(self.world.names[self.node], np.zeros((0, 4))), self.pose.yaw
        )

    def get_observation(self, odometry: Pose) -> tuple[Observation, None]:
        rows, labels = self.get_detection_rows(), self.world.precomputed.labels
        detections = None if rows is None else Detections.from_rows(rows, labels)
        observation = Observation(
            features=self.get_features(), detections=detections, waypoints=self.list_waypoints()
        )
        return observation, None
