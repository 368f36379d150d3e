"""Building GLB files for tests, field by field."""

import io
import json
import struct

import numpy as np
from PIL import Image

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
# A 4 m square floor with y up. Its u runs along x, and its v along z.
FLOOR_POSITIONS = np.array([[0, 0, 0], [4, 0, 0], [4, 0, 4], [0, 0, 4]], "f4")
FLOOR_UV = FLOOR_POSITIONS[:, [0, 2]] / 4
FLOOR_INDICES = np.array([0, 2, 1, 0, 3, 2], "u2")
_COMPONENT_TYPES = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}


def encode_quadrants(image_format="PNG"):
    """Red and green above, blue and white below."""
    pixels = np.array([[RED, GREEN], [BLUE, WHITE]], np.uint8).repeat(16, 0).repeat(16, 1)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), image_format, quality=95)
    return buffer.getvalue()


class GlbBuilder:
    def __init__(self):
        self.root = {"asset": {"version": "2.0"}, "scenes": [{"nodes": []}]}
        self.binary = b""

    def add_entry(self, collection, entry):
        self.root.setdefault(collection, []).append(entry)
        return len(self.root[collection]) - 1

    def add_bytes(self, data):
        byte_range = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)}
        self.binary += data + bytes(-len(data) % 4)
        return byte_range

    def add_view(self, data, **fields):
        return self.add_entry("bufferViews", self.add_bytes(data) | fields)

    def add_accessor(self, values, has_data=True, **fields):
        accessor = {
            "componentType": _COMPONENT_TYPES[values.dtype.str[1:]],
            "count": len(values),
            "type": "SCALAR" if values.ndim == 1 else f"VEC{values.shape[1]}",
        }
        if has_data:
            accessor["bufferView"] = self.add_view(values.tobytes())
        return self.add_entry("accessors", accessor | fields)

    def add_primitive(self, primitive, **node):
        mesh = self.add_entry("meshes", {"primitives": [primitive]})
        self.root["scenes"][0]["nodes"].append(self.add_entry("nodes", {"mesh": mesh} | node))

    def add_floor(self, material=None, node=None, **attributes):
        defaults = {"POSITION": FLOOR_POSITIONS, "TEXCOORD_0": FLOOR_UV}
        attributes = {k: self.add_accessor(v) for k, v in defaults.items()} | attributes
        primitive = {"attributes": attributes, "indices": self.add_accessor(FLOOR_INDICES)}
        if material is not None:
            primitive["material"] = self.add_entry("materials", material)
        self.add_primitive(primitive, **node or {})

    def add_texture(self, image, extension=None, **fields):
        """`image` is encoded bytes, or a URI."""
        source = {"uri": image} if isinstance(image, str) else {"bufferView": self.add_view(image)}
        texture = {"source": self.add_entry("images", source)}
        if extension:
            self.require_extension(extension)
            texture = {"extensions": {extension: texture}}
        return {"index": self.add_entry("textures", texture | fields)}

    def require_extension(self, extension):
        self.add_entry("extensionsUsed", extension)
        self.add_entry("extensionsRequired", extension)

    def write_file(self, path):
        self.root.setdefault("buffers", [{"byteLength": len(self.binary)}])
        text = json.dumps(self.root).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.binary), b"BIN\0") + self.binary
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
        return path


def write_triangles(path, *triangle_arrays):
    """Write triangles [N, 3, 3] in the file's own axes."""
    builder = GlbBuilder()
    positions = np.concatenate(triangle_arrays).astype("f4").reshape(-1, 3)
    builder.add_primitive({"attributes": {"POSITION": builder.add_accessor(positions)}})
    return builder.write_file(path)
