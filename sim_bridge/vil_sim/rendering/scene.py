"""A ray-cast scene: Embree finds the hits, and NumPy shades them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from vil_nav.geometry import Array, Pose
from vil_nav.perception.cameras import Camera, get_pixel_rays
from vil_nav.perception.panorama import VIEW_STEP_RAD, Panorama, SensorSpec
from vil_sim.rendering.meshes import Mesh
from vil_sim.rendering.panorama_resampler import get_resampler
from vil_sim.rendering.viewpoints import Viewpoint, build_sparse_panorama
from vil_sim.worlds.contact import Outline, TriangleCollider
from vil_sim.worlds.navigability_map import AGENT_HEIGHT_M, FloorMap, build_floor_map

_FLOOR_TOLERANCE_M = 0.6
# From this size, 12 colour views that overlap are resampled from one sphere.
_MIN_RESAMPLED_SIZE_PX = 224
_FACE_SAMPLES = [(a / 6, b / 6) for a, b in ((2, 2), (1, 1), (1, 4), (4, 1), (3, 2), (2, 3))]
_NO_HIT = 1e30
_WHITE = np.full((1, 1, 3), 255, np.uint8)


@dataclass(frozen=True, eq=False)
class Lighting:
    """Light [2, rows, columns, 3] over the plan, and the gain on faces along x, y and z."""

    grid: Array
    origin_xy: tuple[float, float]
    cell_m: float
    face_gain: tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class RaycastResult:
    """Where each ray ends. A ray that hits nothing has face -1 and depth 0."""

    face: Array
    depth: Array
    points: Array
    barycentric: tuple[Array, Array]


class Scene:
    """A `World` of meshes on one floor at z = 0, which is `floor_z_m` in episode coordinates.

    Without `lighting`, colours are unlit, which suits a scan. A robot collides with `glass`, but no
    sensor detects it.
    """

    def __init__(
        self,
        meshes: Sequence[Mesh],
        lighting: Lighting | None = None,
        floor_z_m: float = 0.0,
        glass: Sequence[Mesh] = (),
    ) -> None:
        triangles = np.concatenate([mesh.triangles for mesh in meshes]).astype(np.float32)
        self.bounds = np.array([triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))])
        self._embree = EmbreeScene()
        TriangleMesh(self._embree, triangles)
        self._triangles, self._lighting, self.floor_z_m = triangles, lighting, floor_z_m
        face_mesh_indices = np.repeat(
            np.arange(len(meshes)), [len(mesh.triangles) for mesh in meshes]
        )
        self.face_labels = np.array([mesh.label for mesh in meshes])[face_mesh_indices]
        self._face_mesh_indices = face_mesh_indices
        self._glass = glass
        self._build_material_tables(meshes, triangles, face_mesh_indices)

    def _build_material_tables(
        self, meshes: Sequence[Mesh], triangles: Array, face_mesh_indices: Array
    ) -> None:
        """Fold materials into per-face tables, so that a pixel costs a few look-ups."""
        normal = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-20
        tint = np.array([mesh.material.colour for mesh in meshes])[face_mesh_indices]
        if self._lighting:
            gain = normal**2 @ self._lighting.face_gain
            tint *= gain[:, None]
        self._tint = tint.astype(np.float32)

        planes = np.array([[1, 2], [0, 2], [0, 1]])[np.abs(normal).argmax(axis=1)]
        uv = np.take_along_axis(triangles, planes[:, None, :], axis=2)
        uv /= np.array([mesh.material.tile_m for mesh in meshes])[face_mesh_indices, None, None]
        explicit_uv = [mesh.uv for mesh in meshes if mesh.uv is not None]
        if explicit_uv:
            has_uv = np.array([mesh.uv is not None for mesh in meshes])
            uv[has_uv[face_mesh_indices]] = np.nan_to_num(np.concatenate(explicit_uv))
        uv[:, 1:] -= uv[:, :1]
        self._uv = np.ascontiguousarray(uv.reshape(-1, 6).T)

        mesh_textures = [
            _WHITE if mesh.material.texture is None else mesh.material.texture for mesh in meshes
        ]
        textures = {id(texture): texture for texture in mesh_textures}
        sizes = [texture.shape[0] * texture.shape[1] for texture in textures.values()]
        offsets = dict(zip(textures, np.cumsum([0, *sizes]), strict=False))
        self._textures = {offsets[key]: texture for key, texture in textures.items()}
        self._texels = np.concatenate([t[::-1].reshape(-1, 3) for t in textures.values()])
        layout = np.array([(offsets[id(t)], *t.shape[:2]) for t in mesh_textures], dtype=np.int32)
        self._texture_layout = np.ascontiguousarray(layout[face_mesh_indices].T)

    @cached_property
    def floor(self) -> FloorMap:
        return build_floor_map(self.bounds, self._cast_depth_rays, AGENT_HEIGHT_M)

    def get_floor_map(self, z_m: float) -> FloorMap:
        return self.floor

    @cached_property
    def _collider(self) -> TriangleCollider:
        glass_triangles = [mesh.triangles.astype(np.float32) for mesh in self._glass]
        return TriangleCollider(np.concatenate([self._triangles, *glass_triangles]))

    def find_contacts(self, outline: Outline, position: Array, rotation: Array) -> Array:
        return self._collider.find_contacts(outline, position, rotation)

    def measure_ground_m(self, points: Array) -> Array:
        depths_m = self._cast_depth_rays(points, np.broadcast_to((0, 0, -1), points.shape))
        return np.where(depths_m > 0, points[:, 2] - depths_m, -np.inf)

    @cached_property
    def _reflectance(self) -> Array:
        """Of each face: the brightest channel among a few samples of its colour, from 0 to 1."""
        faces = np.arange(len(self._triangles))
        samples = (self._sample_colour(faces, *point).max(axis=1) for point in _FACE_SAMPLES)
        return np.asarray(reduce(np.maximum, samples) / 255)

    def _cast_depth_rays(self, origins: ArrayLike, rays: Array) -> Array:
        """A faster `cast_rays` that returns only the depths."""
        depths = self._embree.run(*_broadcast_rays(origins, rays), query="DISTANCE")
        return np.where(depths < _NO_HIT, depths, np.float32(0))

    def cast_rays(self, origins: ArrayLike, rays: Array) -> RaycastResult:
        """Cast `rays` [N, 3] from `origins`. Depth is in multiples of each ray's length."""
        starts, rays = _broadcast_rays(origins, rays)
        result = self._embree.run(starts, rays, output=1)
        face = result["primID"]
        depth = np.where(face >= 0, result["tfar"], np.float32(0))
        return RaycastResult(
            face, depth, starts + rays * depth[:, None], (result["u"], result["v"])
        )

    def cast_camera_rays(
        self, camera: Camera, position: ArrayLike, rotation: Array
    ) -> RaycastResult:
        rays = get_pixel_rays(camera).reshape(-1, 3) @ rotation.T.astype(np.float32)
        return self.cast_rays(position, rays)

    def shade_hits(self, hits: RaycastResult) -> Array:
        """The uint8 colour [N, 3] of each hit."""
        colour = self._sample_colour(hits.face, *hits.barycentric)
        colour *= self._sample_light(hits.points)
        rgb = np.minimum(colour, 255, out=colour).astype(np.uint8)
        rgb[hits.face < 0] = 0
        return rgb

    def _sample_colour(self, face: Array, a: Array | float, b: Array | float) -> Array:
        """Unlit, from 0 to 255, at barycentric coordinates `a` and `b`."""
        u0, v0, u1, v1, u2, v2 = self._uv.take(face, axis=1)
        offset, rows, columns = self._texture_layout.take(face, axis=1)
        texel = _wrap_texel_index(v0 + a * v1 + b * v2, rows) * columns
        texel += _wrap_texel_index(u0 + a * u1 + b * u2, columns) + offset
        colour = self._tint.take(face, axis=0)
        colour *= self._texels.take(texel, axis=0, mode="clip")
        return np.asarray(colour)

    def _sample_light(self, points: Array) -> Array | float:
        if not (light := self._lighting):
            return 1.0
        column = ((points[:, 0] - light.origin_xy[0]) / light.cell_m).astype(np.int32)
        row = ((points[:, 1] - light.origin_xy[1]) / light.cell_m).astype(np.int32)
        cell = row * light.grid.shape[2] + column
        # The second layer holds the contact shadows, which only the floor takes.
        cell += (points[:, 2] < 0.03) * np.int32(light.grid.size // 6)
        return np.asarray(light.grid.reshape(-1, 3).take(cell, axis=0, mode="clip"))

    def render_colour(self, camera: Camera, position: ArrayLike, rotation: Array) -> Array:
        hits = self.cast_camera_rays(camera, position, rotation)
        return self.shade_hits(hits).reshape(camera.height, camera.width, 3)

    def render_depth(
        self, camera: Camera, position: ArrayLike, rotation: Array, min_reflectance: float = 0.0
    ) -> Array:
        rays = get_pixel_rays(camera).reshape(-1, 3) @ rotation.T.astype(np.float32)
        if min_reflectance:
            hits = self._embree.run(*_broadcast_rays(position, rays), output=1)
            is_measured = (hits["primID"] >= 0) & (
                self._reflectance[hits["primID"]] >= min_reflectance
            )
            depth_m = np.where(is_measured, hits["tfar"], np.float32(0))
        else:
            depth_m = self._cast_depth_rays(position, rays)
        return depth_m.reshape(camera.height, camera.width)

    def cast_ring_rays(
        self, pose: Pose, viewpoint: Viewpoint, size_px: int, stride: int = 1
    ) -> RaycastResult:
        """Cast the rays of every `stride`-th of the 12 views."""
        return self.cast_rays(*_compute_ring_rays(pose, viewpoint, size_px, stride))

    def render_ring_depth(self, pose: Pose, viewpoint: Viewpoint, size_px: int) -> Array:
        return self._cast_depth_rays(*_compute_ring_rays(pose, viewpoint, size_px, 1)).reshape(
            -1, size_px, size_px
        )

    def render_panorama(self, pose: Pose, viewpoint: Viewpoint, contract: SensorSpec) -> Panorama:
        rgb_px, depth_px = contract.rgb_size_px, contract.depth_size_px
        is_wide = viewpoint.hfov_rad >= 2 * VIEW_STEP_RAD
        if contract.rgb_view_stride == 1 and rgb_px >= _MIN_RESAMPLED_SIZE_PX and is_wide:
            return self._render_from_sphere(pose, viewpoint, rgb_px, depth_px)
        rgb = self.shade_hits(
            self.cast_ring_rays(pose, viewpoint, rgb_px, contract.rgb_view_stride)
        )
        depth_m = self.render_ring_depth(pose, viewpoint, depth_px)
        return build_sparse_panorama(rgb.reshape(-1, rgb_px, rgb_px, 3), depth_m)

    def _render_from_sphere(
        self, pose: Pose, viewpoint: Viewpoint, rgb_px: int, depth_px: int
    ) -> Panorama:
        resampler = get_resampler(
            viewpoint.make_camera(rgb_px), viewpoint.make_camera(depth_px), viewpoint.tilt_rad
        )
        rotation = Rotation.from_euler("z", pose.yaw).as_matrix().astype(np.float32)
        hits = self.cast_rays(
            (*pose.xy, viewpoint.height_m), resampler.rays.reshape(-1, 3) @ rotation.T
        )
        return Panorama(
            resampler.resample_colour(self.shade_hits(hits)), resampler.resample_depth_m(hits.depth)
        )

    def distances_m(self, starts: ArrayLike, goal: ArrayLike) -> Array:
        points, (x, y, z) = np.reshape(starts, (-1, 3)), np.asarray(goal).tolist()
        off_floor_m = np.maximum(abs(points[:, 2] - self.floor_z_m), abs(z - self.floor_z_m))
        distances_m = self.floor.distances_to((x, y)).get_distances_m(points[:, :2])
        return np.where(off_floor_m > _FLOOR_TOLERANCE_M, np.inf, distances_m)

    def apply_steps(self, start: Array, step: Array, count: int, sliding: bool) -> Array:
        path = np.tile(np.asarray(start, float), (count + 1, 1))
        for index in range(count):
            path[index + 1, :2] = self.floor.slide_step(path[index, :2], step[:2], sliding)
        return path[1:]

    def list_surfaces(self) -> Iterator[tuple[Array | None, Array, Array, Array]]:
        """For each texture, or none: its triangles, their uv, and their tint under the light."""
        uv = self._uv.T.reshape(-1, 3, 2).copy()
        uv[:, 1:] += uv[:, :1]
        light = np.ones_like(self._tint) * self._sample_light(self._triangles.mean(axis=1))
        # One light for a whole mesh, or a wall would show its two triangles.
        _, first_faces, counts = np.unique(
            self._face_mesh_indices, return_index=True, return_counts=True
        )
        tint = self._tint * np.repeat(
            np.add.reduceat(light, first_faces) / counts[:, None], counts, 0
        )
        for offset, texture in self._textures.items():
            faces = self._texture_layout[0] == offset
            image = None if texture is _WHITE else texture
            yield image, self._triangles[faces], uv[faces], tint[faces].clip(0, 1)


def _compute_ring_rays(
    pose: Pose, viewpoint: Viewpoint, size_px: int, stride: int
) -> tuple[Array, Array]:
    rotations = viewpoint.compute_rotations(pose.yaw)[::stride].swapaxes(1, 2).astype(np.float32)
    rays = get_pixel_rays(viewpoint.make_camera(size_px)).reshape(-1, 3) @ rotations
    return np.array([pose.x, pose.y, viewpoint.height_m]), rays.reshape(-1, 3)


def _broadcast_rays(origins: ArrayLike, rays: Array) -> tuple[Array, Array]:
    """Return one origin per ray, in the contiguous float32 layout that Embree requires."""
    starts = np.empty(rays.shape, np.float32)
    starts[:] = origins
    return starts, np.ascontiguousarray(rays, np.float32)


def _wrap_texel_index(coordinate: Array, size: Array) -> Array:
    with np.errstate(invalid="ignore"):  # A miss leaves its barycentric values unset.
        fraction = coordinate - np.floor(coordinate)
        return (fraction * np.float32(0.99999) * size.astype(np.float32)).astype(np.int32)
