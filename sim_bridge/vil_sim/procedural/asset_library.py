"""Furniture from Sweet Home 3D's libraries, as Debian's sweethome3d-furniture installs them."""

import io
import os
import re
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
import trimesh

from vil_nav.errors import ConfigError
from vil_sim.procedural.semantic_classes import ObjectClass
from vil_sim.rendering.meshes import Material, Mesh, extract_meshes

DIRECTORY_VARIABLE = "VIL_NAV_CATALOGUE"
_DEBIAN_DIRECTORY = "/usr/share/sweethome3d/furniture"
_LIBRARIES = {"0": "BlendSwap-CC-0", "B": "BlendSwap-CC-BY", "K": "KatorLegaz", "S": "Scopia"}

# Library and id of each model, checked against renders: training models | held-out models.
# A class without a model stays parametric.
_MODELS = {
    ObjectClass.SOFA: "0:sofa 0:couch 0:couch2 0:winchesterSofa B:sofa2 B:couch3 "
    "K:mid-century-sofa S:clear_sofa S:beige_sofa S:burlap_sofa S:sofa_white_beige S:rattanSofa "
    "K:futon-couch | 0:sofa2 B:sofa3 S:simple_sofa S:leather_sofa S:beige_sofa_2seats",
    ObjectClass.ARMCHAIR: "0:armchair2 0:winchesterArmchair B:armchair1 B:fotel S:armchair "
    "S:armchair3 S:rattanArmchair S:armchair2 | 0:modernArmchair B:armChair2",
    ObjectClass.CHAIR: "0:oakChair 0:chair 0:chair2 0:thonet B:kitchenChair B:chair3 "
    "S:chair3 S:chair S:white_kitchen_chair | K:dining-chair B:chair4 S:chair4",
    ObjectClass.COFFEE_TABLE: "B:coffeeTable S:saloon_table S:black_table "
    "| S:coffee-table2 S:living_room_table",
    ObjectClass.DINING_TABLE: "0:oakTable 0:table B:table S:white_kitchen_table S:round-table "
    "| S:table4 S:table_wood_and_iron",
    ObjectClass.BOOKCASE: "B:bookcase | K:full-bookcase",
    ObjectClass.FIREPLACE: "S:fireplace1 | S:fireplace2",
    ObjectClass.PIANO: "0:pianoAQueue | B:piano",
    ObjectClass.BED: "0:bed1 0:bed2 0:bed3 B:juniorBed S:iron_bed S:children_bed B:lettoCloud "
    "| 0:bedWithTexture S:bed1",
    ObjectClass.DRESSER: "B:dresserWithDrawers | B:chest",
    ObjectClass.WARDROBE: "0:wardrobeWithSlidingDoors B:wardrobe S:wardrobe1 | B:wardrobe2",
    ObjectClass.DESK: "0:desk B:biurko3 B:simpleDesk | S:kids_wooden_desk",
    ObjectClass.FRIDGE: "0:refrigerator K:fridge | 0:largeFridge",
    ObjectClass.STOVE: "B:largeStove |",
    ObjectClass.TOILET: "0:toiletsUnit B:modernToilet | B:toilets_unit_jay_hardy",
    ObjectClass.BATHTUB: "B:bath_jay_hardy S:corner_bathtub | S:islandBath",
    ObjectClass.SINK: "0:washbasin 0:modernVanity S:bathroom_vanity "
    "| B:washbasin_jay_hardy S:double_vanity",
    ObjectClass.WASHING_MACHINE: "B:washing_machine S:dryer_machine | S:clothes_washing_machine",
    ObjectClass.PLANT: "0:decorativePlant 0:plant B:mediumIndoorPlant B:yuccaPlant | S:ficus",
    ObjectClass.LAMP: "S:living_lamp |",
}


def list_model_names(object_class: ObjectClass, held_out: bool) -> list[str]:
    return _MODELS.get(object_class, "|").split("|")[held_out].split()


@cache
def _load_library(name: str) -> tuple[zipfile.ZipFile, dict[str, dict[str, str]]]:
    path = Path(os.environ.get(DIRECTORY_VARIABLE, _DEBIAN_DIRECTORY)) / f"{name}.sh3f"
    try:
        archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
    except (OSError, zipfile.BadZipFile) as error:
        raise ConfigError(
            f"The furniture library {path} cannot be read ({error}).",
            "Run `apt-get install --no-install-recommends sweethome3d-furniture`, set "
            f"{DIRECTORY_VARIABLE} to the directory of its .sh3f files, or use built-in furniture.",
        ) from None
    text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
    entries: dict[str, dict[str, str]] = {}
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\s*$", text, re.MULTILINE):
        entries.setdefault(number, {})[key] = value
    return archive, {entry["id"].split("#")[-1]: entry for entry in entries.values()}


@cache
def load_model(name: str) -> tuple[list[Mesh], tuple[float, float, float]]:
    """Return the meshes of `name`, centred on the origin and facing +y, and its size in metres."""
    library, model_id = name.split(":")
    archive, entries = _load_library(_LIBRARIES[library])
    entry = entries[model_id]
    path = PurePosixPath(entry["model"].lstrip("/"))
    model_files = {
        str(PurePosixPath(file).relative_to(path.parent)): archive.read(file)
        for file in archive.namelist()
        if file.startswith(f"{path.parent}/") and not file.endswith("/")
    }
    scene = trimesh.load_scene(
        io.BytesIO(model_files[path.name]),
        "obj",
        trimesh.resolvers.ZipResolver(model_files),
        process=False,
    )
    transform = np.eye(4)
    if "modelRotation" in entry:
        transform[:3, :3] = np.array(entry["modelRotation"].split(), dtype=float).reshape(3, 3)
    meshes = extract_meshes(
        scene.apply_transform(transform), lambda xyz: xyz[..., [0, 2, 1]] * (1, -1, 1)
    )
    vertices = np.concatenate([mesh.triangles for mesh in meshes]).reshape(-1, 3)
    low, extent = vertices.min(axis=0), np.ptp(vertices, axis=0)
    width_m, depth_m, height_m = (float(entry[key]) / 100 for key in ("width", "depth", "height"))
    scale = (-width_m, -depth_m, height_m)  # The library's models face -y.
    return [
        replace(
            mesh,
            triangles=((mesh.triangles - low) / extent - (0.5, 0.5, 0)) * scale,
            material=_downsample_texture(mesh.material),
        )
        for mesh in meshes
    ], (width_m, depth_m, height_m)


def _downsample_texture(material: Material) -> Material:
    """Reduce the texture's resolution, because one ray per pixel aliases fine detail."""
    if material.texture is None:
        return material
    texture = cv2.resize(material.texture, (32, 32), interpolation=cv2.INTER_AREA)
    return replace(material, texture=texture)
