"""GLBs as scanning apps and optimisers write them."""

import base64
import math
import struct
import sys

import DracoPy
import numpy as np
import pytest

from support.glb_files import (
    BLUE,
    FLOOR_INDICES,
    FLOOR_POSITIONS,
    FLOOR_UV,
    GREEN,
    RED,
    WHITE,
    GlbBuilder,
    encode_quadrants,
)
from vil_nav.errors import ConfigError
from vil_sim.glb import load_glb
from vil_sim.rendering.axes import from_y_up

QUADRANTS = [RED, GREEN, BLUE, WHITE]


@pytest.fixture
def builder():
    return GlbBuilder()


@pytest.fixture
def load_built_glb(builder, tmp_path):
    return lambda: load_glb(builder.write_file(tmp_path / "scan.glb"))


def assert_floor_colours(scene, expected):
    """Compare the colours at the centres of the floor's quadrants, in image order."""
    origins = from_y_up([[1, 1, 1], [3, 1, 1], [1, 1, 3], [3, 1, 3]])
    hits = scene.cast_rays(origins, np.tile([0.0, 0.0, -1.0], (4, 1)))
    assert hits.depth == pytest.approx(1, abs=0.01)
    assert scene.shade_hits(hits).astype(int) == pytest.approx(np.array(expected), abs=12)
    assert scene.floor.free.sum() * scene.floor.cell_m**2 == pytest.approx(16, rel=0.03)


def create_material(texture_info):
    return {"pbrMetallicRoughness": {"baseColorTexture": texture_info}}


def encode_red_ktx2():
    """A 4 x 4 KTX2 image of one UASTC block in mode 8, which stores a solid colour."""
    block = (0x17 | 255 << 5 | 255 << 29).to_bytes(16, "little")
    descriptor = struct.pack(
        "<3I4B4B8B", 44, 0, 2 | 40 << 16, 166, 1, 2, 0, 3, 3, 0, 0, 16, *[0] * 7
    )
    descriptor += struct.pack("<HBB3I", 0, 127, 0, 0, 0, 2**32 - 1)
    header = b"\xabKTX 20\xbb\r\n\x1a\n" + struct.pack("<9I", 0, 1, 4, 4, 0, 0, 1, 1, 0)
    header += struct.pack("<4I2Q", 104, 44, 0, 0, 0, 0) + struct.pack("<3Q", 160, 16, 16)
    return (header + descriptor).ljust(160, b"\0") + block


def add_draco_floor(builder, data=None):
    uv = np.rint(FLOOR_UV * 65535).astype("u2")
    encoded = DracoPy.encode(
        FLOOR_POSITIONS, FLOOR_INDICES.reshape(-1, 3), generic_attributes={7: uv}
    )
    ids = [attribute["unique_id"] for attribute in DracoPy.decode(encoded).attributes]
    draco = {
        "bufferView": builder.add_view(data or encoded),
        "attributes": {"POSITION": max(ids), "TEXCOORD_0": 7},
    }
    material = create_material(builder.add_texture(encode_quadrants()))
    builder.require_extension("KHR_draco_mesh_compression")
    builder.add_primitive(
        {
            "attributes": {
                "POSITION": builder.add_accessor(FLOOR_POSITIONS, has_data=False),
                "TEXCOORD_0": builder.add_accessor(uv, has_data=False, normalized=True),
            },
            "indices": builder.add_accessor(FLOOR_INDICES, has_data=False),
            "material": builder.add_entry("materials", material),
            "extensions": {"KHR_draco_mesh_compression": draco},
        }
    )


def add_meshopt_accessor(builder, extension, values, encoded, **fields):
    stride = values.nbytes // len(values)
    source = builder.add_bytes(encoded) | {"count": len(values), "byteStride": stride} | fields
    view = {"buffer": 1, "byteLength": values.nbytes, "extensions": {extension: source}}
    return builder.add_accessor(values, False, bufferView=builder.add_entry("bufferViews", view))


def test_draco_mesh_is_decoded(builder, load_built_glb):
    add_draco_floor(builder)
    assert_floor_colours(load_built_glb(), QUADRANTS)


def test_corrupt_draco_names_the_extension(builder, load_built_glb):
    add_draco_floor(builder, b"not a Draco stream")
    with pytest.raises(ConfigError, match="KHR_draco_mesh_compression data is corrupt"):
        load_built_glb()


@pytest.mark.skipif(sys.version_info < (3, 12), reason="meshopt needs Python 3.12")
@pytest.mark.parametrize("extension", ["EXT_meshopt_compression", "KHR_meshopt_compression"])
def test_meshopt_buffers_are_decoded(builder, load_built_glb, extension):
    import meshopt

    builder.require_extension(extension)
    vertices = meshopt.encode_gltf_buffer(
        meshopt.encode_filter_exp(FLOOR_POSITIONS, 15), "ATTRIBUTES"
    )
    positions = add_meshopt_accessor(
        builder, extension, FLOOR_POSITIONS, vertices, mode="ATTRIBUTES", filter="EXPONENTIAL"
    )
    builder.add_floor(create_material(builder.add_texture(encode_quadrants())), POSITION=positions)
    triangles = meshopt.encode_gltf_buffer(FLOOR_INDICES, "TRIANGLES")
    builder.root["meshes"][0]["primitives"][0]["indices"] = add_meshopt_accessor(
        builder, extension, FLOOR_INDICES, triangles, mode="TRIANGLES"
    )
    assert_floor_colours(load_built_glb(), QUADRANTS)


def test_a_missing_decoder_names_the_extension_and_the_package(
    builder, load_built_glb, monkeypatch
):
    monkeypatch.setitem(sys.modules, "meshopt", None)
    extension = "EXT_meshopt_compression"
    builder.add_floor(POSITION=add_meshopt_accessor(builder, extension, FLOOR_POSITIONS, b"data"))
    with pytest.raises(ConfigError, match=f"{extension}, which needs the Python package meshopt"):
        load_built_glb()


def test_quantised_and_padded_attributes(builder, load_built_glb):
    builder.require_extension("KHR_mesh_quantization")
    padded = np.pad(FLOOR_POSITIONS / 4 * 32767, ((0, 0), (0, 1))).astype("i2")
    view = builder.add_view(padded.tobytes(), byteStride=8)
    builder.add_floor(
        create_material(builder.add_texture(encode_quadrants())),
        {"scale": [4, 4, 4]},
        POSITION=builder.add_accessor(padded[:, :3], False, bufferView=view, normalized=True),
        TEXCOORD_0=builder.add_accessor((FLOOR_UV * 255).astype("u1"), normalized=True),
    )
    assert_floor_colours(load_built_glb(), QUADRANTS)


def test_sparse_accessor(builder, load_built_glb):
    sparse = {
        "count": 3,
        "indices": {"bufferView": builder.add_view(bytes([1, 2, 3])), "componentType": 5121},
        "values": {"bufferView": builder.add_view(FLOOR_POSITIONS[1:].tobytes())},
    }
    builder.add_floor({}, POSITION=builder.add_accessor(FLOOR_POSITIONS, False, sparse=sparse))
    assert_floor_colours(load_built_glb(), [WHITE] * 4)


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans(builder, load_built_glb, mode, order):
    positions = builder.add_accessor(FLOOR_POSITIONS[order])
    builder.add_primitive({"attributes": {"POSITION": positions}, "mode": mode})
    assert_floor_colours(load_built_glb(), [(102, 102, 102)] * 4)


@pytest.mark.parametrize(
    ("image_format", "extension"),
    [("JPEG", None), ("WEBP", "EXT_texture_webp"), ("AVIF", "EXT_texture_avif")],
)
def test_image_formats(builder, load_built_glb, image_format, extension):
    builder.add_floor(
        create_material(builder.add_texture(encode_quadrants(image_format), extension))
    )
    assert_floor_colours(load_built_glb(), QUADRANTS)


def test_ktx2_texture_is_decoded(builder, load_built_glb):
    builder.add_floor(create_material(builder.add_texture(encode_red_ktx2(), "KHR_texture_basisu")))
    assert_floor_colours(load_built_glb(), [RED] * 4)


@pytest.mark.parametrize(
    ("image", "extension", "message"),
    [
        (encode_red_ktx2()[:100], "KHR_texture_basisu", "KHR_texture_basisu.*cannot be decoded"),
        (encode_quadrants("BMP"), None, "unknown format"),
        (b"DDS ", "MSFT_texture_dds", "MSFT_texture_dds"),
        ("absent.png", None, r"'absent\.png' is missing"),
    ],
    ids=["truncated", "not_gltf_format", "unsupported_extension", "missing"],
)
def test_unreadable_texture_raises_a_specific_error(
    builder, load_built_glb, image, extension, message
):
    builder.add_floor(create_material(builder.add_texture(image, extension)))
    with pytest.raises(ConfigError, match=message):
        load_built_glb()


@pytest.mark.parametrize(
    ("transform", "sampler", "expected"),
    [
        ({"offset": [0.5, 0]}, {}, [GREEN, RED, WHITE, BLUE]),
        ({"offset": [0, 1], "scale": [1, -1]}, {}, [BLUE, WHITE, RED, GREEN]),
        ({"offset": [0, 1], "rotation": math.pi / 2, "scale": [0.5, 0.5]}, {}, [BLUE] * 4),
        ({"offset": [0, 1], "rotation": math.pi / 2}, {}, [BLUE, RED, WHITE, GREEN]),
        ({"offset": [1, 0]}, {"wrapS": 33648}, [GREEN, RED, WHITE, BLUE]),
        ({"offset": [0, 1]}, {"wrapT": 33648}, [BLUE, WHITE, RED, GREEN]),
        ({"offset": [1, 0]}, {"wrapS": 33071}, [GREEN, GREEN, WHITE, WHITE]),
    ],
)
def test_texture_transforms_and_wrap_modes(builder, load_built_glb, transform, sampler, expected):
    texture = builder.add_texture(
        encode_quadrants(), sampler=builder.add_entry("samplers", sampler)
    )
    extensions = {"extensions": {"KHR_texture_transform": transform}}
    builder.add_floor(create_material(texture | extensions))
    assert_floor_colours(load_built_glb(), expected)


@pytest.mark.parametrize(
    "selector", [{"texCoord": 1}, {"extensions": {"KHR_texture_transform": {"texCoord": 1}}}]
)
def test_second_uv_set(builder, load_built_glb, selector):
    material = create_material(builder.add_texture(encode_quadrants()) | selector)
    builder.add_floor(material, TEXCOORD_1=builder.add_accessor(1 - FLOOR_UV))
    assert_floor_colours(load_built_glb(), QUADRANTS[::-1])


@pytest.mark.parametrize(("dtype", "maximum"), [("f4", 1), ("u1", 255), ("u2", 65535)])
@pytest.mark.parametrize("material_type", ["none", "plain", "textured"])
def test_vertex_colours(builder, load_built_glb, dtype, maximum, material_type):
    yellow = np.tile(np.array([maximum, maximum, 0, maximum], dtype), (4, 1))
    material, expected = {
        "none": (None, [(255, 255, 0)] * 4),
        "plain": ({"pbrMetallicRoughness": {"baseColorFactor": [0, 1, 1, 1]}}, [GREEN] * 4),
        "textured": (
            create_material(builder.add_texture(encode_quadrants())),
            [RED, GREEN, (0, 0, 0), (255, 255, 0)],
        ),
    }[material_type]
    builder.add_floor(material, COLOR_0=builder.add_accessor(yellow, normalized=dtype != "f4"))
    assert_floor_colours(load_built_glb(), expected)


@pytest.mark.parametrize("model", ["unlit", "pbrSpecularGlossiness", "emissive"])
def test_material_models(builder, load_built_glb, model):
    texture, extension = builder.add_texture(encode_quadrants()), f"KHR_materials_{model}"
    if model == "emissive":
        black = {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]}}
        builder.add_floor(black | {"emissiveFactor": [1, 1, 1], "emissiveTexture": texture})
    else:
        builder.require_extension(extension)
        unlit = create_material(texture) | {"extensions": {extension: {}}}
        specular = {"extensions": {extension: {"diffuseTexture": texture}}}
        builder.add_floor(unlit if model == "unlit" else specular)
    assert_floor_colours(load_built_glb(), QUADRANTS)


def test_instances_are_transformed_before_their_node(builder, load_built_glb):
    builder.require_extension("EXT_mesh_gpu_instancing")
    translations = np.array([[0, 0, 0], [4, 0, 0], [0, 0, 4], [4, 0, 4]], "f4")
    instancing = {"attributes": {"TRANSLATION": builder.add_accessor(translations)}}
    node = {"scale": [0.5] * 3, "extensions": {"EXT_mesh_gpu_instancing": instancing}}
    builder.add_floor({}, node)
    assert_floor_colours(load_built_glb(), [WHITE] * 4)


@pytest.mark.parametrize("is_embedded", [False, True])
def test_textures_by_uri(builder, load_built_glb, tmp_path, is_embedded):
    (tmp_path / "textures").mkdir()
    (tmp_path / "textures/my floor.png").write_bytes(encode_quadrants())
    data_uri = "data:image/png;base64," + base64.b64encode(encode_quadrants()).decode()
    texture = builder.add_texture(data_uri if is_embedded else "textures/my%20floor.png")
    builder.add_floor(create_material(texture))
    assert_floor_colours(load_built_glb(), QUADRANTS)


@pytest.mark.parametrize("uri", ["../out.png", "..%2Fout.png", "link.png", "{path}", "file:{path}"])
def test_files_outside_the_directory_are_refused(builder, tmp_path, uri):
    (tmp_path / "out.png").write_bytes(encode_quadrants())
    (tmp_path / "scan").mkdir()
    (tmp_path / "scan/link.png").symlink_to(tmp_path / "out.png")
    builder.add_floor(create_material(builder.add_texture(uri.format(path=tmp_path / "out.png"))))
    with pytest.raises(ConfigError, match="outside its directory"):
        load_glb(builder.write_file(tmp_path / "scan/scan.glb"))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda root: root.update(extensionsRequired=["EXT_future"]), "requires EXT_future"),
        (lambda root: root["nodes"][0].update(children=[0]), "its own ancestor"),
        (lambda root: root["accessors"][0].update(count=5), "past the end of bufferView 0"),
        (lambda root: root["accessors"][2].update(count=3 * 10**9), "over 50000000 triangles"),
        (lambda root: root["meshes"][0]["primitives"][0].update(mode=0), "point clouds"),
        (lambda root: root.update(meshes=None), "not valid glTF"),
    ],
)
def test_an_invalid_file_names_the_cause(builder, load_built_glb, edit, message):
    builder.add_floor()
    edit(builder.root)
    with pytest.raises(ConfigError, match=message):
        load_built_glb()
