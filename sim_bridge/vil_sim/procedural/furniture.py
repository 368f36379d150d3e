"""Built-in parametric furniture: the geometry and the size range of each object class."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vil_sim.procedural import materials
from vil_sim.procedural.furniture_builder import FurnitureBuilder, Span, divide_span
from vil_sim.procedural.materials import (
    BLACK,
    PORCELAIN,
    STEEL,
    make_patterned_material,
    scale_brightness,
)
from vil_sim.procedural.semantic_classes import ObjectClass
from vil_sim.rendering.meshes import (
    Material,
    build_box,
    build_cone,
    build_leaf,
    build_textured_quad,
)

FULL_SPAN = (0.0, 1.0)
_EMISSIVE = Material((1.5, 1.4, 1.1))


def _build_seating(builder: FurnitureBuilder) -> None:
    is_soft, is_raised, has_pillows = builder.style
    shape = "cushion" if is_soft else "box"
    leg_height = 0.17 if is_raised else 0.03
    arm_width = 0.19 / builder.size_m[0]
    builder.add_legs(leg_height, builder.wood)
    builder.add_box(
        (0.02, 0.98), (0.02, 0.96), (leg_height, 0.38), scale_brightness(builder.fabric, 0.8)
    )
    builder.add_box(
        FULL_SPAN, (0, 0.2), (leg_height, 0.9), scale_brightness(builder.fabric, 0.85), shape
    )
    builder.add_mirrored_boxes((0, arm_width), FULL_SPAN, (leg_height, 0.72), builder.fabric, shape)
    for seat in divide_span((arm_width, 1 - arm_width), max(1, round(builder.size_m[0] / 0.8))):
        builder.add_box(seat, (0.2, 1), (0.35, 0.55), builder.fabric, "cushion")
        builder.add_box(seat, (0.12, 0.38), (0.52, 1), builder.fabric, "cushion")
    if has_pillows:
        builder.add_mirrored_boxes(
            (arm_width, arm_width + 0.36 / builder.size_m[0]),
            (0.35, 0.52),
            (0.54, 0.9),
            builder.sample_accent(),
            "cushion",
        )


def _build_chair(builder: FurnitureBuilder) -> None:
    is_slatted, is_padded, is_metal = builder.style
    frame = STEEL if is_metal else builder.wood
    builder.add_legs(0.47, frame)
    builder.add_box(
        FULL_SPAN,
        FULL_SPAN,
        (0.46, 0.53),
        builder.fabric if is_padded else builder.wood,
        "cushion" if is_padded else "box",
    )
    builder.add_mirrored_boxes((0.03, 0.13), (0.02, 0.1), (0.5, 1), frame)
    builder.add_box(
        (0.03, 0.97),
        (0.02, 0.1),
        (0.88 if is_slatted else 0.68, 1),
        builder.fabric if is_padded else builder.wood,
    )
    for slat in divide_span((0.15, 0.85), 3, 0.07) if is_slatted else []:
        builder.add_box(slat, (0.03, 0.08), (0.5, 0.9), frame)


def _build_table(builder: FurnitureBuilder) -> None:
    is_oval, is_thick, has_tableware = builder.style
    top = 1 - (0.08 if is_thick else 0.04) / builder.size_m[2]
    builder.add_box(FULL_SPAN, FULL_SPAN, (top, 1), builder.wood, "cylinder" if is_oval else "box")
    if is_oval and is_thick:
        builder.add_box((0.42, 0.58), (0.38, 0.62), (0, top), builder.wood, "cylinder")
        builder.add_box((0.27, 0.73), (0.22, 0.78), (0, 0.05), builder.wood, "cylinder")
    else:
        builder.add_legs(top, builder.wood if is_thick else BLACK, 0.18 if is_oval else 0.04)
    if has_tableware:
        height_m = builder.size_m[2]
        builder.meshes.append(
            build_cone((0.05, 0.12), (height_m, height_m + 0.08), builder.sample_accent())
        )
        builder.add_mirrored_boxes((0.16, 0.32), (0.37, 0.63), (1, 1.02), PORCELAIN, "cylinder")


def _build_tv(builder: FurnitureBuilder) -> None:
    is_switched_on, is_closed, is_wide = builder.style
    if is_closed:
        builder.add_box(FULL_SPAN, (0, 0.93), (0, 0.36), builder.wood)
        builder.add_fronts((0.02, 0.98), (0.03, 0.34), (3, 1), builder.wood)
    else:
        builder.add_legs(0.36, builder.wood)
        for level in (0.1, 0.33):
            builder.add_box(FULL_SPAN, FULL_SPAN, (level, level + 0.03), builder.wood)
    margin = 0.03 if is_wide else 0.13
    builder.add_box((0.36, 0.64), (0.3, 0.7), (0.36, 0.38), BLACK)
    builder.add_box((0.47, 0.53), (0.42, 0.5), (0.36, 0.5), BLACK)
    builder.add_box((margin, 1 - margin), (0.45, 0.55), (0.44, 1), BLACK)
    screen = make_patterned_material(
        "art", (0.8, 0.8, 1) if is_switched_on else (0.14, 0.15, 0.18), 1, builder.rng
    )
    width_m, depth_m, height_m = builder.size_m
    heights_m = (0.47 * height_m, 0.975 * height_m)
    builder.meshes.append(
        build_textured_quad(width_m * (0.95 - 2 * margin), 0.06 * depth_m, heights_m, screen)
    )


def _build_bookcase(builder: FurnitureBuilder) -> None:
    has_back_panel, has_divider, is_full = builder.style
    builder.add_mirrored_boxes((0, 0.03), FULL_SPAN, FULL_SPAN, builder.wood)
    if has_back_panel:
        builder.add_box(FULL_SPAN, (0, 0.05), FULL_SPAN, scale_brightness(builder.wood, 0.55))
    if has_divider:
        builder.add_box((0.485, 0.515), FULL_SPAN, FULL_SPAN, builder.wood)
    builder.add_box(FULL_SPAN, FULL_SPAN, (0.985, 1), builder.wood)
    for low, high in divide_span((0.02, 0.985), 5):
        builder.add_box(FULL_SPAN, FULL_SPAN, (low, low + 0.015), builder.wood)
        for spine in divide_span((0.04, 0.96), 16, 0.003):
            if builder.rng.random() < (0.92 if is_full else 0.62):
                builder.add_box(
                    spine,
                    (0.1, 0.85),
                    (low, high - builder.rng.uniform(0.03, 0.08)),
                    builder.sample_accent(),
                )


def _build_fireplace(builder: FurnitureBuilder) -> None:
    is_brick, is_lit, has_chimney = builder.style
    stone = (
        make_patterned_material("bricks", (0.72, 0.4, 0.3), 0.7, builder.rng)
        if is_brick
        else Material((0.85, 0.83, 0.8))
    )
    builder.add_mirrored_boxes((0.04, 0.24), (0, 0.8), (0, 0.95), stone)
    builder.add_box((0.24, 0.76), (0, 0.8), (0.66, 0.95), stone)
    builder.add_box((0.24, 0.76), (0, 0.3), (0, 0.66), BLACK)
    builder.add_box(FULL_SPAN, FULL_SPAN, (0, 0.07), scale_brightness(stone, 0.6))
    builder.add_box(FULL_SPAN, (0, 0.95), (0.94, 1), builder.wood)
    builder.add_box((0.3, 0.7), (0.35, 0.7), (0.07, 0.17), Material((0.3, 0.18, 0.1)), "cushion")
    for flame in divide_span((0.34, 0.66), 4) if is_lit else []:
        colour = Material((1.6, builder.rng.uniform(0.5, 1.1), 0.1))
        builder.add_box(flame, (0.45, 0.6), (0.14, builder.rng.uniform(0.3, 0.5)), colour, "ball")
    if has_chimney:
        builder.add_box((0.14, 0.86), (0, 0.6), (1, 2.4 / builder.size_m[2]), stone)


def _build_piano(builder: FurnitureBuilder) -> None:
    is_lacquered, has_sheet_music, has_legs = builder.style
    body_material = Material((0.1, 0.09, 0.09)) if is_lacquered else builder.wood
    builder.add_box(FULL_SPAN, (0, 0.55), FULL_SPAN, body_material)
    builder.add_box(FULL_SPAN, (0.55, 1), (0.5, 0.58), body_material)
    builder.add_mirrored_boxes((0, 0.04), (0.88 if has_legs else 0.55, 1), (0, 0.64), body_material)
    builder.add_box((0.04, 0.96), (0.62, 1), (0.58, 0.61), PORCELAIN)
    for index, key in enumerate(divide_span((0.04, 0.96), 28, 0.008)):
        if index % 7 not in (2, 6):
            builder.add_box(key, (0.62, 0.86), (0.61, 0.625), BLACK)
    builder.add_mirrored_boxes((0.45, 0.48), (0.55, 0.72), (0.03, 0.05), Material((0.85, 0.7, 0.3)))
    if has_sheet_music:
        builder.add_mirrored_boxes((0.35, 0.495), (0.55, 0.58), (0.68, 0.9), PORCELAIN)


def _build_bed(builder: FurnitureBuilder) -> None:
    is_padded, has_footboard, is_raised = builder.style
    builder.add_legs(0.2, builder.wood, 0.0)
    builder.add_box(FULL_SPAN, FULL_SPAN, (0.15 if is_raised else 0.02, 0.3), builder.wood)
    builder.add_box(
        FULL_SPAN,
        (0, 0.05),
        (0.1, 1),
        *((builder.sample_accent(), "cushion") if is_padded else (builder.wood, "box")),
    )
    builder.add_box((0.02, 0.98), (0.04, 0.98), (0.26, 0.52), PORCELAIN, "cushion")
    builder.add_box(FULL_SPAN, (0.3, 0.99), (0.22, 0.57), builder.fabric, "cushion")
    builder.add_box(
        FULL_SPAN, (0.28, 0.4), (0.3, 0.59), scale_brightness(builder.fabric, 1.4), "cushion"
    )
    for pillow in divide_span((0.06, 0.94), 2 if builder.size_m[0] > 1.25 else 1, 0.02):
        builder.add_box(pillow, (0.06, 0.25), (0.5, 0.68), PORCELAIN, "cushion")
    if has_footboard:
        builder.add_box(FULL_SPAN, (0.975, 1), (0.1, 0.62), builder.wood)


def _build_dresser(builder: FurnitureBuilder) -> None:
    has_two_columns, is_raised, has_vase = builder.style
    leg_height = 0.15 if is_raised else 0.02
    builder.add_legs(leg_height, builder.wood)
    builder.add_box((0.02, 0.98), (0, 0.93), (leg_height, 0.96), builder.wood)
    builder.add_box(FULL_SPAN, FULL_SPAN, (0.96, 1), scale_brightness(builder.wood, 1.15))
    builder.add_fronts(
        (0.04, 0.96), (leg_height + 0.02, 0.95), (1 + has_two_columns, 4 - is_raised), builder.wood
    )
    if has_vase:
        builder.add_box((0.15, 0.28), (0.3, 0.6), (1, 1.25), builder.sample_accent(), "ball")


def _build_wardrobe(builder: FurnitureBuilder) -> None:
    has_three_doors, has_drawers, has_cornice = builder.style
    builder.add_box((0.01, 0.99), (0, 0.93), FULL_SPAN, builder.wood)
    builder.add_fronts(
        (0.02, 0.98), (0.22 if has_drawers else 0.03, 0.96), (2 + has_three_doors, 1), builder.wood
    )
    if has_drawers:
        builder.add_fronts((0.02, 0.98), (0.02, 0.22), (1, 2), builder.wood)
    if has_cornice:
        builder.add_box(FULL_SPAN, FULL_SPAN, (0.965, 1.005), scale_brightness(builder.wood, 0.75))


def _build_desk(builder: FurnitureBuilder) -> None:
    has_drawers, has_laptop, has_side_panels = builder.style
    builder.add_box(FULL_SPAN, FULL_SPAN, (0.95, 1), builder.wood)
    if has_side_panels:
        builder.add_mirrored_boxes((0, 0.03), FULL_SPAN, (0, 0.95), builder.wood)
    else:
        builder.add_legs(0.95, STEEL)
    if has_drawers:
        builder.add_box((0.68, 0.97), (0, 0.93), (0.05, 0.95), builder.wood)
        builder.add_fronts((0.69, 0.96), (0.07, 0.93), (1, 3), builder.wood)
    x, z = ((0.37, 0.63), (1.0, 1.32)) if has_laptop else ((0.29, 0.71), (1.14, 1.62))
    builder.add_box(x, (0.25, 0.29), z, BLACK)
    screen = Material(materials.sample_colour(builder.rng, (0.1, 0.6), (0.2, 1)))
    builder.add_box((x[0] + 0.015, x[1] - 0.015), (0.29, 0.295), (z[0] + 0.03, z[1] - 0.03), screen)
    builder.add_box((0.47, 0.53), (0.18, 0.25), (1, 1.2), STEEL)
    builder.add_box(
        (0.36, 0.64),
        (0.3, 0.65) if has_laptop else (0.55, 0.78),
        (1, 1.03),
        scale_brightness(STEEL, 0.5),
    )
    builder.add_box((0.06, 0.22), (0.3, 0.75), (1, 1.07), builder.sample_accent())


def _build_fridge(builder: FurnitureBuilder) -> None:
    is_steel, is_side_by_side, has_bottom_freezer = builder.style
    body_material = STEEL if is_steel else PORCELAIN
    builder.add_box(FULL_SPAN, (0, 0.93), FULL_SPAN, scale_brightness(body_material, 0.9))
    split_height = 0.36 if has_bottom_freezer else 0.7
    builder.add_fronts(
        FULL_SPAN,
        (0.03, split_height),
        (1 + (is_side_by_side and not has_bottom_freezer), 1),
        body_material,
    )
    builder.add_fronts(FULL_SPAN, (split_height, 1), (1 + is_side_by_side, 1), body_material)
    for _ in range(builder.rng.randrange(4)):
        x, z = builder.rng.uniform(0.2, 0.7), builder.rng.uniform(0.5, 0.9)
        builder.add_box((x, x + 0.12), (0.97, 0.975), (z, z + 0.06), builder.sample_accent())


def _build_stove(builder: FurnitureBuilder) -> None:
    is_steel, has_hood, has_back_panel = builder.style
    body_material = STEEL if is_steel else PORCELAIN
    builder.add_box(FULL_SPAN, (0, 0.94), (0, 0.98), body_material)
    builder.add_box((0.02, 0.98), (0.02, 0.92), (0.98, 0.99), scale_brightness(body_material, 0.55))
    builder.add_box((0.12, 0.88), (0.94, 0.96), (0.22, 0.66), BLACK)
    builder.add_box((0.1, 0.9), (0.96, 1), (0.71, 0.74), scale_brightness(STEEL, 0.6))
    for y in ((0.1, 0.42), (0.54, 0.86)):
        builder.add_mirrored_boxes((0.1, 0.42), y, (0.99, 1.015), BLACK, "cylinder")
    for knob in divide_span((0.08, 0.92), 5, 0.045):
        builder.add_box(knob, (0.92, 0.99), (0.84, 0.91), BLACK, "ball")
    builder.add_box((0.1, 0.42), (0.1, 0.42), (1.01, 1.16), STEEL, "cylinder")
    if has_back_panel:
        builder.add_box(FULL_SPAN, (0, 0.08), (0.98, 1.18), body_material)
    if has_hood:
        builder.add_box(FULL_SPAN, (0, 0.8), (1.8, 1.9), STEEL)
        builder.add_box((0.32, 0.68), (0, 0.4), (1.9, 2.7), STEEL)


def _add_tap(builder: FurnitureBuilder, x: float, z: float) -> None:
    half_width, height = 0.018 / builder.size_m[0], 0.2 / builder.size_m[2]
    builder.add_box((x - half_width, x + half_width), (0.07, 0.13), (z, z + height), STEEL)
    builder.add_box(
        (x - half_width, x + half_width), (0.07, 0.36), (z + 0.85 * height, z + height), STEEL
    )


def _build_counter(builder: FurnitureBuilder) -> None:
    has_wall_units, is_painted, has_dark_top = builder.style
    doors = (
        Material(materials.sample_colour(builder.rng, (0, 0.4), (0.5, 1)))
        if is_painted
        else builder.wood
    )
    unit_count = round(builder.size_m[0] / 0.5)
    builder.add_box(FULL_SPAN, (0, 0.93), (0, 0.95), doors)
    builder.add_fronts(FULL_SPAN, (0.1, 0.76), (unit_count, 1), doors)
    builder.add_fronts(FULL_SPAN, (0.76, 0.94), (unit_count, 1), doors)
    builder.add_box(
        FULL_SPAN,
        FULL_SPAN,
        (0.95, 1),
        make_patterned_material(
            "weave", (0.2,) * 3 if has_dark_top else (0.9,) * 3, 0.6, builder.rng
        ),
    )
    builder.add_box(
        FULL_SPAN,
        (0, 0.02),
        (1, 1.6),
        make_patterned_material("tiles", builder.sample_accent().colour, 0.3, builder.rng),
    )
    builder.add_box((0.2, 0.48), (0.2, 0.85), (1, 1.008), scale_brightness(STEEL, 0.7))
    _add_tap(builder, 0.34, 1)
    builder.add_box((0.75, 0.83), (0.2, 0.5), (1, 1.22), builder.sample_accent(), "cylinder")
    for unit in divide_span(FULL_SPAN, unit_count, 0.004) if has_wall_units else []:
        builder.add_box(unit, (0, 0.55), (1.6, 2.35), doors)


def _build_toilet(builder: FurnitureBuilder) -> None:
    is_lid_up, is_rounded, has_wooden_seat = builder.style
    seat = builder.wood if has_wooden_seat else scale_brightness(PORCELAIN, 0.92)
    builder.add_box(
        FULL_SPAN, (0, 0.3), (0.45, 0.96), PORCELAIN, "cushion" if is_rounded else "box"
    )
    builder.add_box(FULL_SPAN, (0, 0.32), (0.95, 0.99), scale_brightness(PORCELAIN, 0.9))
    builder.add_box((0.42, 0.58), (0.1, 0.2), (0.99, 1.01), STEEL, "cylinder")
    builder.add_box(
        (0.22, 0.78), (0.12, 0.78), (0, 0.35), scale_brightness(PORCELAIN, 0.85), "cylinder"
    )
    builder.add_box((0.04, 0.96), (0.24, 1), (0.17, 0.55), PORCELAIN, "ball")
    builder.add_box((0.02, 0.98), (0.28, 1), (0.47, 0.55), seat, "cylinder")
    if is_lid_up:
        builder.add_box(
            (0.22, 0.78), (0.42, 0.88), (0.55, 0.556), Material((0.35, 0.42, 0.48)), "cylinder"
        )
        builder.add_box((0.04, 0.96), (0.3, 0.36), (0.54, 1.08), seat, "ball")


def _build_bathtub(builder: FurnitureBuilder) -> None:
    is_tiled, is_filled, has_shower = builder.style
    side = (
        make_patterned_material("tiles", builder.sample_accent().colour, 0.4, builder.rng)
        if is_tiled
        else PORCELAIN
    )
    for z, material in (((0, 0.92), side), ((0.92, 1), PORCELAIN)):
        builder.add_mirrored_boxes((0, 0.06), FULL_SPAN, z, material)
        for y in ((0, 0.13), (0.87, 1)):
            builder.add_box((0.06, 0.94), y, z, material)
    inside = Material((0.55, 0.78, 0.88)) if is_filled else scale_brightness(PORCELAIN, 0.72)
    builder.add_box((0.06, 0.94), (0.13, 0.87), (0, 0.7 if is_filled else 0.25), inside)
    _add_tap(builder, 0.2, 1)
    if has_shower:
        builder.add_box((0.19, 0.21), (0, 0.05), (1, 3.5), STEEL)
        builder.add_box((0.14, 0.26), (0.04, 0.34), (3.45, 3.52), STEEL, "cylinder")


def _build_sink(builder: FurnitureBuilder) -> None:
    has_cabinet, is_oval, has_round_mirror = builder.style
    if has_cabinet:
        builder.add_box(FULL_SPAN, (0, 0.93), (0.08, 0.84), builder.wood)
        builder.add_fronts(FULL_SPAN, (0.1, 0.82), (2, 1), builder.wood)
    else:
        builder.add_box((0.36, 0.64), (0.1, 0.55), (0, 0.85), PORCELAIN, "cylinder")
    builder.add_box(FULL_SPAN, FULL_SPAN, (0.83, 1), PORCELAIN, "cylinder" if is_oval else "box")
    builder.add_box((0.16, 0.84), (0.22, 0.88), (1, 1.005), Material((0.62, 0.67, 0.7)), "cylinder")
    _add_tap(builder, 0.5, 1)
    mirror = make_patterned_material("plaster", (0.68, 0.8, 0.86), 1, builder.rng)
    builder.add_box(
        (0.05, 0.95), (0, 0.06), (1.35, 2.15), mirror, "ball" if has_round_mirror else "box"
    )


def _build_washing_machine(builder: FurnitureBuilder) -> None:
    is_grey, has_dark_rim, has_detergent = builder.style
    builder.add_box(FULL_SPAN, (0, 0.92), FULL_SPAN, STEEL if is_grey else PORCELAIN)
    builder.add_box(
        (0.13, 0.87),
        (0.88, 0.97),
        (0.18, 0.71),
        scale_brightness(STEEL, 0.35 if has_dark_rim else 1),
        "ball",
    )
    builder.add_box((0.23, 0.77), (0.9, 1), (0.25, 0.64), Material((0.08, 0.1, 0.16)), "ball")
    builder.add_box((0.06, 0.34), (0.92, 0.935), (0.85, 0.95), scale_brightness(STEEL, 0.8))
    builder.add_box((0.66, 0.93), (0.92, 0.935), (0.86, 0.94), BLACK)
    builder.add_box(
        (0.44, 0.56), (0.89, 0.97), (0.855, 0.945), scale_brightness(STEEL, 0.5), "ball"
    )
    if has_detergent:
        builder.add_box((0.15, 0.4), (0.2, 0.4), (1, 1.3), builder.sample_accent(), "cushion")


def _build_plant(builder: FurnitureBuilder) -> None:
    is_tree, has_broad_leaves, has_tall_pot = builder.style
    rng, max_radius_m, height_m = builder.rng, builder.size_m[0] / 2, builder.size_m[2]
    pot_m = 0.42 if has_tall_pot else 0.26
    builder.meshes.append(build_cone((0.12, 0.18), (0, pot_m), builder.sample_accent()))
    if is_tree:
        builder.meshes.append(
            build_cone((0.025, 0.015), (pot_m, height_m - 0.2), Material((0.3, 0.2, 0.1)))
        )
    for _ in range(45 if has_broad_leaves else 80):
        azimuth_rad, radius_m = rng.uniform(0, math.tau), rng.uniform(0.4, 1) * max_radius_m
        tip_m = rng.uniform(0.5, 1) * height_m
        tip = (radius_m * math.cos(azimuth_rad), radius_m * math.sin(azimuth_rad), tip_m)
        base_m = tip_m + rng.uniform(-0.25, 0.05) if is_tree else pot_m
        green = Material((rng.uniform(0.08, 0.3), rng.uniform(0.3, 0.62), rng.uniform(0.08, 0.2)))
        builder.meshes.append(
            build_leaf((0, 0, base_m), tip, 0.16 if has_broad_leaves else 0.08, green)
        )


def _build_lamp(builder: FurnitureBuilder) -> None:
    has_drum_shade, is_lit, is_wooden = builder.style
    radius_m = builder.size_m[0] / 2
    height_m = builder.size_m[2]
    stem = builder.wood if is_wooden else BLACK
    shade = (
        _EMISSIVE if is_lit else Material(materials.sample_colour(builder.rng, (0, 0.5), (0.7, 1)))
    )
    builder.meshes += [
        build_cone((0.16, 0.12), (0, 0.09), stem),
        build_cone((0.025, 0.02), (0, height_m - 0.2), stem),
        build_cone(
            (radius_m, radius_m * (1 if has_drum_shade else 0.55)),
            (height_m - 0.34, height_m),
            shade,
        ),
    ]


def _build_painting(builder: FurnitureBuilder) -> None:
    width_m, depth_m, height_m = builder.size_m
    low_m, border_m = 1.55 - height_m / 2, 0.09 if builder.style[0] else 0.04
    builder.add_box(
        FULL_SPAN,
        FULL_SPAN,
        (low_m / height_m, low_m / height_m + 1),
        builder.wood if builder.style[1] else BLACK,
    )
    heights_m = (low_m + border_m, low_m + height_m - border_m)
    canvas = make_patterned_material("art", (1, 1, 1), 1, builder.rng)
    builder.meshes.append(
        build_textured_quad(width_m - 2 * border_m, depth_m / 2 + 0.002, heights_m, canvas)
    )


def _build_window(builder: FurnitureBuilder) -> None:
    width_m, depth_m, height_m = builder.size_m
    view = make_patterned_material("outdoors", (1.5, 1.5, 1.5), 1, builder.rng)
    builder.meshes.append(
        build_textured_quad(width_m, -depth_m / 2 + 0.01, (0.42 * height_m, height_m), view)
    )
    for x in np.linspace(0, 0.96, 3 + builder.style[0]):
        builder.add_box((x, x + 0.04), FULL_SPAN, (0.42, 1), PORCELAIN)
    for z in np.linspace(0.41, 0.98, 2 + builder.style[1]):
        builder.add_box(FULL_SPAN, FULL_SPAN, (z, z + 0.025), PORCELAIN)
    if builder.style[2]:
        builder.add_mirrored_boxes(
            (-0.08, 0.14),
            (0, 1.4),
            (0.15, 1.04),
            make_patterned_material("stripes", builder.fabric.colour, 0.4, builder.rng),
        )


def _build_rug(builder: FurnitureBuilder) -> None:
    width_m, depth_m, _ = builder.size_m
    weave = make_patterned_material(
        "ornament" if builder.style[0] else "weave", builder.fabric.colour, 1, builder.rng
    )
    shape = "cylinder" if builder.style[1] and builder.style[2] else "box"
    rug = build_box(
        (-width_m / 2, -depth_m / 2, 0), (width_m / 2, depth_m / 2, 0.012), weave, shape
    )
    builder.meshes.append(replace(rug, uv=rug.triangles[..., :2] / (width_m, depth_m) + 0.5))


# For each class: its builder, then the ranges of its width, depth and height in metres.
FURNITURE_SPECS: dict[ObjectClass, tuple[Callable[[FurnitureBuilder], None], Span, Span, Span]] = {
    ObjectClass.SOFA: (_build_seating, (1.7, 2.4), (0.85, 1.0), (0.78, 0.95)),
    ObjectClass.ARMCHAIR: (_build_seating, (0.8, 1.0), (0.8, 0.9), (0.8, 1.0)),
    ObjectClass.CHAIR: (_build_chair, (0.42, 0.48), (0.42, 0.48), (0.86, 1.0)),
    ObjectClass.COFFEE_TABLE: (_build_table, (0.8, 1.2), (0.5, 0.65), (0.36, 0.46)),
    ObjectClass.DINING_TABLE: (_build_table, (1.2, 1.8), (0.8, 1.0), (0.73, 0.78)),
    ObjectClass.TV: (_build_tv, (1.1, 1.6), (0.36, 0.45), (1.2, 1.45)),
    ObjectClass.BOOKCASE: (_build_bookcase, (0.8, 1.4), (0.3, 0.38), (1.6, 2.1)),
    ObjectClass.FIREPLACE: (_build_fireplace, (1.2, 1.6), (0.4, 0.5), (1.05, 1.3)),
    ObjectClass.PIANO: (_build_piano, (1.4, 1.55), (0.58, 0.66), (1.15, 1.3)),
    ObjectClass.BED: (_build_bed, (1.0, 1.8), (2.0, 2.15), (0.95, 1.2)),
    ObjectClass.DRESSER: (_build_dresser, (0.8, 1.4), (0.42, 0.5), (0.8, 1.1)),
    ObjectClass.WARDROBE: (_build_wardrobe, (1.1, 1.8), (0.55, 0.62), (1.95, 2.2)),
    ObjectClass.DESK: (_build_desk, (1.2, 1.6), (0.6, 0.75), (0.73, 0.77)),
    ObjectClass.FRIDGE: (_build_fridge, (0.62, 0.9), (0.65, 0.72), (1.6, 1.95)),
    ObjectClass.STOVE: (_build_stove, (0.6, 0.8), (0.6, 0.66), (0.88, 0.92)),
    ObjectClass.COUNTER: (_build_counter, (1.4, 2.4), (0.6, 0.64), (0.88, 0.92)),
    ObjectClass.TOILET: (_build_toilet, (0.38, 0.45), (0.66, 0.74), (0.76, 0.84)),
    ObjectClass.BATHTUB: (_build_bathtub, (1.5, 1.8), (0.7, 0.82), (0.52, 0.6)),
    ObjectClass.SINK: (_build_sink, (0.55, 0.9), (0.44, 0.52), (0.82, 0.9)),
    ObjectClass.WASHING_MACHINE: (_build_washing_machine, (0.6, 0.68), (0.58, 0.65), (0.85, 0.95)),
    ObjectClass.PLANT: (_build_plant, (0.55, 0.75), (0.55, 0.75), (1.0, 1.7)),
    ObjectClass.LAMP: (_build_lamp, (0.4, 0.52), (0.4, 0.52), (1.45, 1.75)),
    ObjectClass.PAINTING: (_build_painting, (0.6, 1.3), (0.03, 0.04), (0.5, 0.95)),
    ObjectClass.WINDOW: (_build_window, (1.0, 1.9), (0.04, 0.05), (2.05, 2.25)),
    ObjectClass.RUG: (_build_rug, (1.4, 2.4), (1.0, 1.7), (0.012, 0.012)),
}
