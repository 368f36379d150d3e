"""Generated homes as two-storey graphs of viewpoints, for training without vision."""

import math
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from vil_nav.geometry import Array, Pose
from vil_sim.graph.world import GraphWorld
from vil_sim.procedural.home import Home
from vil_sim.procedural.semantic_classes import RoomType
from vil_sim.worlds.navigability_map import FloorMap

STAIRS = -1
_STANDING_CLEARANCE_M, _EDGE_CLEARANCE_M = 0.25, 0.05
_STOREY_HEIGHT_M = 2.8
_RAY_FRACTIONS = np.linspace(0, 1, 40)[:, None]


@dataclass(frozen=True, eq=False)
class Storey:
    """`rooms` gives each viewpoint's index into `room_types`."""

    xy: Array
    adjacency: Array
    rooms: Array
    room_types: list[RoomType]


@dataclass(frozen=True, eq=False)
class Building:
    """`rooms` gives each viewpoint's index into `room_types`, or STAIRS on the stairs."""

    world: GraphWorld
    rooms: Array
    room_types: list[RoomType]


def sample_viewpoints(home: Home, floor: FloorMap, rng: Random) -> Storey:
    """Sample scanner positions in `home`, with an edge where the straight line is free."""
    candidates = floor.node_positions[
        floor.clearance_m(floor.node_positions) >= _STANDING_CLEARANCE_M
    ]
    numpy_rng = np.random.default_rng(rng.getrandbits(32))
    priority = np.minimum(floor.clearance_m(candidates), 0.6) + 0.4 * numpy_rng.random(
        len(candidates)
    )
    for door in home.plan.doors:  # In the doorway, or on both sides of it.
        for offset_m in rng.choice(((0.0,), (-0.7, 0.7))):
            point = door.centre + offset_m * np.eye(2)[door.axis] + numpy_rng.normal(0, 0.1, 2)
            priority[np.linalg.norm(candidates - point, axis=1).argmin()] = 3
    rooms, spacing_m, selected = home.plan.find_room_indices(candidates), rng.uniform(1.0, 1.6), []
    while priority[candidate_index := int(priority.argmax())] > 0:
        selected.append(candidate_index)
        is_near = np.linalg.norm(
            candidates - candidates[candidate_index], axis=1
        ) < spacing_m * rng.uniform(0.8, 1.2)
        priority[is_near & (rooms == rooms[candidate_index]) & (priority < 3)] = priority[
            candidate_index
        ] = -1
    xy = candidates[selected]
    max_edge_m = spacing_m * numpy_rng.uniform(1.7, 2.9, (len(xy), len(xy)))
    first, second = np.nonzero(np.triu(cdist(xy, xy) < max_edge_m, 1))
    rays = xy[first, None] + (xy[second] - xy[first])[:, None] * _RAY_FRACTIONS
    adjacency = np.zeros(max_edge_m.shape, bool)
    adjacency[first, second] = floor.clearance_m(rays).min(axis=1) >= _EDGE_CLEARANCE_M
    adjacency |= adjacency.T
    components = connected_components(adjacency)[1]
    keep_mask = components == np.bincount(components).argmax()
    room_types = [room.kind for room in home.plan.rooms]
    # Many real buildings are roomier than these homes.
    scaled_xy = xy[keep_mask] * rng.uniform(1.0, 1.35)
    return Storey(
        scaled_xy, adjacency[np.ix_(keep_mask, keep_mask)], rooms[selected][keep_mask], room_types
    )


def _sample_stair_entry(storey: Storey, rng: Random) -> tuple[int, Pose]:
    """Sample a node, usually in a hallway, and a pose facing the widest gap between its edges."""
    weights = [6 if storey.room_types[room] is RoomType.HALLWAY else 1 for room in storey.rooms]
    (node,) = rng.choices(range(len(weights)), weights)
    x, y = (storey.xy[storey.adjacency[node]] - storey.xy[node]).T
    bearings_rad = np.sort(np.arctan2(y, x)) if len(x) else np.zeros(1)
    gaps_rad = np.diff(bearings_rad, append=bearings_rad[0] + math.tau)
    yaw_rad = (bearings_rad + gaps_rad * rng.uniform(0.35, 0.65))[gaps_rad.argmax()]
    return node, Pose(storey.xy[node, 0], storey.xy[node, 1], yaw_rad)


def join_storeys(lower: Storey, upper: Storey, rng: Random) -> Building:
    lower_node, pose = _sample_stair_entry(lower, rng)
    upper_node, upper_pose = _sample_stair_entry(upper, rng)
    move_count, bend_rad = rng.randint(3, 5), rng.choice((0, 0, 1, -1, 2, -2)) * math.pi / 2
    stair_positions = []
    for move_index in range(1, move_count + 1):
        x, y = pose.to_odom((rng.uniform(0.9, 1.6), rng.gauss(0, 0.1)))
        at_landing = move_index in (move_count // 2, move_count // 2 + 1)
        pose = Pose(x, y, pose.yaw + at_landing * bend_rad / 2)
        stair_positions.append((x, y, _STOREY_HEIGHT_M * move_index / move_count))
    upper_xy = replace(pose, yaw=pose.yaw + math.pi).to_odom(upper_pose.to_base(upper.xy))
    storeys = [
        np.pad(xy, ((0, 0), (0, 1)), constant_values=z_m)
        for xy, z_m in ((lower.xy, 0), (upper_xy, _STOREY_HEIGHT_M))
    ]
    positions = np.vstack([*storeys, stair_positions[:-1]])
    positions[:, 2] += [rng.gauss(0, 0.015) for _ in positions]
    adjacency = block_diag(
        lower.adjacency, upper.adjacency, np.zeros((move_count - 1, move_count - 1))
    ).astype(bool)
    stair_nodes = [
        lower_node,
        *range(len(adjacency) - move_count + 1, len(adjacency)),
        len(lower.xy) + upper_node,
    ]
    adjacency[stair_nodes[:-1], stair_nodes[1:]] = adjacency[stair_nodes[1:], stair_nodes[:-1]] = (
        True
    )
    rooms = [lower.rooms, upper.rooms + len(lower.room_types), np.full(move_count - 1, STAIRS)]
    room_types = lower.room_types + upper.room_types
    return Building(GraphWorld(positions, adjacency), np.concatenate(rooms), room_types)


def sample_route(world: GraphWorld, move_count: int, rng: Random) -> list[int]:
    """Sample a shortest path of `move_count` edges, or return the longest of 20 attempts."""
    longest: list[int] = []
    for _ in range(20):
        start, goal = (rng.randrange(len(world.positions)) for _ in range(2))
        path = world.find_shortest_path(start, goal)
        if len(path) > move_count:  # A subpath of a shortest path is also a shortest path.
            return path[: move_count + 1][:: rng.choice((1, -1))]
        longest = max(longest, path, key=len)
    return longest
