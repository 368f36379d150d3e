"""Assembly of one parametric furniture model from primitives."""

from dataclasses import dataclass, field
from random import Random

from vil_sim.procedural import materials
from vil_sim.rendering.meshes import Material, Mesh, build_box

Span = tuple[float, float]


@dataclass
class FurnitureBuilder:
    """Collects the `meshes` of a model that is centred on the origin and faces +y.

    Spans are fractions of `size_m`: x and y from 0 to 1 (y = 0 is the back), z from the floor.
    `style` holds three shape flags; each of their eight combinations is one model.
    """

    rng: Random
    size_m: tuple[float, float, float]
    style: tuple[bool, bool, bool]
    fabric: Material
    wood: Material
    meshes: list[Mesh] = field(default_factory=list)

    def add_box(self, x: Span, y: Span, z: Span, material: Material, shape: str = "box") -> None:
        width_m, depth_m, height_m = self.size_m
        low, high = (
            ((x[end] - 0.5) * width_m, (y[end] - 0.5) * depth_m, z[end] * height_m)
            for end in (0, 1)
        )
        self.meshes.append(build_box(low, high, material, shape))

    def add_mirrored_boxes(
        self, x: Span, y: Span, z: Span, material: Material, shape: str = "box"
    ) -> None:
        """Add `shape` and its mirror image about x = 0.5."""
        self.add_box(x, y, z, material, shape)
        self.add_box((1 - x[1], 1 - x[0]), y, z, material, shape)

    def add_legs(self, top: float, material: Material, inset: float = 0.03) -> None:
        leg_width, leg_depth = 0.05 / self.size_m[0], 0.05 / self.size_m[1]
        for y in (inset, 1 - inset - leg_depth):
            self.add_mirrored_boxes(
                (inset, inset + leg_width), (y, y + leg_depth), (0, top), material
            )

    def add_fronts(self, x: Span, z: Span, grid: tuple[int, int], material: Material) -> None:
        """Add a `grid` (columns, rows) of drawers or doors with handles, over a dark gap."""
        self.add_box(x, (0.93, 0.95), z, materials.scale_brightness(material, 0.35))
        for left, right in divide_span(x, grid[0], 0.012 / self.size_m[0]):
            for low, high in divide_span(z, grid[1], 0.012 / self.size_m[2]):
                self.add_box((left, right), (0.94, 0.97), (low, high), material)
                centre_x, centre_z = (left + right) / 2, (low + high) / 2
                half_x, half_z = 0.07 / self.size_m[0], 0.012 / self.size_m[2]
                if (high - low) * self.size_m[2] > 0.6:
                    centre_x = right - half_x if centre_x < 0.5 else left + half_x
                    half_x, half_z = 0.012 / self.size_m[0], 0.12 / self.size_m[2]
                handle = materials.BLACK if sum(material.colour) > 1.6 else materials.STEEL
                self.add_box(
                    (centre_x - half_x, centre_x + half_x),
                    (0.97, 1),
                    (centre_z - half_z, centre_z + half_z),
                    handle,
                )

    def sample_accent(self) -> Material:
        return Material(materials.sample_colour(self.rng, (0.1, 0.8), (0.3, 0.95)))


def divide_span(span: Span, count: int, gap: float = 0.0) -> list[Span]:
    step = (span[1] - span[0]) / count
    return [(span[0] + i * step + gap, span[0] + (i + 1) * step - gap) for i in range(count)]
