"""A GLB container: its JSON, buffers and accessors, with mesh compression decoded."""

import base64
import importlib
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from vil_nav.file_types import GLB_SIGNATURE, SIGNATURE_BYTES, describe_file_type
from vil_nav.geometry import Array

MAX_GLB_BYTES = 2**30
DRACO = "KHR_draco_mesh_compression"
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_SUPPORTED_EXTENSIONS = {
    DRACO,
    *_MESHOPT,
    "EXT_mesh_gpu_instancing",
    "EXT_texture_avif",
    "EXT_texture_webp",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
}
# Scenes are drawn unlit and static, so these change neither geometry nor base colour.
_IGNORED_PREFIXES = ("KHR_materials_", "KHR_lights_", "EXT_lights_", "KHR_animation_", "KHR_xmp")
_COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_COMPONENT_COUNTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_HEADER = struct.Struct("<4sIII4s")
_CHUNK_HEADER_BYTES = 8
Json = dict[str, Any]


class GltfError(ValueError):
    """The file cannot be used. The message is a clause that follows the file's name."""


def import_decoder(module: str, extension: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise GltfError(
            f"it uses {extension}, which needs the Python package {module}; install that, or "
            "export the scene without this compression"
        ) from None


class Document:
    """`root` is the glTF JSON. External files are read only from the GLB's directory."""

    def __init__(self, path: Path) -> None:
        self._directory = path.absolute().parent.resolve()
        self._read_bytes = 0
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}
        self.root, self._binary_chunk = self._read_container(path)
        unsupported = [
            name
            for name in self.root.get("extensionsRequired", [])
            if name not in _SUPPORTED_EXTENSIONS and not name.startswith(_IGNORED_PREFIXES)
        ]
        if unsupported:
            raise GltfError(f"it requires {', '.join(unsupported)}, which is not supported")

    def _read_container(self, path: Path) -> tuple[Json, memoryview]:
        with path.open("rb") as file:
            header = file.read(SIGNATURE_BYTES)
        if not header.startswith(GLB_SIGNATURE):
            raise GltfError(f"it is {describe_file_type(header) or 'not binary glTF'}")
        content = self._read_file(path)
        if len(content) < _HEADER.size:
            raise GltfError("it is truncated")
        _, version, total_bytes, json_bytes, _ = _HEADER.unpack_from(content)
        if version != 2:
            raise GltfError(f"it is glTF version {version}, and only version 2 is supported")
        if len(content) < total_bytes:
            raise GltfError(f"it is truncated to {len(content)} of {total_bytes} bytes")
        json_end = _HEADER.size + json_bytes
        root = json.loads(bytes(content[_HEADER.size : json_end]))
        return root, content[json_end + _CHUNK_HEADER_BYTES :]

    def _read_file(self, path: Path) -> memoryview:
        self._read_bytes += path.stat().st_size
        if self._read_bytes > MAX_GLB_BYTES:
            raise GltfError(f"it exceeds {MAX_GLB_BYTES} bytes, counting its external files")
        return memoryview(path.read_bytes())

    def read_uri(self, uri: str) -> memoryview:
        if uri.startswith("data:"):
            return memoryview(base64.b64decode(uri.partition(",")[2]))
        # Resolving follows symbolic links, so a link cannot lead out of the directory.
        path = (self._directory / unquote(uri).replace("\\", "/")).resolve()
        if urlsplit(uri).scheme or not path.is_relative_to(self._directory):
            raise GltfError(f"it refers to {uri!r:.200}, which is outside its directory")
        if not path.is_file():
            raise GltfError(f"its external file {uri!r:.200} is missing from {self._directory}")
        return self._read_file(path)

    def _read_range(self, source: Json) -> memoryview:
        index, start, length = source["buffer"], source.get("byteOffset", 0), source["byteLength"]
        if index not in self._buffers:
            uri = self.root["buffers"][index].get("uri")
            self._buffers[index] = self.read_uri(uri) if uri else self._binary_chunk
        if not 0 <= start <= start + length <= len(self._buffers[index]):
            raise GltfError(f"a bufferView extends past the end of buffer {index}")
        return self._buffers[index][start : start + length]

    def read_buffer_view(self, index: int) -> memoryview:
        if index not in self._views:
            view = self.root["bufferViews"][index]
            name = next((name for name in _MESHOPT if name in view.get("extensions", {})), None)
            self._views[index] = (
                self._decode_meshopt(view["extensions"][name], name)
                if name
                else self._read_range(view)
            )
        return self._views[index]

    def _decode_meshopt(self, source: Json, extension: str) -> memoryview:
        count, stride = source["count"], source["byteStride"]
        _check_decoded_size(count * stride)
        decode = import_decoder("meshopt", extension).decode_gltf_buffer
        encoded = bytes(self._read_range(source))
        try:
            decoded = decode(encoded, count, stride, source["mode"], source.get("filter", "NONE"))
        except (ValueError, RuntimeError) as error:
            raise GltfError(f"its {extension} data is corrupt ({error})") from None
        return memoryview(decoded.tobytes())

    def read_accessor(self, index: int) -> Array:
        """Return [count, components]. Normalised integers become floats."""
        accessor = self.root["accessors"][index]
        dtype = np.dtype(_COMPONENT_TYPES[accessor["componentType"]])
        shape = (accessor["count"], _COMPONENT_COUNTS[accessor["type"]])
        _check_decoded_size(shape[0] * shape[1] * dtype.itemsize)
        if "bufferView" in accessor:
            values = self._read_array(accessor, shape, dtype)
        else:
            values = np.zeros(shape, dtype)
        if sparse := accessor.get("sparse"):
            index_type = np.dtype(_COMPONENT_TYPES[sparse["indices"]["componentType"]])
            rows = self._read_array(sparse["indices"], (sparse["count"], 1), index_type)[:, 0]
            values = values.copy()
            values[rows] = self._read_array(sparse["values"], (len(rows), shape[1]), dtype)
        return _normalise_values(values, accessor)

    def _read_array(self, source: Json, shape: tuple[int, int], dtype: np.dtype) -> Array:
        view, offset = source["bufferView"], source.get("byteOffset", 0)
        row_bytes = shape[1] * dtype.itemsize
        stride = self.root["bufferViews"][view].get("byteStride") or row_bytes
        data = self.read_buffer_view(view)
        if min(offset, stride) < 0 or offset + (shape[0] - 1) * stride + row_bytes > len(data):
            raise GltfError(f"an accessor extends past the end of bufferView {view}")
        return np.ndarray(shape, dtype, data, offset, (stride, dtype.itemsize))

    def read_primitive(self, primitive: Json) -> tuple[dict[str, Array], Array]:
        """Return the position, colour and texture coordinate attributes, and the flat indices."""
        accessors = {
            name: index
            for name, index in primitive["attributes"].items()
            if name in ("POSITION", "COLOR_0") or name.startswith("TEXCOORD_")
        }
        attributes: dict[str, Array] = {}
        indices = None
        if draco := primitive.get("extensions", {}).get(DRACO):
            attributes, indices = self._decode_draco(draco, accessors)
        for name in accessors.keys() - attributes.keys():
            attributes[name] = self.read_accessor(accessors[name])
        if indices is None and "indices" in primitive:
            indices = self.read_accessor(primitive["indices"])
        if indices is None:
            indices = np.arange(len(attributes["POSITION"]))
        return attributes, indices.ravel()

    def _decode_draco(
        self, source: Json, accessors: dict[str, int]
    ) -> tuple[dict[str, Array], Array]:
        decode = import_decoder("DracoPy", DRACO).decode
        try:
            mesh = decode(bytes(self.read_buffer_view(source["bufferView"])))
            decoded = {attribute["unique_id"]: attribute["data"] for attribute in mesh.attributes}
            attributes = {
                name: _normalise_values(decoded[unique_id], self.root["accessors"][accessors[name]])
                for name, unique_id in source["attributes"].items()
                if name in accessors
            }
            return attributes, np.asarray(mesh.faces)
        except Exception as error:  # DracoPy's errors share no base class.
            raise GltfError(f"its {DRACO} data is corrupt ({error})") from None


def _check_decoded_size(byte_count: int) -> None:
    if not 0 <= byte_count <= MAX_GLB_BYTES:
        raise GltfError(f"an array of {byte_count} bytes exceeds the limit of {MAX_GLB_BYTES}")


def _normalise_values(values: Array, accessor: Json) -> Array:
    if values.dtype.kind == "f":
        return values
    # DracoPy widens integers, so only the accessor states their range.
    values = values.astype(_COMPONENT_TYPES[accessor["componentType"]], copy=False)
    if not accessor.get("normalized"):
        return values
    return np.asarray(np.maximum(values / np.iinfo(values.dtype).max, -1.0))
