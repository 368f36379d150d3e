"""The topological map: visited nodes, and ghost nodes, which were observed but not visited.

It holds geometry and token indices, never features. Training and inference both apply its pooling
matrix to their own panorama tokens.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from vil_nav.config.policy_config import PolicyConfig
from vil_nav.geometry import Array, Point, Pose

_EXACT_MERGE_RADIUS_M = 0.01


@dataclass(eq=False)
class GhostNode:
    position: Array
    # The anchor: the nearest node that observed the ghost. Routes to the ghost pass through it.
    front: int
    observed_from: list[int] = field(default_factory=list)
    # For each node in `observed_from`, the index of the waypoint among its panorama tokens.
    tokens: list[int] = field(default_factory=list)


class TopoMap:
    """The planner's tokens are STOP, the nodes, then the ghosts, each in order of creation."""

    def __init__(self, config: PolicyConfig) -> None:
        self.config = config
        self.poses: list[Pose] = []
        self.ghosts: list[GhostNode] = []
        self.node_positions = np.zeros((0, 3))
        # The node from which each node was reached. The first node is its own parent.
        self.parents: list[int] = []
        # Between nodes: the length of the shortest route, and the number of its edges.
        self.route_m = np.zeros((0, 0))
        self.route_edges = np.zeros((0, 0), int)
        self._neighbours: list[set[int]] = []
        self._token_counts: list[int] = []
        self._next_parent = 0

    @property
    def ghost_positions(self) -> Array:
        return np.array([ghost.position for ghost in self.ghosts]).reshape(-1, 3)

    @property
    def fronts(self) -> list[int]:
        return [ghost.front for ghost in self.ghosts]

    @property
    def ghost_route_lengths_m(self) -> Array:
        """The length of the route from the newest node to each ghost."""
        distances_m = np.linalg.norm(
            self.ghost_positions - self.node_positions[self.fronts], axis=1
        )
        return np.asarray(self.route_m[-1, self.fronts] + distances_m)

    @property
    def edges(self) -> list[tuple[int, int]]:
        """Pairs of indices into the nodes followed by the ghosts."""
        node_edges = [(a, b) for a, others in enumerate(self._neighbours) for b in others if b < a]
        return node_edges + [
            (front, len(self.poses) + index) for index, front in enumerate(self.fronts)
        ]

    def list_neighbours(self, node: int) -> list[int]:
        return sorted(self._neighbours[node])

    def add_node(
        self, pose: Pose, waypoints_xy: Array, token_count: int, rise_m: Array | None = None
    ) -> None:
        """Add a node. Its panorama has `token_count` tokens, the waypoints' first.

        Waypoints with `rise_m` come from a navigation graph. They are exact, and not merged.
        """
        node = len(self.poses)
        self.poses.append(pose)
        self.parents.append(self._next_parent)
        self._token_counts.append(token_count)
        self.node_positions = np.vstack([self.node_positions, (pose.x, pose.y, pose.z)])
        radius_m = self.config.merge_radius_m if rise_m is None else _EXACT_MERGE_RADIUS_M
        rise_m = np.zeros(len(waypoints_xy)) if rise_m is None else rise_m
        waypoints = np.column_stack([waypoints_xy, pose.z + rise_m])
        distances_m = np.linalg.norm(waypoints[:, None] - self.node_positions, axis=-1)
        if not self.config.keeps_ghosts:  # Backtracking is an ordinary waypoint.
            self.ghosts.clear()
            distances_m[:, :-1] = np.inf
        neighbours = {self._next_parent}
        for index, (waypoint, to_nodes_m) in enumerate(zip(waypoints, distances_m, strict=True)):
            if to_nodes_m.min() <= radius_m:
                neighbours.add(int(to_nodes_m.argmin()))
            else:
                self._add_ghost_observation(waypoint, node, index, radius_m)
        self._connect_node(node, sorted(neighbours - {node}))
        self._next_parent = node

    def _add_ghost_observation(
        self, position: Array, node: int, token: int, radius_m: float
    ) -> None:
        distances_m = np.linalg.norm(self.ghost_positions - position, axis=1)
        if not self.ghosts or distances_m.min() > radius_m:
            self.ghosts.append(GhostNode(position, node, [node], [token]))
            return
        ghost = self.ghosts[distances_m.argmin()]
        ghost.observed_from.append(node)
        ghost.tokens.append(token)
        ghost.position = ghost.position + (position - ghost.position) / len(ghost.tokens)
        distances_m = np.linalg.norm(
            self.node_positions[ghost.observed_from] - ghost.position, axis=1
        )
        ghost.front = ghost.observed_from[distances_m.argmin()]

    def _connect_node(self, node: int, neighbours: list[int]) -> None:
        """Every new edge ends at the new node, so one relaxation through it updates all routes."""
        self._neighbours.append(set(neighbours))
        for neighbour in neighbours:
            self._neighbours[neighbour].add(node)
        route_m, edges = np.zeros((node + 1, node + 1)), np.zeros((node + 1, node + 1), int)
        if neighbours:
            via_m = self._compute_distances_m(node, neighbours)[:, None] + self.route_m[neighbours]
            best = via_m.argmin(axis=0), np.arange(node)
            new_m, new_edges = via_m[best], self.route_edges[neighbours][best] + 1
            through_m = new_m[:, None] + new_m
            is_shorter = through_m < self.route_m
            route_m[:-1, :-1] = np.where(is_shorter, through_m, self.route_m)
            edges[:-1, :-1] = np.where(is_shorter, new_edges[:, None] + new_edges, self.route_edges)
            route_m[-1, :-1] = route_m[:-1, -1] = new_m
            edges[-1, :-1] = edges[:-1, -1] = new_edges
        self.route_m, self.route_edges = route_m, edges

    def _compute_distances_m(self, node: int, others: list[int]) -> Array:
        return np.linalg.norm(self.node_positions[others] - self.node_positions[node], axis=1)

    def select_ghost(self, ghost: GhostNode) -> None:
        """Remove `ghost` from the candidates, even if the robot never reaches it."""
        self.ghosts.remove(ghost)
        self._next_parent = ghost.front

    def find_route(self, end: int) -> list[Point]:
        """Return the nodes on the shortest route from the newest node, exclusive, to `end`."""
        node, route = len(self.poses) - 1, []
        while node != end:
            # The edge count must decrease, which prevents a cycle between coincident nodes.
            remaining_edges = self.route_edges[end]
            closer_neighbours = [
                other
                for other in self._neighbours[node]
                if remaining_edges[other] < remaining_edges[node]
            ]
            node = closer_neighbours[
                (
                    self._compute_distances_m(node, closer_neighbours)
                    + self.route_m[end, closer_neighbours]
                ).argmin()
            ]
            route.append(self.poses[node].xy)
        return route

    def build_pooling_matrix(self, padded_counts: Sequence[int] | None = None) -> Array:
        """Return weights that average all nodes' concatenated panorama tokens into map tokens."""
        node_count, offsets = (
            len(self.poses),
            np.cumsum([0, *(padded_counts or self._token_counts)]),
        )
        weights = np.zeros((1 + node_count + len(self.ghosts), offsets[-1]), np.float32)
        for node, count in enumerate(self._token_counts):
            weights[1 + node, offsets[node] : offsets[node] + count] = 1 / count
        for row, ghost in enumerate(self.ghosts, 1 + node_count):
            for node, token in zip(ghost.observed_from, ghost.tokens, strict=True):
                weights[row, offsets[node] + token] = 1 / len(ghost.tokens)
        if not self.config.published:
            weights[0] = weights[node_count]
        return weights
