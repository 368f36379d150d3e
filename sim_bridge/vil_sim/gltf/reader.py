"""The triangles of a GLB's default scene, in the file's world coordinates."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from vil_nav.errors import ConfigError
from vil_nav.geometry import Array
from vil_sim.gltf.document import DRACO, Document, GltfError, Json
from vil_sim.gltf.materials import MaterialReader
from vil_sim.rendering.meshes import Mesh

MAX_TRIANGLE_COUNT = 50_000_000
MAX_INSTANCE_COUNT = 1_000_000
_TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN = 4, 5, 6
_REMEDY = "Give a binary glTF 2.0 file of a building, in metres, of at most 1 GiB."
# What indexing JSON that violates the schema raises.
_SCHEMA_ERRORS = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


def read_glb_meshes(path: Path) -> list[Mesh]:
    """Return at least one mesh, or raise a ConfigError that names the cause."""
    try:
        return _read_meshes(Document(path))
    except OSError as error:
        cause = error.strerror or str(error)
    except GltfError as error:
        cause = str(error)
    except _SCHEMA_ERRORS as error:
        cause = f"it is not valid glTF ({type(error).__name__}: {error})"
    raise ConfigError(f"The scene {path} cannot be read: {cause}.", _REMEDY)


def _read_meshes(document: Document) -> list[Mesh]:
    root, instances, triangle_count = document.root, [], 0
    for mesh_index, transforms in _find_mesh_instances(document):
        for primitive in _get_surface_primitives(root, mesh_index):
            accessor = primitive.get("indices", primitive["attributes"]["POSITION"])
            index_count = root["accessors"][accessor]["count"]
            is_list = primitive.get("mode", _TRIANGLES) == _TRIANGLES
            triangle_count += len(transforms) * max(index_count // 3 if is_list else index_count, 0)
        if triangle_count > MAX_TRIANGLE_COUNT:
            raise GltfError(f"it has over {MAX_TRIANGLE_COUNT} triangles, counting instances")
        instances.append((mesh_index, transforms))
    materials = MaterialReader(document)
    meshes_by_index = {index: _read_mesh(document, materials, index) for index in dict(instances)}
    meshes = [
        _instantiate_mesh(mesh, transforms)
        for index, transforms in instances
        for mesh in meshes_by_index[index]
    ]
    if not meshes:
        used = ", ".join(root.get("extensionsUsed", []))
        raise GltfError(
            "it holds no triangles (point clouds and splats are not supported)"
            + (f", and uses {used}" if used else "")
        )
    if not all(np.isfinite(mesh.triangles).all() for mesh in meshes):
        raise GltfError("it has vertex positions that are NaN or infinite")
    return meshes


def _find_mesh_instances(document: Document) -> Iterator[tuple[int, Array]]:
    """Yield each node's mesh index, with the world transform [N, 4, 4] of each instance."""
    root = document.root
    scene = root["scenes"][root.get("scene", 0)] if root.get("scenes") else {}
    stack, visited = [(index, np.eye(4)) for index in scene.get("nodes", [])], set()
    while stack:
        index, parent_transform = stack.pop()
        if index in visited:
            raise GltfError(f"node {index} has several parents, or is its own ancestor")
        visited.add(index)
        node = root["nodes"][index]
        extensions = node.get("extensions", {})
        if not extensions.get("KHR_node_visibility", {}).get("visible", True):
            continue
        matrix = np.reshape(node.get("matrix", np.eye(4)), (4, 4)).T
        transform = parent_transform @ matrix @ _compose_transforms(node)[0]
        stack += [(child, transform) for child in node.get("children", [])]
        if "mesh" in node:
            accessors = extensions.get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
            if any(root["accessors"][i]["count"] > MAX_INSTANCE_COUNT for i in accessors.values()):
                raise GltfError(f"node {index} has over {MAX_INSTANCE_COUNT} instances")
            values = {name.lower(): document.read_accessor(i) for name, i in accessors.items()}
            yield node["mesh"], transform @ _compose_transforms(values)


def _compose_transforms(values: Mapping[str, ArrayLike]) -> Array:
    """Return [N, 4, 4] from `translation`, `rotation` and `scale`, each optional."""
    translation = np.reshape(values.get("translation", (0, 0, 0)), (-1, 3))
    quaternions = np.array(values.get("rotation", (0, 0, 0, 1)), float).reshape(-1, 4)
    scale = np.reshape(values.get("scale", (1, 1, 1)), (-1, 1, 3))
    linear = Rotation.from_quat(quaternions).as_matrix() * scale
    transforms = np.tile(np.eye(4), (max(len(linear), len(translation)), 1, 1))
    transforms[:, :3, :3], transforms[:, :3, 3] = linear, translation
    return transforms


def _get_surface_primitives(root: Json, mesh_index: int) -> list[Json]:
    return [
        primitive
        for primitive in root["meshes"][mesh_index]["primitives"]
        if primitive.get("mode", _TRIANGLES) >= _TRIANGLES and "POSITION" in primitive["attributes"]
    ]


def _read_mesh(document: Document, materials: MaterialReader, mesh_index: int) -> list[Mesh]:
    meshes = []
    for primitive in _get_surface_primitives(document.root, mesh_index):
        attributes, indices = document.read_primitive(primitive)
        is_draco = DRACO in primitive.get("extensions", {})
        faces = _create_faces(indices, _TRIANGLES if is_draco else primitive.get("mode"))
        if len(faces):
            meshes += materials.create_meshes(primitive, attributes, faces)
    return meshes


def _create_faces(indices: Array, mode: int | None) -> Array:
    if mode == _TRIANGLE_STRIP:
        return np.column_stack([indices[:-2], indices[1:-1], indices[2:]])
    if mode == _TRIANGLE_FAN:
        return np.column_stack([indices[:1].repeat(len(indices[2:])), indices[1:-1], indices[2:]])
    return indices.reshape(-1, 3)


def _instantiate_mesh(mesh: Mesh, transforms: Array) -> Mesh:
    points = mesh.triangles.reshape(-1, 3) @ transforms[:, :3, :3].swapaxes(1, 2)
    triangles = (points + transforms[:, None, :3, 3]).reshape(-1, 3, 3)
    uv = None if mesh.uv is None else np.tile(mesh.uv, (len(transforms), 1, 1))
    return replace(mesh, triangles=triangles, uv=uv)
