"""The built-in simulator's scenes by id: a generated home, or one storey of a GLB file."""

from functools import lru_cache

from vil_sim.glb import load_glb
from vil_sim.gltf.scene_files import SceneFile, is_file_id
from vil_sim.procedural.home import sample_home
from vil_sim.rendering.scene import Scene

__all__ = ["is_file_id", "load_scene"]


@lru_cache(maxsize=2)
def load_scene(scene_id: str) -> Scene:
    if not is_file_id(scene_id):
        return sample_home(scene_id).build_scene()
    file = SceneFile.from_id(scene_id)
    return load_glb(file.path, file.up_axis, file.floor_height_m)
