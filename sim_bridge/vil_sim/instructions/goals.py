"""The goal positions in a home that an instruction can name."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from vil_nav.geometry import Point
from vil_sim.instructions.templates import NAMED_OBJECT_CLASSES, TemplateSet
from vil_sim.procedural.furniture_placement import FurnitureInstance
from vil_sim.procedural.home import Home
from vil_sim.procedural.semantic_classes import ObjectClass, RoomType
from vil_sim.worlds.navigability_map import FloorMap

STANDING_CLEARANCE_M = 0.35
_MAX_GAP_M = 0.8


@dataclass(frozen=True)
class Goal:
    """A position beside the furniture `piece`, or the centre of the room if `piece` is None."""

    position: Point
    room: int
    room_kind: RoomType
    piece: FurnitureInstance | None
    # Whether its category, or its category and room type, occurs only once in the home.
    is_unique: bool
    is_unique_with_room: bool

    @property
    def category(self) -> ObjectClass | RoomType:
        return self.piece.kind if self.piece else self.room_kind

    def generate_name(self, templates: TemplateSet, with_room: bool) -> str:
        if self.piece is None:
            return templates.sample_noun(self.room_kind)
        object_name = generate_object_name(self.piece, templates)
        if not with_room:
            return object_name
        room_name = templates.sample_noun(self.room_kind)
        return templates.generate_phrase("thing_in_room", thing=object_name, room=room_name)


def generate_object_name(instance: FurnitureInstance, templates: TemplateSet) -> str:
    colour = instance.visible_colour if templates.rng.random() < 0.35 else None
    noun = templates.sample_noun(instance.kind)
    return f"{colour} {noun}" if colour else noun


def find_goals(home: Home, floor: FloorMap) -> list[Goal]:
    candidates = floor.node_positions[
        floor.clearance_m(floor.node_positions) >= STANDING_CLEARANCE_M
    ]
    candidate_rooms, rooms = home.plan.find_room_indices(candidates), home.plan.rooms
    counts: Counter[object] = Counter(room.kind for room in rooms)
    for instance in home.furniture:
        counts.update(
            [
                instance.kind,
                (instance.kind, rooms[instance.room].kind),
                (instance.kind, instance.room),
            ]
        )
    goals = []
    for index, room in enumerate(rooms):
        room_candidates = candidates[candidate_rooms == index]
        if not len(room_candidates):
            continue
        if room.kind is not RoomType.HALLWAY:
            centre_distances_m = np.linalg.norm(room_candidates - room.rect.centre, axis=1)
            x, y = room_candidates[centre_distances_m.argmin()].tolist()
            is_unique = counts[room.kind] == 1
            goals.append(Goal((x, y), index, room.kind, None, is_unique, is_unique))
        for instance in home.furniture:
            if (
                instance.room != index
                or instance.kind not in NAMED_OBJECT_CLASSES
                or counts[instance.kind, index] > 1
            ):
                continue
            nearest = room_candidates.clip(instance.footprint.low, instance.footprint.high)
            gap_m = np.linalg.norm(room_candidates - nearest, axis=1)
            front_position = instance.pose.to_odom((instance.size_m[1] / 2 + 0.4, 0))
            costs_m = gap_m + 0.4 * np.linalg.norm(room_candidates - front_position, axis=1)
            best_index = costs_m.argmin()
            if gap_m[best_index] <= _MAX_GAP_M:
                x, y = room_candidates[best_index].tolist()
                uniqueness = (counts[instance.kind] == 1, counts[instance.kind, room.kind] == 1)
                goals.append(Goal((x, y), index, room.kind, instance, *uniqueness))
    return goals
