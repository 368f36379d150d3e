"""Procedural textures and palettes."""

import colorsys
from functools import lru_cache
from random import Random

import cv2
import numpy as np

from vil_nav.geometry import Array
from vil_sim.rendering.meshes import Colour, Material

TEXTURE_PX = 64
NAMED_COLOURS: dict[str, Colour] = {
    "red": (0.68, 0.13, 0.13),
    "blue": (0.17, 0.29, 0.62),
    "green": (0.26, 0.5, 0.22),
    "yellow": (0.87, 0.73, 0.2),
    "orange": (0.87, 0.45, 0.14),
    "purple": (0.43, 0.22, 0.55),
    "brown": (0.42, 0.26, 0.15),
    "beige": (0.82, 0.74, 0.6),
    "grey": (0.5, 0.51, 0.53),
    "black": (0.12, 0.12, 0.13),
    "white": (0.93, 0.92, 0.9),
}
BLACK = Material((0.06, 0.06, 0.07))
STEEL = Material((0.66, 0.68, 0.7))
PORCELAIN = Material((0.96, 0.96, 0.95))


def _sample_uniform(rng: Random, *shape: int) -> Array:
    """Return values from 0 to 1 from Python's generator, because NumPy's streams may change."""
    return np.frombuffer(rng.randbytes(int(np.prod(shape))), np.uint8).reshape(shape) / 255


def _sample_smooth_noise(rng: Random, *knots: int) -> Array:
    return cv2.resize(
        _sample_uniform(rng, *knots), (TEXTURE_PX, TEXTURE_PX), interpolation=cv2.INTER_CUBIC
    )


@lru_cache(maxsize=256)
def generate_texture(pattern: str, variant: int) -> Array:
    rng = Random(f"{pattern}/{variant}")
    row, column = np.indices((TEXTURE_PX, TEXTURE_PX))
    match pattern:
        case "grain":
            value = 0.8 + 0.2 * _sample_smooth_noise(rng, 24, 3)
        case "planks":
            board = _sample_uniform(rng, 8, 3)[row // 8, (column + row // 8 * 23) % 64 // 32]
            value = (
                0.65
                + 0.22 * board
                + 0.13 * _sample_smooth_noise(rng, 40, 4)
                - 0.15 * (row % 8 == 0)
            )
        case "tiles":
            joint = (row % 32 == 0) | (column % 32 == 0)
            value = 0.88 + 0.12 * _sample_smooth_noise(rng, 6, 6) - 0.28 * joint
        case "chequer":
            value = (
                0.55
                + 0.4 * ((row // 32 + column // 32) % 2)
                + 0.05 * _sample_smooth_noise(rng, 6, 6)
            )
        case "bricks":
            shifted = (column + row // 8 % 2 * 8) % 64
            brick = 0.6 + 0.25 * _sample_uniform(rng, 8, 4)[row // 8, shifted // 16]
            value = np.where((row % 8 == 0) | (shifted % 16 == 0), 1.0, brick)
        case "stripes":
            value = 0.86 + 0.12 * (column // 8 % 2)
        case "weave":
            value = (
                0.85
                + 0.08 * _sample_smooth_noise(rng, 48, 48)
                + 0.07 * _sample_smooth_noise(rng, 7, 7)
            )
        case "ornament":
            ring = np.maximum(abs(row - 31.5), abs(column - 31.5)) // 4
            diamond = (abs(row - 31.5) + abs(column - 31.5)) // 6
            value = (
                0.45
                + 0.55
                * _sample_uniform(rng, 24, 3)[np.where(ring > 5, ring, diamond + 8).astype(int)]
            )
        case "art":
            value = (
                0.7 * _sample_smooth_noise(rng, 4, 4, 3)
                + 0.5 * _sample_smooth_noise(rng, 9, 9)[..., None]
                - 0.1
            )
        case "outdoors":
            foliage = (0.2, 0.4, 0.15) + 0.4 * _sample_smooth_noise(rng, 14, 14)[..., None]
            skyline = 28 + 22 * _sample_smooth_noise(rng, 1, 7)
            value = np.where((row > skyline)[..., None], foliage, (0.78, 0.88, 1.0))
        case _:
            value = 0.96 + 0.04 * _sample_smooth_noise(rng, 12, 12)
    rgb = np.broadcast_to(np.atleast_3d(value), (TEXTURE_PX, TEXTURE_PX, 3))
    return (255 * rgb.clip(0, 1)).astype(np.uint8)


def make_patterned_material(pattern: str, colour: Colour, tile_m: float, rng: Random) -> Material:
    variant_count = 10_000 if pattern in ("art", "ornament") else 8
    return Material(colour, generate_texture(pattern, rng.randrange(variant_count)), tile_m)


def sample_colour(
    rng: Random, saturation: tuple[float, float], value: tuple[float, float]
) -> Colour:
    return colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturation), rng.uniform(*value))


def sample_wood_colour(rng: Random) -> Colour:
    hue, saturation = rng.uniform(0.05, 0.11), rng.uniform(0.3, 0.65)
    return colorsys.hsv_to_rgb(hue, saturation, rng.uniform(0.3, 0.9))


def sample_wood(rng: Random) -> Material:
    if rng.random() < 0.25:
        return Material(NAMED_COLOURS[rng.choice(["white", "white", "black", "grey"])])
    return make_patterned_material("grain", sample_wood_colour(rng), 0.8, rng)


def scale_brightness(material: Material, gain: float) -> Material:
    red, green, blue = (min(1.0, channel * gain) for channel in material.colour)
    return Material((red, green, blue), material.texture, material.tile_m)


def sample_flooring(is_wet_room: bool, rng: Random) -> Material:
    """Wet rooms are mostly tiled, but no floor material identifies a room type."""
    if rng.random() < (0.7 if is_wet_room else 0.2):
        colour = sample_colour(rng, (0.0, 0.2), (0.2, 0.95))
        return make_patterned_material(
            rng.choice(["tiles", "tiles", "chequer"]), colour, rng.uniform(0.6, 1.3), rng
        )
    if is_wet_room or rng.random() < 0.65:
        return make_patterned_material(
            "planks", sample_wood_colour(rng), rng.uniform(1.0, 1.8), rng
        )
    return make_patterned_material(
        "weave", sample_colour(rng, (0.05, 0.35), (0.35, 0.85)), 1.0, rng
    )


def sample_wall_material(is_wet_room: bool, rng: Random) -> Material:
    is_saturated = rng.random() < 0.2
    colour = (
        sample_colour(rng, (0.2, 0.6), (0.4, 0.85))
        if is_saturated
        else sample_colour(rng, (0, 0.2), (0.78, 1))
    )
    if is_wet_room and rng.random() < 0.5:
        return make_patterned_material("tiles", colour, rng.uniform(0.4, 0.8), rng)
    return make_patterned_material(
        rng.choice([*["plaster"] * 8, "stripes", "bricks"]), colour, 0.9, rng
    )
