"""The base colour of a glTF primitive: factor times texture times vertex colour."""

import io
import math

import numpy as np
from PIL import Image

from vil_nav.geometry import Array
from vil_sim.gltf.document import Document, GltfError, Json, import_decoder
from vil_sim.rendering.meshes import Material, Mesh

MAX_TEXEL_COUNT = 2**30
_BASISU = "KHR_texture_basisu"
_IMAGE_EXTENSIONS = ("EXT_texture_webp", "EXT_texture_avif", _BASISU)
# Only glTF's formats: some of Pillow's other decoders start external programs.
_IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF")
_KTX2_SIGNATURE = b"\xabKTX 20\xbb"
_CLAMP_TO_EDGE, _MIRRORED_REPEAT = 33071, 33648
_NO_MATERIAL_COLOUR = (0.4, 0.4, 0.4)
# Coarse colours keep the number of meshes small on a scan with a colour per vertex.
_COLOUR_LEVELS = 16


class MaterialReader:
    """Decodes each image once, and only if a primitive's base colour uses it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._images: dict[tuple[int, bool, bool], Array] = {}
        self._texel_count = 0

    def create_meshes(
        self, primitive: Json, attributes: dict[str, Array], faces: Array
    ) -> list[Mesh]:
        """Return the primitive's triangles in mesh coordinates, grouped by colour."""
        triangles = attributes["POSITION"].astype(float)[faces]
        colours = attributes.get("COLOR_0")
        factor = np.array(_NO_MATERIAL_COLOUR if colours is None else (1.0,) * 3)
        texture_info: Json = {}
        if "material" in primitive:
            material = self._document.root["materials"][primitive["material"]]
            factor, texture_info = _get_base_colour(material)
        texture, uv = None, None
        if texture_info and (vertex_uv := _transform_uv(texture_info, attributes)) is not None:
            texture, vertex_uv = self._read_texture(texture_info["index"], vertex_uv)
            uv = vertex_uv[faces]
        if colours is None:
            return [Mesh(triangles, Material(tuple(factor.tolist()), texture), uv)]
        if colours.dtype.kind != "f":  # Some exporters omit `normalized`.
            colours = colours / np.iinfo(colours.dtype).max
        face_colours = np.nan_to_num(colours[:, :3])[faces].mean(axis=1).clip(0, 1)
        levels = np.rint(face_colours * (_COLOUR_LEVELS - 1)).astype(int)
        keys = np.ravel_multi_index(tuple(levels.T), (_COLOUR_LEVELS,) * 3)
        order = np.argsort(keys, kind="stable")
        return [
            Mesh(
                triangles[group],
                Material(tuple(factor * levels[group[0]] / (_COLOUR_LEVELS - 1)), texture),
                None if uv is None else uv[group],
            )
            for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        ]

    def _read_texture(self, index: int, uv: Array) -> tuple[Array, Array]:
        """Return the image, and `uv` for a renderer that repeats it and has v pointing up."""
        root = self._document.root
        texture = root["textures"][index]
        extensions = texture.get("extensions", {})
        sources = [texture, *(extensions.get(name, {}) for name in _IMAGE_EXTENSIONS)]
        image_index = next((source["source"] for source in sources if "source" in source), None)
        if image_index is None:
            required = ", ".join(extensions) or "an image"
            raise GltfError(f"texture {index} has no supported source: it needs {required}")
        sampler = root["samplers"][texture["sampler"]] if "sampler" in texture else {}
        wrap_modes = np.array([sampler.get("wrapS", 0), sampler.get("wrapT", 0)])
        is_mirrored = (wrap_modes == _MIRRORED_REPEAT) & ((uv < 0) | (uv > 1)).any(axis=0)
        key = (image_index, bool(is_mirrored[0]), bool(is_mirrored[1]))
        if key not in self._images:
            image = self._decode_image(image_index, 2 ** int(is_mirrored.sum()))
            for axis in (1 - np.flatnonzero(is_mirrored)).tolist():
                image = np.concatenate([image, np.flip(image, axis)], axis)
            self._images[key] = image
        uv = np.where(wrap_modes == _CLAMP_TO_EDGE, uv.clip(1e-5, 1 - 1e-5), uv) / (1 + is_mirrored)
        return self._images[key], uv * (1, -1) + (0, 1)

    def _decode_image(self, index: int, copy_count: int) -> Array:
        document, source = self._document, self._document.root["images"][index]
        if "bufferView" in source:
            data = bytes(document.read_buffer_view(source["bufferView"]))
        else:
            data = bytes(document.read_uri(source["uri"]))
        is_ktx2 = data.startswith(_KTX2_SIGNATURE)
        try:
            if is_ktx2:
                basisu = import_decoder("opengl_basisu", _BASISU)
                texture = basisu.open(data)
                self._reserve_texels(texture.width * texture.height * copy_count)
                return np.ascontiguousarray(texture.transcode(basisu.Target.RGBA8).data[..., :3])
            Image.init()
            formats = [name for name in _IMAGE_FORMATS if name in Image.OPEN]
            with Image.open(io.BytesIO(data), formats=formats) as image:
                self._reserve_texels(image.width * image.height * copy_count)
                return np.asarray(image.convert("RGB"))
        except GltfError:
            raise
        except (OSError, ValueError, SyntaxError, RuntimeError, Image.DecompressionBombError) as e:
            used = [name for name in document.root.get("extensionsUsed", []) if "_texture_" in name]
            details = ", ".join(filter(None, [source.get("mimeType"), *used])) or "no mimeType"
            reason = "unknown format" if isinstance(e, Image.UnidentifiedImageError) else e
            raise GltfError(f"image {index} ({details}) cannot be decoded: {reason}") from None

    def _reserve_texels(self, count: int) -> None:
        self._texel_count += count
        if self._texel_count > MAX_TEXEL_COUNT:
            raise GltfError(f"its textures exceed {MAX_TEXEL_COUNT} pixels in total")


def _get_base_colour(material: Json) -> tuple[Array, Json]:
    """Return the RGB factor and the textureInfo, which is empty if there is no texture."""
    source, name = material.get("pbrMetallicRoughness", {}), "baseColor"
    extensions = material.get("extensions", {})
    if (specular_glossiness := extensions.get("KHR_materials_pbrSpecularGlossiness")) is not None:
        source, name = specular_glossiness, "diffuse"
    factor = source.get(f"{name}Factor", (1, 1, 1))[:3]
    # Exporters without KHR_materials_unlit bake a scan as emission over a black base colour.
    if not any(factor) and any(material.get("emissiveFactor", ())):
        source, name, factor = material, "emissive", material["emissiveFactor"]
    return np.array(factor, float).reshape(3), source.get(f"{name}Texture", {})


def _transform_uv(texture_info: Json, attributes: dict[str, Array]) -> Array | None:
    """Apply KHR_texture_transform to the texture's UV set. None if the primitive lacks the set."""
    transform = texture_info.get("extensions", {}).get("KHR_texture_transform", {})
    uv = attributes.get(f"TEXCOORD_{transform.get('texCoord', texture_info.get('texCoord', 0))}")
    if uv is None:
        return None
    angle_rad = transform.get("rotation", 0.0)
    cosine, sine = math.cos(angle_rad), math.sin(angle_rad)
    # Counter-clockwise in an image, whose v axis points down.
    rotation = np.array([[cosine, sine], [-sine, cosine]])
    scaled = uv.astype(float) * transform.get("scale", (1, 1))
    return np.asarray(scaled @ rotation.T + transform.get("offset", (0, 0)))
