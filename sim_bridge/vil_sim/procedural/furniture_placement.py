"""Selection and placement of the furniture for each room type."""

import math
from dataclasses import dataclass, replace
from random import Random

from vil_nav.geometry import Pose
from vil_sim.procedural import asset_library, materials
from vil_sim.procedural.floor_plan import HALF_WALL_M, FloorPlan, Rect, make_axis_point
from vil_sim.procedural.furniture import FURNITURE_SPECS
from vil_sim.procedural.furniture_builder import FurnitureBuilder
from vil_sim.procedural.semantic_classes import OBJECT_LABELS, ObjectClass, RoomType
from vil_sim.rendering.meshes import Mesh

# In order of placement, each with its probability.
_ROOM_CONTENTS: dict[RoomType, list[tuple[ObjectClass, float]]] = {
    RoomType.HALLWAY: [
        (ObjectClass.PLANT, 0.3),
        (ObjectClass.PAINTING, 0.8),
        (ObjectClass.PAINTING, 0.3),
    ],
    RoomType.LIVING_ROOM: [
        (ObjectClass.SOFA, 1),
        (ObjectClass.TV, 0.85),
        (ObjectClass.FIREPLACE, 0.45),
        (ObjectClass.ARMCHAIR, 0.7),
        (ObjectClass.PIANO, 0.3),
        (ObjectClass.BOOKCASE, 0.35),
        (ObjectClass.LAMP, 0.5),
        (ObjectClass.PLANT, 0.5),
        (ObjectClass.RUG, 0.6),
        (ObjectClass.PAINTING, 0.6),
    ],
    RoomType.BEDROOM: [
        (ObjectClass.BED, 1),
        (ObjectClass.WARDROBE, 0.7),
        (ObjectClass.DRESSER, 0.6),
        (ObjectClass.ARMCHAIR, 0.2),
        (ObjectClass.TV, 0.12),
        (ObjectClass.LAMP, 0.3),
        (ObjectClass.PLANT, 0.2),
        (ObjectClass.RUG, 0.4),
        (ObjectClass.PAINTING, 0.5),
    ],
    RoomType.KITCHEN: [
        (ObjectClass.COUNTER, 1),
        (ObjectClass.STOVE, 1),
        (ObjectClass.FRIDGE, 1),
        (ObjectClass.PLANT, 0.2),
    ],
    RoomType.DINING_ROOM: [
        (ObjectClass.DINING_TABLE, 1),
        (ObjectClass.DRESSER, 0.3),
        (ObjectClass.PIANO, 0.15),
        (ObjectClass.FIREPLACE, 0.15),
        (ObjectClass.PLANT, 0.5),
        (ObjectClass.LAMP, 0.25),
        (ObjectClass.PAINTING, 0.7),
    ],
    RoomType.BATHROOM: [
        (ObjectClass.TOILET, 1),
        (ObjectClass.BATHTUB, 0.85),
        (ObjectClass.SINK, 1),
        (ObjectClass.PLANT, 0.1),
    ],
    RoomType.OFFICE: [
        (ObjectClass.DESK, 1),
        (ObjectClass.BOOKCASE, 0.85),
        (ObjectClass.ARMCHAIR, 0.3),
        (ObjectClass.LAMP, 0.35),
        (ObjectClass.PLANT, 0.4),
        (ObjectClass.RUG, 0.3),
        (ObjectClass.PAINTING, 0.4),
    ],
    RoomType.LAUNDRY_ROOM: [
        (ObjectClass.WASHING_MACHINE, 1),
        (ObjectClass.SINK, 0.4),
        (ObjectClass.WARDROBE, 0.3),
    ],
}
_UPHOLSTERED = (ObjectClass.SOFA, ObjectClass.ARMCHAIR, ObjectClass.BED, ObjectClass.RUG)
_WALL_MOUNTED = (ObjectClass.PAINTING, ObjectClass.WINDOW)
_HELD_OUT_STYLES = (3, 4)
_AISLE_M = 0.65
_MAX_ATTEMPTS = 40


@dataclass(frozen=True)
class FurnitureInstance:
    """`pose` faces the front. `model` is an asset library name or a built-in style index."""

    kind: ObjectClass
    model: str | int
    size_m: tuple[float, float, float]
    colour: str
    seed: int
    room: int = -1
    pose: Pose = Pose(0, 0, 0)  # noqa: RUF009

    @property
    def footprint(self) -> Rect:
        width_m, depth_m, _ = self.size_m
        faces_y = round(math.sin(self.pose.yaw)) != 0
        return Rect.from_centre(self.pose.xy, (width_m, depth_m) if faces_y else (depth_m, width_m))

    @property
    def visible_colour(self) -> str | None:
        return self.colour if self.kind in _UPHOLSTERED and isinstance(self.model, int) else None

    def build_meshes(self) -> list[Mesh]:
        if isinstance(self.model, str):
            meshes = asset_library.load_model(self.model)[0]
        else:
            rng = Random(self.seed)
            fabric = materials.make_patterned_material(
                "weave", materials.NAMED_COLOURS[self.colour], 0.7, rng
            )
            style = (bool(self.model & 1), bool(self.model & 2), bool(self.model & 4))
            builder = FurnitureBuilder(rng, self.size_m, style, fabric, materials.sample_wood(rng))
            FURNITURE_SPECS[self.kind][0](builder)
            meshes = builder.meshes
        pose = replace(self.pose, yaw=self.pose.yaw - math.pi / 2)
        return [mesh.transform_to(pose, OBJECT_LABELS[self.kind]) for mesh in meshes]


class FurniturePlacer:
    def __init__(self, plan: FloorPlan, rng: Random, use_catalogue: bool, held_out: bool) -> None:
        self._plan, self._rng = plan, rng
        self._use_catalogue, self._held_out = use_catalogue, held_out
        self._instances: list[FurnitureInstance] = []

    def place_furniture(self) -> tuple[FurnitureInstance, ...] | None:
        """Return None if a room has no space for its first, mandatory instance."""
        for index, room in enumerate(self._plan.rooms):
            for order, (object_class, probability) in enumerate(
                [*_ROOM_CONTENTS[room.kind], *[(ObjectClass.WINDOW, 0.6)] * 2]
            ):
                is_requested = self._rng.random() < probability
                if (
                    is_requested
                    and not self._try_place_instance(object_class, index)
                    and order == 0
                    and probability == 1
                ):
                    return None
        return tuple(self._instances)

    def _sample_instance(self, object_class: ObjectClass, room: int) -> FurnitureInstance:
        rng = self._rng
        colour, seed = rng.choice(list(materials.NAMED_COLOURS)), rng.getrandbits(32)
        if self._use_catalogue and (
            names := asset_library.list_model_names(object_class, self._held_out)
        ):
            name = rng.choice(names)
            return FurnitureInstance(
                object_class, name, asset_library.load_model(name)[1], colour, seed, room
            )
        styles = [style for style in range(8) if (style in _HELD_OUT_STYLES) == self._held_out]
        width_m, depth_m, height_m = (
            round(rng.uniform(*span), 3) for span in FURNITURE_SPECS[object_class][1:]
        )
        return FurnitureInstance(
            object_class, rng.choice(styles), (width_m, depth_m, height_m), colour, seed, room
        )

    def _try_place_instance(self, object_class: ObjectClass, room: int) -> bool:
        interior = self._plan.rooms[room].rect.expand_by(-HALF_WALL_M)
        for _ in range(_MAX_ATTEMPTS):
            instance = self._sample_instance(object_class, room)
            is_free_standing = object_class in (ObjectClass.DINING_TABLE, ObjectClass.RUG)
            pose = (
                self._sample_central_pose(interior)
                if is_free_standing
                else self._sample_wall_pose(instance, interior)
            )
            instance = replace(instance, pose=pose)
            group = [instance, *self._sample_attached_instances(instance)]
            if all(self._is_valid_placement(member, interior) for member in group):
                self._instances += group
                return True
        return False

    def _sample_central_pose(self, interior: Rect) -> Pose:
        x, y = (round(centre_m + self._rng.uniform(-0.6, 0.6), 2) for centre_m in interior.centre)
        return Pose(x, y, math.pi / 2 * (interior.size[0] > interior.size[1]))

    def _sample_wall_pose(self, instance: FurnitureInstance, interior: Rect) -> Pose:
        side = self._rng.randrange(4)
        axis, (width_m, depth_m, _) = side % 2, instance.size_m
        offset_m = depth_m / 2 + 0.005
        normal_position_m = (
            interior.low[axis] + offset_m if side < 2 else interior.high[axis] - offset_m
        )
        limits_m = (interior.low[1 - axis] + width_m / 2, interior.high[1 - axis] - width_m / 2)
        tangential_position_m = round(self._rng.uniform(*limits_m), 2)
        return Pose(
            *make_axis_point(axis, normal_position_m, tangential_position_m), side * math.pi / 2
        )

    def _sample_attached_instances(self, instance: FurnitureInstance) -> list[FurnitureInstance]:
        """Return the chairs of a table or a desk, or the coffee table in front of a sofa."""
        width_m, depth_m, _ = instance.size_m
        if instance.kind is ObjectClass.SOFA and self._rng.random() < 0.7:
            object_class, offsets = ObjectClass.COFFEE_TABLE, [(depth_m / 2 + 0.6, 0.0)]
        elif instance.kind is ObjectClass.DESK:
            object_class, offsets = ObjectClass.CHAIR, [(depth_m / 2 + 0.12, 0.0)]
        elif instance.kind is ObjectClass.DINING_TABLE:
            sides = (-depth_m / 2 - 0.05, depth_m / 2 + 0.05)
            object_class = ObjectClass.CHAIR
            offsets = [(x, y * width_m) for x in sides for y in (-0.22, 0.22)]
        else:
            return []
        attached = self._sample_instance(object_class, instance.room)
        placements = [(instance.pose.to_odom(offset).round(3), offset[0] > 0) for offset in offsets]
        return [
            replace(
                attached, pose=Pose(float(x), float(y), instance.pose.yaw + math.pi * is_in_front)
            )
            for (x, y), is_in_front in placements
        ]

    def _is_valid_placement(self, instance: FurnitureInstance, interior: Rect) -> bool:
        footprint = instance.footprint
        if not interior.expand_by(0.001).contains_rect(footprint):
            return False
        if instance.kind is ObjectClass.RUG:
            return True
        if any(door.compute_zone(1.0, 0.3).overlaps_rect(footprint) for door in self._plan.doors):
            return False
        if instance.kind is ObjectClass.WINDOW:
            points_behind = instance.pose.to_odom(
                [(-0.3, y * instance.size_m[0]) for y in (-0.5, 0, 0.5)]
            )
            if (self._plan.find_room_indices(points_behind) >= 0).any():
                return False
        others = [other for other in self._instances if other.room == instance.room]
        return not any(
            _is_obstructed(instance, other) or _is_obstructed(other, instance) for other in others
        )


def _is_obstructed(instance: FurnitureInstance, other: FurnitureInstance) -> bool:
    """Return whether `other` overlaps `instance` or the aisle in front of it."""
    if ObjectClass.RUG in (instance.kind, other.kind):
        return False
    if instance.kind in _WALL_MOUNTED or other.kind in _WALL_MOUNTED:
        has_low_furniture = any(
            member.kind
            in (ObjectClass.SOFA, ObjectClass.BED, ObjectClass.ARMCHAIR, ObjectClass.DRESSER)
            for member in (instance, other)
        )
        return not has_low_furniture and instance.footprint.expand_by(0.15).overlaps_rect(
            other.footprint
        )
    if instance.kind in (ObjectClass.CHAIR, ObjectClass.COFFEE_TABLE, ObjectClass.DINING_TABLE):
        return instance.footprint.expand_by(_AISLE_M).overlaps_rect(other.footprint)
    x, y = instance.pose.to_odom((_AISLE_M, 0.0))
    aisle = replace(instance, pose=Pose(x, y, instance.pose.yaw)).footprint
    return any(
        rect.expand_by(0.04).overlaps_rect(other.footprint) for rect in (instance.footprint, aisle)
    )
