"""Generation of a route instruction from a path through a home."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from vil_nav.geometry import Array, Point, Pose, wrap_angle
from vil_sim.instructions.goals import Goal, generate_object_name
from vil_sim.instructions.templates import NAMED_OBJECT_CLASSES, TemplateSet
from vil_sim.procedural.floor_plan import Door
from vil_sim.procedural.home import Home
from vil_sim.procedural.semantic_classes import RoomType

MAX_CLAUSES = 5
_ORDINALS = ("first", "second", "third", "fourth")


@dataclass(frozen=True)
class _Clause:
    text: str
    # The route is ambiguous without it, unless the goal's name is unique.
    is_required: bool = False


def _get_side_name(lateral_offset: float) -> str:
    return "left" if lateral_offset > 0 else "right"


def _compute_bearing_deg(pose: Pose, point: Point | Array) -> float:
    return float(
        math.degrees(wrap_angle(math.atan2(point[1] - pose.y, point[0] - pose.x) - pose.yaw))
    )


def describe_turn(bearing_deg: float, templates: TemplateSet) -> str:
    magnitude_deg = abs(bearing_deg)
    if magnitude_deg < 28:
        return templates.generate_phrase("straight")
    phrase_key = (
        "turn_slightly" if magnitude_deg < 50 else "turn" if magnitude_deg < 135 else "turn_around"
    )
    return templates.generate_phrase(phrase_key, side=_get_side_name(bearing_deg))


def describe_goal(goal: Goal, templates: TemplateSet) -> str:
    """Generate an instruction that names `goal` and no route."""
    if goal.piece is None:
        return templates.join_clauses(
            [templates.generate_phrase("goal_room", room=goal.generate_name(templates, False))]
        )
    with_room = not goal.is_unique or templates.rng.random() < 0.4
    if with_room and templates.rng.random() < 0.3:
        room = templates.generate_phrase("goal_room", room=templates.sample_noun(goal.room_kind))
        return templates.join_clauses(
            [room, templates.generate_phrase("stop", thing=goal.generate_name(templates, False))]
        )
    return templates.join_clauses(
        [templates.generate_phrase("goal", thing=goal.generate_name(templates, with_room))]
    )


class RouteInstructionGenerator:
    def __init__(
        self, home: Home, start: Pose, path: Array, goal: Goal, templates: TemplateSet
    ) -> None:
        self._home = home
        self._start = start
        self._path = path
        self._goal = goal
        self._templates = templates
        self._path_rooms = home.plan.find_room_indices(path)
        self._last_entry = start

    def generate_text(self) -> str | None:
        """Return None if MAX_CLAUSES clauses cannot describe the route unambiguously."""
        rng, goal = self._templates.rng, self._goal
        clauses = list(self._generate_clauses())
        is_terse = goal.is_unique_with_room and rng.random() < 0.25
        required_count = sum(clause.is_required for clause in clauses)
        max_clause_count = rng.choice((1, 2, 3) if is_terse else (3, 4, 4))
        if required_count >= MAX_CLAUSES and not goal.is_unique_with_room:
            return None
        if not is_terse:
            max_clause_count = min(max(max_clause_count, required_count), MAX_CLAUSES - 1)
        ranked_indices = sorted(
            range(len(clauses)), key=lambda i: rng.random() - clauses[i].is_required
        )
        selected_texts = [
            clauses[index].text for index in sorted(ranked_indices[:max_clause_count])
        ]
        return self._templates.join_clauses(
            [*selected_texts, self._describe_stop(must_be_unique=max_clause_count < required_count)]
        )

    def _generate_clauses(self) -> Iterator[_Clause]:
        templates, rooms = self._templates, self._home.plan.rooms
        visited_rooms = [int(room) for room, _ in groupby(self._path_rooms)]
        first_turn_deg = _compute_bearing_deg(self._start, self._path[min(12, len(self._path) - 1)])
        yield _Clause(
            describe_turn(first_turn_deg, templates),
            self._is_hallway(visited_rooms[0]) or len(visited_rooms) == 1,
        )
        entry_pose = self._start
        for segment_index, (current_room, next_room) in enumerate(pairwise(visited_rooms)):
            door = next(
                d for d in self._home.plan.doors if set(d.rooms) == {current_room, next_room}
            )
            exit_pose = self._get_doorway_pose(door, next_room)
            bearing_deg = _compute_bearing_deg(entry_pose, door.centre)
            has_turn = segment_index > 0 and abs(bearing_deg) > 50
            if has_turn:
                yield _Clause(
                    templates.generate_phrase("turn", side=_get_side_name(bearing_deg)),
                    is_required=True,
                )
            elif segment_index > 0:
                is_long_hallway = (
                    self._is_hallway(current_room) and math.dist(entry_pose.xy, door.centre) > 3
                )
                yield _Clause(
                    templates.generate_phrase(
                        "along" if is_long_hallway else "cross",
                        room=templates.sample_noun(rooms[current_room].kind),
                    )
                )
            if (
                has_turn
                and self._is_hallway(current_room)
                and math.dist(entry_pose.xy, door.centre) > 3
            ):
                yield _Clause(
                    templates.generate_phrase("along", room=templates.sample_noun(RoomType.HALLWAY))
                )
            yield from self._describe_landmark(current_room)
            if segment_index == 0 and not self._is_hallway(current_room):
                room = (
                    templates.sample_noun(rooms[current_room].kind)
                    if templates.rng.random() < 0.7
                    else "room"
                )
                yield _Clause(
                    templates.generate_phrase("leave", room=room),
                    is_required=templates.rng.random() < 0.8,
                )
                if not self._is_hallway(next_room):
                    yield _Clause(
                        templates.generate_phrase(
                            "enter", room=templates.sample_noun(rooms[next_room].kind)
                        ),
                        is_required=True,
                    )
            # The turn out of a side corridor is described at the start of the next segment.
            elif not (door.is_seamless and self._is_side_corridor(current_room)):
                yield self._describe_entry(door, current_room, next_room, entry_pose, exit_pose)
            entry_pose = exit_pose
        bearing_deg = _compute_bearing_deg(entry_pose, self._goal.position)
        if (
            len(visited_rooms) > 1
            and abs(bearing_deg) > 50
            and math.dist(entry_pose.xy, self._goal.position) > 1.5
        ):
            yield _Clause(
                templates.generate_phrase("turn", side=_get_side_name(bearing_deg)),
                self._is_hallway(visited_rooms[-1]),
            )
        self._last_entry = entry_pose

    def _is_hallway(self, room: int) -> bool:
        return self._home.plan.rooms[room].kind is RoomType.HALLWAY

    def _is_side_corridor(self, room: int) -> bool:
        return self._is_hallway(room) and room > 0

    def _get_doorway_pose(self, door: Door, room_index: int) -> Pose:
        """Return the pose at the centre of `door` that faces the room `room_index`."""
        is_positive_direction = (
            self._home.plan.rooms[room_index].rect.centre[door.axis] > door.centre[door.axis]
        )
        return Pose(
            *door.centre, door.axis * math.pi / 2 + (0 if is_positive_direction else math.pi)
        )

    def _describe_entry(
        self, door: Door, current_room: int, next_room: int, entry_pose: Pose, exit_pose: Pose
    ) -> _Clause:
        templates = self._templates
        room = templates.sample_noun(self._home.plan.rooms[next_room].kind)
        # The position of `entry_pose` in the doorway's frame gives the turn direction.
        x_m, y_m = exit_pose.to_base(entry_pose.xy)
        is_lateral = abs(y_m) > (
            1.0 if self._is_hallway(current_room) else max(1.5, 1.5 * abs(x_m))
        )
        if not is_lateral:
            is_straight = abs(y_m) < 0.6 * abs(x_m) and templates.rng.random() < 0.6
            return _Clause(
                templates.generate_phrase("enter_ahead" if is_straight else "enter", room=room),
                is_required=True,
            )
        passed_door_count = sum(
            other.axis == door.axis
            and other.centre[door.axis] == door.centre[door.axis]
            and current_room in other.rooms
            and 0 < exit_pose.to_base(other.centre)[1] / y_m < 1 - 0.6 / abs(y_m)
            for other in self._home.plan.doors
            if other is not door
        )
        is_countable = (
            self._is_hallway(current_room)
            and passed_door_count < len(_ORDINALS)
            and not door.is_seamless
        )
        if is_countable and templates.rng.random() < (
            0.35 if self._goal.is_unique_with_room else 0.6
        ):
            text = templates.generate_phrase(
                "enter_nth", nth=_ORDINALS[passed_door_count], side=_get_side_name(y_m), room=room
            )
        else:
            phrase_key = (
                "enter_side" if door.is_seamless or templates.rng.random() < 0.75 else "enter"
            )
            text = templates.generate_phrase(phrase_key, side=_get_side_name(y_m), room=room)
        return _Clause(text, is_required=True)

    def _describe_landmark(self, room: int) -> Iterator[_Clause]:
        """Yield at most one clause, for a furniture instance that the path passes in `room`."""
        room_path = self._path[self._path_rooms == room]
        instances = [
            candidate
            for candidate in self._home.furniture
            if candidate.room == room and candidate.kind in NAMED_OBJECT_CLASSES
        ]
        self._templates.rng.shuffle(instances)
        for instance in instances:
            nearest_index = int(np.linalg.norm(room_path - instance.pose.xy, axis=1).argmin())
            is_near = (
                math.dist(room_path[nearest_index], instance.pose.xy)
                < 1.1 + max(instance.size_m[:2]) / 2
            )
            if is_near and 4 <= nearest_index < len(room_path) - 3:
                x, y = room_path[nearest_index + 3] - room_path[nearest_index - 3]
                lateral_offset = _compute_bearing_deg(
                    Pose(
                        room_path[nearest_index, 0], room_path[nearest_index, 1], math.atan2(y, x)
                    ),
                    instance.pose.xy,
                )
                yield _Clause(
                    self._templates.generate_phrase(
                        "pass",
                        thing=generate_object_name(instance, self._templates),
                        side=_get_side_name(lateral_offset),
                    )
                )
                return

    def _describe_stop(self, must_be_unique: bool) -> str:
        templates, goal = self._templates, self._goal
        if goal.piece is None:
            return templates.generate_phrase(
                "goal_room" if must_be_unique else "stop_inside",
                room=goal.generate_name(templates, False),
            )
        with_room = (must_be_unique and not goal.is_unique) or templates.rng.random() < 0.15
        object_name = goal.generate_name(templates, with_room)
        bearing_deg = _compute_bearing_deg(self._last_entry, goal.piece.pose.xy)
        if not with_room and 25 < abs(bearing_deg) < 50 and templates.rng.random() < 0.4:
            object_name = templates.generate_phrase(
                "thing_on_side", thing=object_name, side=_get_side_name(bearing_deg)
            )
        return templates.generate_phrase("stop", thing=object_name)
