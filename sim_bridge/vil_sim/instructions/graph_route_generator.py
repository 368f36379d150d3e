"""Instructions for graph routes, with the omissions and errors of human instructions.

They train a policy without vision, so the objects that they name need not exist.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from vil_nav.geometry import Array, wrap_angle
from vil_sim.graph.generator import STAIRS, Building
from vil_sim.instructions.templates import NAMED_OBJECT_CLASSES, TemplateSet
from vil_sim.procedural.semantic_classes import ObjectClass, RoomType

_OBJECT_CLASSES = [
    object_class for object_class in ObjectClass if object_class in NAMED_OBJECT_CLASSES
]
_ORDINALS = ("first", "second", "third")
_MIN_STAIR_HEIGHT_M = 0.25
_SIDE_SWAP_PROBABILITY = 0.03


def _compute_turns_deg(points_xy: Array, yaw_rad: float, tolerance_m: float) -> Array:
    """Return the left turn at each of `points_xy`, ignoring deviations within `tolerance_m`."""
    corners = cv2.approxPolyDP(points_xy.astype(np.float32), tolerance_m, closed=False)[:, 0]
    x, y = np.diff(corners, axis=0).T
    corner_indices = np.linalg.norm(corners[:-1, None] - points_xy, axis=-1).argmin(axis=1)
    turns_deg = np.zeros(len(points_xy))
    turns_deg[corner_indices] = np.degrees(wrap_angle(np.diff(np.arctan2(y, x), prepend=yaw_rad)))
    return turns_deg


class GraphInstructionGenerator:
    def __init__(
        self, building: Building, path: list[int], yaw_rad: float, templates: TemplateSet
    ) -> None:
        self._building = building
        self._path = path
        self._templates = templates
        self._rng = templates.rng
        self._points, self._rooms = building.world.positions[path], building.rooms[path]
        self._turns_deg = _compute_turns_deg(
            self._points[:, :2], yaw_rad, self._rng.uniform(0.4, 1.1)
        )
        self._height_changes_m = np.diff(self._points[:, 2])
        self._verbosity = self._rng.uniform(0.55, 1.0)
        self._last_side = ""

    def generate_text(self) -> str:
        clauses = list(self._describe_start())
        for move_index in range(len(self._path) - 1):
            clauses += self._describe_move(move_index)
        stop_clauses = [self._describe_stop()] if not clauses or self._rng.random() < 0.95 else []
        return self._templates.join_clauses(clauses + stop_clauses)

    def _should_mention(self, probability: float) -> bool:
        return self._rng.random() < probability * self._verbosity

    def _sample_side(self, turn_sign: float) -> str:
        return (
            "left" if (turn_sign > 0) != (self._rng.random() < _SIDE_SWAP_PROBABILITY) else "right"
        )

    def _sample_object_name(self) -> str:
        templates = self._templates
        return (
            templates.generate_phrase("other")
            if self._rng.random() < 0.5
            else templates.sample_noun(self._rng.choice(_OBJECT_CLASSES))
        )

    def _is_hallway(self, room: int) -> bool:
        return bool(room != STAIRS) and self._building.room_types[room] is RoomType.HALLWAY

    def _sample_room_name(self, room: int) -> str:
        if room == STAIRS or self._rng.random() < (0.1 if self._is_hallway(room) else 0.3):
            return self._templates.generate_phrase("other_room")
        return self._templates.sample_noun(self._building.room_types[room])

    def _generate_clause(
        self, phrase_key: str, room: int = STAIRS, turn_sign: float = 0, **fields: str
    ) -> str:
        side = self._sample_side(turn_sign or self._rng.choice((1, -1)))
        return self._templates.generate_phrase(
            phrase_key,
            thing=self._sample_object_name(),
            room=self._sample_room_name(room),
            side=side,
            **fields,
        )

    def _generate_stairs_clause(
        self, phrase_key: str, height_change_m: float, turn_sign: float = 0
    ) -> str:
        direction, end, climb = (
            ("up", "top", "climb") if height_change_m > 0 else ("down", "bottom", "descend")
        )
        stairs = self._templates.generate_phrase("staircase")
        return self._generate_clause(
            phrase_key, turn_sign=turn_sign, way=direction, end=end, climb=climb, stairs=stairs
        )

    def _is_stair_move(self, move_index: int) -> bool:
        return (
            0 <= move_index < len(self._height_changes_m)
            and abs(self._height_changes_m[move_index]) > _MIN_STAIR_HEIGHT_M
        )

    def _describe_start(self) -> Iterator[str]:
        """Describe the initial turn. Human instructions often omit it, or name a landmark."""
        turn_deg = self._turns_deg[0]
        magnitude_deg = abs(turn_deg) + self._rng.gauss(0, 15)
        if self._rng.random() < 0.08:
            yield self._generate_clause("set_off")
        elif magnitude_deg > 130 and self._should_mention(0.55):
            yield self._generate_clause("turn_around")
        elif 40 < magnitude_deg < 150 and self._should_mention(0.5):
            yield self._generate_clause(
                self._rng.choice(("turn", "turn", "turn_at")), turn_sign=turn_deg
            )
        elif self._should_mention(0.4 if magnitude_deg < 40 else 0.08):
            yield self._generate_clause("straight")

    def _describe_move(self, move_index: int) -> Iterator[str]:
        current_room, next_room = self._rooms[move_index : move_index + 2]
        turn_deg = self._turns_deg[move_index] if move_index else 0.0
        magnitude_deg = abs(turn_deg) + self._rng.gauss(0, 10) * bool(turn_deg)
        mentions_turn = magnitude_deg > 42 and self._should_mention(1.05)
        enters_room = current_room != next_room and STAIRS not in (current_room, next_room)
        if mentions_turn and enters_room and self._should_mention(0.75):
            yield self._describe_turn_into_room(move_index, turn_deg)
            return
        if mentions_turn:
            yield self._describe_turn(move_index, turn_deg)
        elif 20 < magnitude_deg <= 42 and self._should_mention(0.3):
            yield self._generate_clause("turn_slightly", turn_sign=turn_deg)
        if self._is_stair_move(move_index):
            if not self._is_stair_move(move_index - 1):
                if move_index and self._should_mention(0.2):
                    yield self._generate_stairs_clause(
                        "to_stairs", self._height_changes_m[move_index]
                    )
                yield self._generate_stairs_clause("stairs", self._height_changes_m[move_index])
            elif mentions_turn and self._should_mention(0.7):
                yield self._generate_stairs_clause("stairs_on", self._height_changes_m[move_index])
        elif enters_room:
            yield from self._describe_doorway(move_index, is_straight=magnitude_deg < 25)
        elif self._should_mention(0.6 if mentions_turn or not move_index else 0.4):
            forward_keys = ("along",) * 3 if self._is_hallway(current_room) else ("cross", "pass")
            yield self._generate_clause(
                self._rng.choice((*forward_keys, "pass", "pass", "toward", "straight")),
                current_room,
            )

    def _describe_turn(self, move_index: int, turn_deg: float) -> str:
        previous_room, current_room = self._rooms[move_index - 1 : move_index + 1]
        if self._is_stair_move(move_index - 1):
            phrase_key = "turn_on_landing" if self._is_stair_move(move_index) else "turn_off_stairs"
            return self._generate_stairs_clause(
                phrase_key, self._height_changes_m[move_index - 1], turn_deg
            )
        side, phrase_keys = "left" if turn_deg > 0 else "right", ["turn", "turn", "turn", "turn_at"]
        phrase_keys += ["turn_again"] * 2 * (side == self._last_side)
        phrase_keys += ["turn_out"] * bool(previous_room != current_room)
        phrase_keys += ["turn_at_end"] * self._is_hallway(previous_room)
        self._last_side = side
        return self._generate_clause(self._rng.choice(phrase_keys), previous_room, turn_deg)

    def _describe_turn_into_room(self, move_index: int, turn_deg: float) -> str:
        """Ordinals count the doors that the route has passed in the current hallway."""
        world = self._building.world
        current_room, next_room = self._rooms[move_index : move_index + 2]
        passed_rooms = set()
        for node, next_node in pairwise(self._path[: move_index + 1]):
            if self._building.rooms[node] == current_room:
                direction_vector = world.positions[next_node] - world.positions[node]
                x, y, _ = (world.positions[world.neighbours[node]] - world.positions[node]).T
                is_on_turn_side = (direction_vector[0] * y - direction_vector[1] * x) * turn_deg > 0
                passed_rooms |= set(self._building.rooms[world.neighbours[node][is_on_turn_side]])
        door_count = len(passed_rooms - {*self._rooms, STAIRS})
        if (
            self._is_hallway(current_room)
            and door_count < len(_ORDINALS)
            and self._should_mention(0.5)
        ):
            return self._generate_clause(
                "enter_nth", next_room, turn_deg, nth=_ORDINALS[door_count]
            )
        return self._generate_clause("enter_side", next_room, turn_deg)

    def _describe_doorway(self, move_index: int, is_straight: bool) -> Iterator[str]:
        current_room, next_room = self._rooms[move_index : move_index + 2]
        mentions_exit = (
            current_room == self._rooms[0]
            and not self._is_hallway(current_room)
            and self._should_mention(0.85)
        )
        if mentions_exit:
            yield self._generate_clause("leave", current_room)
        if self._should_mention(
            0.25 if mentions_exit else 0.5 if self._is_hallway(next_room) else 0.9
        ):
            is_ahead = is_straight and move_index > 0 and self._rng.random() < 0.35
            yield self._generate_clause("enter_ahead" if is_ahead else "enter", next_room)

    def _describe_stop(self) -> str:
        world, last_move_index, rng = self._building.world, len(self._path) - 2, self._rng
        previous_room, current_room = self._rooms[-2:]
        neighbours = world.neighbours[self._path[-1]]
        if self._is_stair_move(last_move_index) and rng.random() < 0.85:
            phrase_key = "stop_on_stairs" if current_room == STAIRS else "stop_by_stairs"
            return self._generate_stairs_clause(phrase_key, self._height_changes_m[last_move_index])
        height_changes_m = world.positions[neighbours, 2] - self._points[-1, 2]
        if np.abs(height_changes_m).max() > _MIN_STAIR_HEIGHT_M and rng.random() < 0.7:
            return self._generate_stairs_clause(
                "stop_by_stairs", -height_changes_m[np.abs(height_changes_m).argmax()]
            )
        if previous_room != current_room and rng.random() < 0.4:
            return self._generate_clause("stop_in_doorway", current_room)
        adjacent_room_nodes = [
            node
            for node in neighbours
            if self._building.rooms[node] not in (previous_room, current_room)
        ]
        if adjacent_room_nodes and rng.random() < 0.4:
            direction_vector = self._points[-1] - self._points[-2]
            x, y, _ = world.positions[adjacent_room_nodes[0]] - self._points[-1]
            turn_sign = math.copysign(1, direction_vector[0] * y - direction_vector[1] * x)
            return self._generate_clause(
                "stop_before_door", self._building.rooms[adjacent_room_nodes[0]], turn_sign
            )
        return self._generate_clause("stop" if rng.random() < 0.7 else "stop_inside", current_room)
