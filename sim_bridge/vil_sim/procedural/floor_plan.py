"""Floor plans: rectangular rooms along corridors, joined by doorways."""

from dataclasses import dataclass
from itertools import combinations
from random import Random

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import DisjointSet

from vil_nav.geometry import Array, Point
from vil_sim.procedural.semantic_classes import RoomType

HALF_WALL_M = 0.06
ROOM_COUNTS = (4, 10)
_MIN_SIDE_M = 2.7
_SHARED_ROOMS = (RoomType.LIVING_ROOM, RoomType.KITCHEN, RoomType.DINING_ROOM)


@dataclass(frozen=True)
class Rect:
    low: Point
    high: Point

    @classmethod
    def from_centre(cls, centre: Point, size: Point) -> "Rect":
        (x, y), (width, depth) = centre, size
        return cls((x - width / 2, y - depth / 2), (x + width / 2, y + depth / 2))

    @property
    def size(self) -> Point:
        return (self.high[0] - self.low[0], self.high[1] - self.low[1])

    @property
    def centre(self) -> Point:
        return ((self.low[0] + self.high[0]) / 2, (self.low[1] + self.high[1]) / 2)

    @property
    def area_m2(self) -> float:
        return self.size[0] * self.size[1]

    def expand_by(self, margin_m: float) -> "Rect":
        return Rect.from_centre(
            self.centre, (self.size[0] + 2 * margin_m, self.size[1] + 2 * margin_m)
        )

    def overlaps_rect(self, other: "Rect") -> bool:
        return all(self.low[a] < other.high[a] and other.low[a] < self.high[a] for a in (0, 1))

    def contains_rect(self, other: "Rect") -> bool:
        return all(self.low[a] <= other.low[a] and other.high[a] <= self.high[a] for a in (0, 1))

    def split_at(self, axis: int, split_m: float) -> tuple["Rect", "Rect"]:
        split_m = round(split_m, 1)
        below = Rect(self.low, make_axis_point(axis, split_m, self.high[1 - axis]))
        return below, Rect(make_axis_point(axis, split_m, self.low[1 - axis]), self.high)


def make_axis_point(axis: int, value: float, other: float) -> Point:
    """The point whose coordinate on `axis` is `value`."""
    return (other, value) if axis else (value, other)


@dataclass(frozen=True)
class Room:
    kind: RoomType
    rect: Rect


@dataclass(frozen=True)
class Door:
    """An opening that is crossed along `axis`. If `is_seamless`, it joins two corridors."""

    rooms: tuple[int, int]
    centre: Point
    axis: int
    width_m: float
    is_seamless: bool = False

    def compute_zone(self, half_depth_m: float, margin_m: float = 0.0) -> Rect:
        return Rect.from_centre(
            self.centre, make_axis_point(self.axis, 2 * half_depth_m, self.width_m + margin_m)
        )


@dataclass(frozen=True)
class FloorPlan:
    rooms: tuple[Room, ...]
    doors: tuple[Door, ...]

    def find_room_indices(self, points: ArrayLike) -> Array:
        """The index of the room that holds each point [..., 2], or -1."""
        point = np.asarray(points)[..., None, :]
        low, high = np.array([(r.rect.low, r.rect.high) for r in self.rooms]).swapaxes(0, 1)
        is_inside = ((point >= low) & (point < high)).all(axis=-1)
        return np.where(is_inside.any(axis=-1), is_inside.argmax(axis=-1), -1)


def sample_floor_plan(rng: Random) -> FloorPlan:
    while True:
        corridors, blocks = _sample_corridors(rng)
        rects = [rect for block in blocks for rect in _subdivide_block(block, rng)]
        if len(rects) > 5 and rng.random() < 0.4:
            rects.pop(rng.randrange(len(rects)))
        if ROOM_COUNTS[0] <= len(rects) <= ROOM_COUNTS[1]:
            rooms = [Room(RoomType.HALLWAY, rect) for rect in corridors] + _assign_room_types(
                rects, rng
            )
            if doors := _connect_rooms(rooms, rng):
                return FloorPlan(tuple(rooms), tuple(doors))


def _sample_corridors(rng: Random) -> tuple[list[Rect], list[Rect]]:
    length_m, width_m = round(rng.uniform(9, 16), 1), rng.uniform(1.4, 1.9)
    south_m, north_m = rng.uniform(3.2, 5.4), rng.uniform(3.2, 5.4)
    remainder = Rect((0.0, 0.0), (length_m, round(south_m + width_m + north_m, 1)))
    blocks = []
    if rng.random() < 0.5:
        end, remainder = remainder.split_at(0, rng.uniform(3.6, 5.2))
        blocks.append(end)
    south, remainder = remainder.split_at(1, south_m)
    corridor, north = remainder.split_at(1, south_m + width_m)
    corridors = [corridor]
    for side in (south, north):
        if side.size[0] > 8.5 and rng.random() < 0.3:
            split_m = rng.uniform(side.low[0] + 3.2, side.high[0] - 3.2 - width_m)
            west, remainder = side.split_at(0, split_m)
            branch, east = remainder.split_at(0, split_m + width_m)
            corridors.append(branch)
            blocks += [west, east]
        else:
            blocks.append(side)
    return corridors, blocks


def _subdivide_block(block: Rect, rng: Random) -> list[Rect]:
    axis = int(block.size[1] > block.size[0])
    if block.size[axis] < rng.uniform(2 * _MIN_SIDE_M + 0.2, 7.4):
        return [block]
    split_m = rng.uniform(block.low[axis] + _MIN_SIDE_M, block.high[axis] - _MIN_SIDE_M)
    return [rect for half in block.split_at(axis, split_m) for rect in _subdivide_block(half, rng)]


def _assign_room_types(rects: list[Rect], rng: Random) -> list[Room]:
    """Assign types to `rects`. Types with a larger typical area tend to get larger rectangles."""
    typical_areas_m2 = {
        RoomType.LIVING_ROOM: 32,
        RoomType.BEDROOM: 20,
        RoomType.KITCHEN: 18,
        RoomType.BATHROOM: 10,
        RoomType.DINING_ROOM: 21,
        RoomType.OFFICE: 15,
        RoomType.LAUNDRY_ROOM: 9,
    }
    required, optional = list(typical_areas_m2)[:4], [*list(typical_areas_m2)[4:], RoomType.BEDROOM]
    rng.shuffle(optional)
    room_types = [*required, *optional, RoomType.BATHROOM, RoomType.BEDROOM][: len(rects)]
    room_types.sort(key=lambda room_type: typical_areas_m2[room_type] * rng.uniform(0.8, 1.2))
    by_area = sorted(rects, key=lambda rect: rect.area_m2)
    return [Room(room_type, rect) for room_type, rect in zip(room_types, by_area, strict=True)]


def _connect_rooms(rooms: list[Room], rng: Random) -> list[Door] | None:
    """Return a spanning tree of doors plus a few cycles, or None if `rooms` are disconnected."""
    candidates = []
    for pair in combinations(range(len(rooms)), 2):
        room_types = [rooms[index].kind for index in pair]
        is_open_plan = all(room_type in _SHARED_ROOMS for room_type in room_types)
        if door := _sample_door(rooms, pair, is_open_plan, rng):
            if door.is_seamless:
                rank = -1.0
            elif is_open_plan or RoomType.HALLWAY in room_types:
                rank = rng.uniform(0.0, 1.0)
            else:
                rank = rng.uniform(0.5, 3.0)
            candidates.append((rank, door, is_open_plan))
    components, doors = DisjointSet(range(len(rooms))), []
    for rank, door, is_open_plan in sorted(candidates, key=lambda candidate: candidate[0]):
        if components.merge(*door.rooms) or (
            rank < 1 and rng.random() < (0.7 if is_open_plan else 0.3)
        ):
            doors.append(door)
    return doors if components.n_subsets == 1 else None


def _sample_door(
    rooms: list[Room], pair: tuple[int, int], is_open_plan: bool, rng: Random
) -> Door | None:
    a, b = (rooms[index].rect for index in pair)
    for axis in (0, 1):
        wall_position_m = max(a.low[axis], b.low[axis])
        start_m = max(a.low[1 - axis], b.low[1 - axis])
        end_m = min(a.high[1 - axis], b.high[1 - axis])
        if wall_position_m != min(a.high[axis], b.high[axis]) or end_m - start_m < 1.35:
            continue
        centre_m, span_m = (start_m + end_m) / 2, end_m - start_m
        if all(rooms[index].kind is RoomType.HALLWAY for index in pair):
            centre = make_axis_point(axis, wall_position_m, centre_m)
            return Door(pair, centre, axis, span_m - 2 * HALF_WALL_M, is_seamless=True)
        is_wide = is_open_plan and span_m > 3 and rng.random() < 0.6
        width_m = round(rng.uniform(1.4, 2.0) if is_wide else rng.uniform(0.9, 1.1), 2)
        max_offset_m = max(0.0, (span_m - width_m) / 2 - 0.3)
        centre = make_axis_point(
            axis, wall_position_m, round(centre_m + rng.uniform(-max_offset_m, max_offset_m), 2)
        )
        return Door(pair, centre, axis, width_m)
    return None
