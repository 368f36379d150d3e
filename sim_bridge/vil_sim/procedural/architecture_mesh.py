"""The walls, floors, ceilings, door frames and light of a floor plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import cv2
import numpy as np

from vil_sim.procedural import materials
from vil_sim.procedural.floor_plan import HALF_WALL_M, Door, FloorPlan, Rect, make_axis_point
from vil_sim.procedural.semantic_classes import OBJECT_LABELS, ObjectClass, RoomType
from vil_sim.rendering.meshes import Material, Mesh, build_box
from vil_sim.rendering.scene import Lighting

_DOOR_HEIGHT_M = 2.05
_LIGHT_CELL_M = 0.04
_WET_ROOMS = (RoomType.KITCHEN, RoomType.BATHROOM, RoomType.LAUNDRY_ROOM)


def _build_slab(
    rect: Rect, z_range_m: tuple[float, float], material: Material, object_class: ObjectClass
) -> Mesh:
    mesh = build_box((*rect.low, z_range_m[0]), (*rect.high, z_range_m[1]), material)
    return replace(mesh, label=OBJECT_LABELS[object_class])


def build_architecture(plan: FloorPlan, rng: Random) -> list[Mesh]:
    ceiling_m, trim = rng.uniform(2.45, 2.9), materials.sample_wood(rng)
    ceiling = Material(materials.sample_colour(rng, (0, 0.1), (0.75, 1)))
    default_materials = (
        materials.sample_flooring(False, rng),
        materials.sample_wall_material(False, rng),
    )
    meshes = []
    for index, room in enumerate(plan.rooms):
        is_wet_room = room.kind in _WET_ROOMS
        floor = materials.sample_flooring(is_wet_room, rng)
        wall = materials.sample_wall_material(is_wet_room, rng)
        if room.kind is RoomType.HALLWAY or (not is_wet_room and rng.random() < 0.3):
            floor, wall = default_materials
        meshes.append(_build_slab(room.rect, (-0.1, 0), floor, ObjectClass.FLOOR))
        meshes.append(
            _build_slab(room.rect, (ceiling_m, ceiling_m + 0.1), ceiling, ObjectClass.CEILING)
        )
        lamp = _build_slab(
            Rect.from_centre(room.rect.centre, (0.35, 0.35)),
            (ceiling_m - 0.06, ceiling_m),
            Material((2, 2, 1.8)),
            ObjectClass.CEILING,
        )
        meshes.append(lamp)
        doors = [door for door in plan.doors if index in door.rooms]
        for wall_segment in _list_wall_segments(room.rect, doors):
            meshes.append(_build_slab(wall_segment, (0, ceiling_m), wall, ObjectClass.WALL))
            if skirting := _clip_rect(wall_segment.expand_by(0.012), room.rect):
                meshes.append(_build_slab(skirting, (0, 0.1), trim, ObjectClass.WALL))
        for door in doors:
            if not door.is_seamless and (
                lintel := _clip_rect(door.compute_zone(HALF_WALL_M), room.rect)
            ):
                meshes.append(
                    _build_slab(lintel, (_DOOR_HEIGHT_M, ceiling_m), wall, ObjectClass.WALL)
                )
    return meshes + [
        mesh
        for door in plan.doors
        if not door.is_seamless
        for mesh in _build_door_frame(door, trim)
    ]


def _clip_rect(rect: Rect, room: Rect) -> Rect | None:
    low = (max(rect.low[0], room.low[0]), max(rect.low[1], room.low[1]))
    high = (min(rect.high[0], room.high[0]), min(rect.high[1], room.high[1]))
    return Rect(low, high) if rect.overlaps_rect(room) else None


def _list_wall_segments(room: Rect, doors: list[Door]) -> Iterator[Rect]:
    """Each room builds its own half of every wall, so the two sides can differ."""
    for axis in (0, 1):
        for wall_position_m, inward in ((room.low[axis], 1), (room.high[axis], -1)):
            faces_m = sorted((wall_position_m, wall_position_m + inward * HALF_WALL_M))
            endpoints_m = [room.low[1 - axis], room.high[1 - axis]]
            for door in doors:
                if door.axis == axis and door.centre[axis] == wall_position_m:
                    endpoints_m += [
                        door.centre[1 - axis] + side * door.width_m / 2 for side in (-1, 1)
                    ]
            endpoints_m.sort()
            for start_m, end_m in zip(endpoints_m[::2], endpoints_m[1::2], strict=True):
                yield Rect(
                    make_axis_point(axis, faces_m[0], start_m),
                    make_axis_point(axis, faces_m[1], end_m),
                )


def _build_door_frame(door: Door, trim: Material) -> Iterator[Mesh]:
    half_depth_m, top_m = HALF_WALL_M + 0.02, _DOOR_HEIGHT_M - 0.005
    yield _build_slab(
        door.compute_zone(half_depth_m, 0.17), (top_m, top_m + 0.09), trim, ObjectClass.DOOR_FRAME
    )
    for side in (-1, 1):
        along_m = door.centre[1 - door.axis] + side * (door.width_m / 2 + 0.04)
        centre = make_axis_point(door.axis, door.centre[door.axis], along_m)
        post = Rect.from_centre(centre, make_axis_point(door.axis, 2 * half_depth_m, 0.09))
        yield _build_slab(post, (0, top_m), trim, ObjectClass.DOOR_FRAME)


def build_lighting(plan: FloorPlan, footprints: Sequence[Rect], rng: Random) -> Lighting:
    """Build one warm or cool light per room, and soft shadows under `footprints`."""
    origin = np.min([room.rect.low for room in plan.rooms], axis=0) - 0.2

    def get_cell_slices(rect: Rect) -> tuple[slice, slice]:
        (left, low), (right, high) = np.rint(([rect.low, rect.high] - origin) / _LIGHT_CELL_M)
        return slice(int(low), int(high)), slice(int(left), int(right))

    shape = np.max(
        [[span.stop + 5 for span in get_cell_slices(r.rect)] for r in plan.rooms], axis=0
    )
    y, x = np.indices(shape) * _LIGHT_CELL_M + origin[::-1, None, None]
    light, shadow_gain = np.ones((*shape, 3), np.float32), np.full(shape, 0.6, np.float32)
    exposure = rng.uniform(0.7, 1.1)
    for room in plan.rooms:
        area, warmth = get_cell_slices(room.rect), rng.uniform(-0.06, 0.14)
        lamp_x, lamp_y = (centre_m + rng.uniform(-1, 1) for centre_m in room.rect.centre)
        falloff = 0.62 + 0.55 / (1 + ((x[area] - lamp_x) ** 2 + (y[area] - lamp_y) ** 2) / 6)
        colour = exposure * rng.uniform(0.85, 1.15) * np.array([1 + warmth / 2, 1, 1 - warmth])
        light[area] = falloff[..., None] * colour
        shadow_gain[get_cell_slices(room.rect.expand_by(-HALF_WALL_M))] = 1
    for door in plan.doors:
        shadow_gain[get_cell_slices(door.compute_zone(0.1))] = 1
    for footprint in footprints:
        shadow_gain[get_cell_slices(footprint)] = 0.5
    shadowed = light * cv2.GaussianBlur(shadow_gain, (0, 0), 2.5)[..., None]
    gains = [0.76, 0.92]
    rng.shuffle(gains)
    grid = np.stack([light, shadowed])
    return Lighting(
        grid, (float(origin[0]), float(origin[1])), _LIGHT_CELL_M, (gains[0], gains[1], 1.02)
    )
