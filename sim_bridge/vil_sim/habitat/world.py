"""Habitat behind the `World` interface. Axes change here."""

import json
import math
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial.transform import Rotation

from vil_nav.errors import SimulatorError
from vil_nav.geometry import Array, Pose
from vil_nav.perception.cameras import Camera, Pinhole
from vil_nav.perception.panorama import Panorama, SensorSpec
from vil_sim.glb import infer_up_axis, save_glb
from vil_sim.gltf.scene_files import SceneFile
from vil_sim.habitat.worker_client import WorkerClient
from vil_sim.rendering.axes import camera_to_y_up, from_y_up, to_y_up
from vil_sim.rendering.viewpoints import Viewpoint, build_sparse_panorama
from vil_sim.scenes import is_file_id, load_scene
from vil_sim.worlds.contact import Outline
from vil_sim.worlds.navigability_map import (
    AGENT_HEIGHT_M,
    AGENT_RADIUS_M,
    CELL_M,
    FloorMap,
    list_cell_centres,
)


class Habitat:
    """Holds one scene at a time: opening another invalidates the previous world."""

    def __init__(self, python: str = "") -> None:
        self.client = WorkerClient(python)
        self.version: str = self.client.call_method("get_version")
        self._open_worlds: dict[str, HabitatWorld] = {}

    def open_scene(self, scene_id: str) -> "HabitatWorld":
        if scene_id not in self._open_worlds:
            with TemporaryDirectory() as directory:
                self._load_scene(scene_id, Path(directory))
            self._open_worlds = {scene_id: HabitatWorld(self.client)}
        return self._open_worlds[scene_id]

    def _load_scene(self, scene_id: str, temporary_directory: Path) -> None:
        if is_file_id(scene_id):
            file = SceneFile.from_id(scene_id)
            stage = file.path.resolve()
            up_axis = file.up_axis or infer_up_axis(stage)[0]
        else:
            stage, up_axis = temporary_directory / "home.glb", "y"
            save_glb(load_scene(scene_id), stage)
        navmesh = stage.with_suffix(".navmesh")
        if up_axis == "y":
            settings = {"render_asset": str(stage), "up": [0, 1, 0], "front": [0, 0, -1]}
            stage = temporary_directory / "scene.stage_config.json"
            stage.write_text(json.dumps(settings), "utf-8")
        agent_size = {"radius_m": AGENT_RADIUS_M, "height_m": AGENT_HEIGHT_M}
        navmesh_argument = str(navmesh) if navmesh.exists() else ""
        if not self.client.call_method(
            "load_stage", stage=str(stage), navmesh=navmesh_argument, **agent_size
        ):
            raise SimulatorError(
                f"Habitat has no usable navmesh for {scene_id}.",
                "Check that the scene is in metres, and that its .navmesh file is complete.",
            )

    def close(self) -> None:
        self.client.close()


class HabitatWorld:
    def __init__(self, client: WorkerClient) -> None:
        self._client = client

    @cached_property
    def floor(self) -> FloorMap:
        return self.get_floor_map(0.0)

    def get_floor_map(self, z_m: float) -> FloorMap:
        """Return the navmesh at height `z_m`, dilated by the agent's radius."""
        corners = np.sort(from_y_up(self._client.call_method("get_navmesh_bounds")), axis=0)
        centres, origin_xy = list_cell_centres(corners + np.array([[-1], [1]]) * AGENT_RADIUS_M)
        points = to_y_up(np.pad(centres.reshape(-1, 2), ((0, 0), (0, 1)), constant_values=z_m))
        navigable = self._client.call_method("check_navigability", points=points).reshape(
            centres.shape[:2]
        )
        outside_m = (ndimage.distance_transform_edt(~navigable) - 0.5) * CELL_M
        return FloorMap(outside_m <= AGENT_RADIUS_M, origin_xy)

    def find_contacts(self, outline: Outline, position: Array, rotation: Array) -> Array:
        """Habitat gives no triangles, so the rim is tested against the dilated navmesh."""
        rim = outline.sample_rim()
        return np.asarray(rim[self.floor.clearance_m(position[:2] + rim @ rotation[:2, :2].T) <= 0])

    def measure_ground_m(self, points: Array) -> Array:
        """The navmesh is taken as level. Its edge counts as a contact."""
        return np.zeros(len(points))

    def _render_images(
        self, camera: Camera, position: ArrayLike, rotations: Array, colour: bool
    ) -> Array:
        if not isinstance(camera, Pinhole):
            raise SimulatorError(
                "The Habitat bridge has no 360 degree camera.", "Use a robot with pinhole cameras."
            )
        orientations = Rotation.from_matrix(camera_to_y_up(rotations))
        images: Array = self._client.call_method(
            "render_images",
            position=to_y_up(position),
            quaternions_wxyz=np.roll(orientations.as_quat(), 1, axis=1),
            colour=colour,
            width=camera.width,
            height=camera.height,
            hfov_deg=math.degrees(2 * math.atan(camera.width / 2 / camera.fx)),
        )
        return images

    def render_colour(self, camera: Camera, position: ArrayLike, rotation: Array) -> Array:
        return self._render_images(camera, position, rotation[None], colour=True)[0]

    def render_depth(
        self, camera: Camera, position: ArrayLike, rotation: Array, min_reflectance: float = 0.0
    ) -> Array:
        """Habitat gives no materials, so every surface returns depth."""
        return self._render_images(camera, position, rotation[None], colour=False)[0]

    def render_panorama(self, pose: Pose, viewpoint: Viewpoint, contract: SensorSpec) -> Panorama:
        camera_position = (pose.x, pose.y, pose.z + viewpoint.height_m)
        rotations, stride = viewpoint.compute_rotations(pose.yaw), contract.rgb_view_stride
        rgb = self._render_images(
            viewpoint.make_camera(contract.rgb_size_px), camera_position, rotations[::stride], True
        )
        depth = self._render_images(
            viewpoint.make_camera(contract.depth_size_px), camera_position, rotations, False
        )
        return build_sparse_panorama(rgb, depth)

    def distances_m(self, starts: ArrayLike, goal: ArrayLike) -> Array:
        return np.asarray(
            self._client.call_method(
                "compute_distances_m", starts=to_y_up(starts), goal=to_y_up(goal)
            )
        )

    def apply_steps(self, start: Array, step: Array, count: int, sliding: bool) -> Array:
        request = {"start": to_y_up(start), "step": to_y_up(step), "count": count}
        return from_y_up(
            self._client.call_method("apply_steps", **request, sliding=sliding).reshape(-1, 3)
        )
