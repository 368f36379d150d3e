"""Scenes as binary glTF files."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from vil_nav.atomic_write import write_atomically
from vil_nav.errors import ConfigError
from vil_nav.geometry import Array
from vil_sim.gltf.reader import read_glb_meshes
from vil_sim.gltf.scene_files import UpAxis
from vil_sim.gltf.storeys import SLAB_M, Layers, fit_floor_slope
from vil_sim.rendering.axes import from_y_up, to_y_up
from vil_sim.rendering.meshes import Mesh
from vil_sim.rendering.scene import Scene

_MAX_STOREY_HEIGHT_M = 4.5
_Z_UP_TO_Y_UP = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])
_PALETTE_SIDE = 512


class GlbScene(Scene):
    """One storey of a GLB. `notes` describe each ambiguity, and how to resolve it."""

    up_axis: UpAxis
    storey_heights_m: list[float]
    floor_slope: float
    notes: list[str]


def load_glb(
    path: Path, up_axis: UpAxis | None = None, floor_height_m: float | None = None
) -> GlbScene:
    """Load the floor near `floor_height_m`, or else the lowest large one, in Habitat's x and y.

    A sloped floor is levelled by a vertical shear, which leaves every x and y unchanged.
    """
    meshes = read_glb_meshes(path)
    up_axis, notes = (up_axis, []) if up_axis else infer_up_axis(path, meshes)
    triangles = _to_z_up(np.concatenate([mesh.triangles for mesh in meshes]), up_axis)
    gradient, centre_xy = fit_floor_slope(triangles, floor_height_m)
    triangles[..., 2] -= (triangles[..., :2] - centre_xy) @ gradient
    layers = Layers(triangles)
    floor_m, storeys_m = layers.find_floor_height_m(floor_height_m), layers.find_storey_heights_m()
    if floor_m is None:
        raise _create_no_floor_error(path, up_axis, floor_height_m, storeys_m)
    storeys_m = sorted([floor_m, *(z_m for z_m in storeys_m if abs(z_m - floor_m) > SLAB_M)])
    if floor_height_m is None and len(storeys_m) > 1:
        notes.append(
            f"{path.name} has storeys at {_format_heights(storeys_m)}, and the one at "
            f"{_format_heights([floor_m])} is used. To choose, set floor_height_m in the routes "
            "file, or give `vil-nav plan` --floor-height."
        )
    for note in notes:
        logging.getLogger(__name__).warning("Note: %s", note)
    triangles[..., 2] -= floor_m
    groups = np.split(
        triangles, np.cumsum([len(mesh.triangles) for mesh in meshes[:-1]], dtype=int)
    )
    shifted_meshes = [
        replace(mesh, triangles=group) for mesh, group in zip(meshes, groups, strict=True)
    ]
    scene = GlbScene(shifted_meshes, floor_z_m=floor_m)
    scene.up_axis, scene.storey_heights_m, scene.notes = up_axis, storeys_m, notes
    scene.floor_slope = float(np.linalg.norm(gradient))
    return scene


def infer_up_axis(path: Path, meshes: Sequence[Mesh] | None = None) -> tuple[UpAxis, list[str]]:
    """Return the up axis, and a note if the file is ambiguous.

    glTF says y is up, but Habitat's scenes, which come with a navmesh, have z up. So does a file
    that would otherwise be taller than a storey and than it is deep, if it then has a floor.
    """
    if path.with_suffix(".navmesh").exists():
        return "z", []
    triangles = np.concatenate([mesh.triangles for mesh in meshes or read_glb_meshes(path)])
    _, y_m, z_m = np.ptp(triangles.reshape(-1, 3), axis=0)
    if y_m <= z_m:
        return "y", []
    y_floor_m2, z_floor_m2 = (
        Layers(_to_z_up(triangles, axis)).areas_m2.max(initial=0) for axis in ("y", "z")
    )
    axis: UpAxis = "z" if y_m > _MAX_STOREY_HEIGHT_M and z_floor_m2 > 0.1 * y_floor_m2 else "y"
    return axis, [
        f"The up axis of {path.name} is ambiguous: it spans {y_m:.1f} m along y and {z_m:.1f} m "
        f"along z, and {axis} is used. To choose, set up_axis in the routes file, or give "
        "`vil-nav plan` --up-axis."
    ]


def _to_z_up(points: Array, up_axis: str) -> Array:
    return from_y_up(points @ _Z_UP_TO_Y_UP.T if up_axis == "z" else points)


def _format_heights(heights_m: Sequence[float]) -> str:
    return ", ".join(f"{round(height_m, 2) + 0:.2f}" for height_m in heights_m) + " m"


def _create_no_floor_error(
    path: Path, up_axis: UpAxis, floor_height_m: float | None, storeys_m: list[float]
) -> ConfigError:
    if floor_height_m is None or not storeys_m:
        return ConfigError(
            f"The scene {path} has no floor with {up_axis} up.",
            "Check that it is in metres. If the other axis is up, set up_axis or --up-axis.",
        )
    return ConfigError(
        f"The scene {path} has no floor within {SLAB_M} m of floor_height_m={floor_height_m:g}.",
        f"With {up_axis} up, its storeys are at {_format_heights(storeys_m)}.",
    )


def save_glb(scene: Scene, path: Path) -> None:
    """Write `scene` to `path` with y up and baked lighting, because Habitat renders unlit."""
    meshes = []
    for texture, triangles, uv, tint in scene.list_surfaces():
        if texture is None:
            meshes.append(_build_palette_mesh(triangles, tint))
            continue
        tints, group = np.unique(np.rint(tint * 64) / 64, axis=0, return_inverse=True)
        image = Image.fromarray(texture)
        for index, factor in enumerate(tints):
            meshes.append(
                _build_textured_mesh(triangles[group == index], uv[group == index], image, factor)
            )
    write_atomically(path, trimesh.Scene(meshes).export(file_type="glb"))


def _build_palette_mesh(triangles: Array, tint: Array) -> trimesh.Trimesh:
    """Merge untextured faces into one mesh with a palette texture, to reduce draw calls."""
    colours, index = np.unique(np.rint(tint * 63).astype(np.uint8), axis=0, return_inverse=True)
    palette = np.zeros((_PALETTE_SIDE, _PALETTE_SIDE, 3), np.uint8)
    palette.reshape(-1, 3)[: len(colours)] = colours * (255 / 63)
    texels = (np.column_stack(np.divmod(index, _PALETTE_SIDE)[::-1]) + 0.5) / _PALETTE_SIDE
    uv = np.repeat(texels[:, None], 3, axis=1)
    return _build_textured_mesh(triangles, uv, Image.fromarray(palette[::-1]), np.ones(3))


def _build_textured_mesh(
    triangles: Array, uv: Array, image: Image.Image, factor: Array
) -> trimesh.Trimesh:
    # Both windings: the ray caster sees faces from either side, and Habitat only from the front.
    faces = np.arange(triangles.size // 3).reshape(-1, 3)
    colour = np.rint(255 * np.append(factor, 1)).astype(np.uint8)
    material = PBRMaterial(baseColorTexture=image, baseColorFactor=colour, metallicFactor=0)
    return trimesh.Trimesh(
        to_y_up(triangles).reshape(-1, 3),
        np.vstack([faces, faces[:, ::-1]]),
        visual=TextureVisuals(uv.reshape(-1, 2), material),
        process=False,
    )
