"""Triangle meshes with one material each, from which scenes are built."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import trimesh

from vil_nav.geometry import Array, Pose

Colour = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Material:
    """A colour (0 to 1) times an optional uint8 texture, which repeats every `tile_m`."""

    colour: Colour
    texture: Array | None = None
    tile_m: float = 1.0


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles [N, 3, 3]. Without `uv` [N, 3, 2], the texture is projected along the axes."""

    triangles: Array
    material: Material
    uv: Array | None = None
    label: int = 0

    def transform_to(self, pose: Pose, label: int) -> "Mesh":
        triangles = self.triangles + np.array([0.0, 0.0, pose.z])
        triangles[..., :2] = pose.to_odom(triangles[..., :2])
        return replace(self, triangles=triangles, label=label)


@cache
def _get_unit_triangles(shape: str) -> Array:
    """A shape that fills the cube from 0 to 1."""
    if shape == "box":
        mesh = trimesh.creation.box()
    elif shape == "cylinder":
        mesh = trimesh.creation.cylinder(radius=0.5, height=1.0, sections=14)
    else:
        mesh = trimesh.creation.icosphere(subdivisions=2, radius=0.5)
    if shape == "cushion":
        mesh.vertices = np.sign(mesh.vertices) * np.abs(2 * mesh.vertices) ** 0.3 / 2
    return np.asarray(mesh.triangles) + 0.5


def build_box(
    low: Sequence[float], high: Sequence[float], material: Material, shape: str = "box"
) -> Mesh:
    """A box between two corners, or the upright cylinder, ball or cushion that fills it."""
    return Mesh(_get_unit_triangles(shape) * np.subtract(high, low) + low, material)


def build_cone(
    radii_m: tuple[float, float], heights_m: tuple[float, float], material: Material
) -> Mesh:
    """An upright cone about the origin, cut at its lower and upper radius."""
    triangles = _get_unit_triangles("cylinder") - (0.5, 0.5, 0.0)
    height_fraction = triangles[..., 2].copy()
    triangles[..., :2] *= 2 * np.interp(height_fraction, (0, 1), radii_m)[..., None]
    triangles[..., 2] = np.interp(height_fraction, (0, 1), heights_m)
    return Mesh(triangles, material)


def build_leaf(
    base: Sequence[float], tip: Sequence[float], width_m: float, material: Material
) -> Mesh:
    """A diamond from `base` to `tip`, arched upward."""
    start, end = np.asarray(base), np.asarray(tip)
    yaw_rad = math.atan2(end[1] - start[1], end[0] - start[0])
    side = np.array([-math.sin(yaw_rad), math.cos(yaw_rad), 0.3]) * width_m / 2
    middle = (start + end) / 2 + (0.0, 0.0, width_m / 2)
    corners = [[start, middle + side, end], [start, end, middle - side]]
    return Mesh(np.array(corners), material)


def build_textured_quad(
    width_m: float, front_m: float, heights_m: tuple[float, float], material: Material
) -> Mesh:
    """An upright rectangle facing +y that shows its texture once."""
    uv = np.array([[[0, 0], [1, 0], [1, 1]], [[0, 0], [1, 1], [0, 1]]], dtype=float)
    x, z = (uv[..., 0] - 0.5) * width_m, np.interp(uv[..., 1], (0, 1), heights_m)
    return Mesh(np.stack([x, np.full_like(x, front_m), z], axis=-1), material, uv * 0.999)


def extract_meshes(scene: trimesh.Scene, to_z_up: Callable[[Array], Array]) -> list[Mesh]:
    """Convert the geometry of `scene` to meshes, applying `to_z_up` to the vertices."""
    meshes = []
    for mesh in scene.dump():
        if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces):
            meshes += _split_by_material(mesh, to_z_up(np.asarray(mesh.triangles)))
    return meshes


def _split_by_material(mesh: trimesh.Trimesh, triangles: Array) -> list[Mesh]:
    visual = mesh.visual
    if not isinstance(visual, trimesh.visual.TextureVisuals):
        # Coarse colours keep the number of meshes small on a scan with a colour per vertex.
        colours = np.asarray(getattr(visual, "face_colors"))[:, :3] // 16  # noqa: B009
        palette, index = np.unique(colours, axis=0, return_inverse=True)
        groups = np.split(triangles[np.argsort(index)], np.cumsum(np.bincount(index))[:-1])
        return [Mesh(t, Material(tuple(c / 15))) for c, t in zip(palette, groups, strict=True)]
    material = visual.material
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is None or visual.uv is None:
        return [Mesh(triangles, Material(tuple(material.main_color[:3] / 255)))]
    texture = np.asarray(image.convert("RGB"))
    factor = getattr(material, "baseColorFactor", None)
    red, green, blue = (1.0, 1.0, 1.0) if factor is None else factor[:3] / 255
    return [Mesh(triangles, Material((red, green, blue), texture), visual.uv[mesh.faces])]
