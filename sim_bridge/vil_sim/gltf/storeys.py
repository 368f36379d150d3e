"""Finding floors in a building's triangles [N, 3, 3], which have z up."""

import numpy as np

from vil_nav.geometry import Array

# A floor's layers (underside, top, rugs) lie within this range of heights.
SLAB_M = 0.5
MAX_SLOPE = 0.1
_LAYER_M = 0.04
_MIN_FLOOR_M2 = 2.0
_MIN_HEADROOM_M = 1.8
# A floor whose height varies by less than this is not levelled.
_MIN_HEIGHT_DIFFERENCE_M = 0.03
_INLIER_M = 0.025
_SAMPLE_COUNT, _HYPOTHESIS_COUNT, _MAX_PLANE_COUNT = 2000, 400, 12


def _compute_area_vectors(triangles: Array) -> Array:
    """Each face's normal, as long as its area and never pointing down."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2
    return np.asarray(np.where(normals[:, 2:] < 0, -normals, normals))


class Layers:
    """The horizontal area `areas_m2` at each of `heights_m`, in ascending order."""

    def __init__(self, triangles: Array) -> None:
        vectors, face_heights_m = _compute_area_vectors(triangles), triangles[..., 2].mean(axis=1)
        _, layer = np.unique(np.rint(face_heights_m / _LAYER_M), return_inverse=True)
        areas_m2 = np.bincount(layer, vectors[:, 2])
        self.areas_m2 = areas_m2[areas_m2 > 0]
        moments = np.bincount(layer, vectors[:, 2] * face_heights_m)
        self.heights_m = moments[areas_m2 > 0] / self.areas_m2
        wall_areas_m2 = np.linalg.norm(vectors[:, :2], axis=1)
        is_wall = wall_areas_m2 > vectors[:, 2]
        self._wall_areas_m2 = wall_areas_m2[is_wall]
        self._wall_bottoms_m = triangles[is_wall, :, 2].min(axis=1)
        self._wall_tops_m = triangles[is_wall, :, 2].max(axis=1)

    def find_floor_height_m(self, near_m: float | None = None) -> float | None:
        """The top of the lowest large layer, among those within SLAB_M of `near_m` if given."""
        areas_m2 = self.areas_m2
        if near_m is not None:
            is_near = (abs(self.heights_m - near_m) <= SLAB_M) & (areas_m2 >= _MIN_FLOOR_M2)
            areas_m2 = areas_m2 * is_near
        heights_m = self.heights_m[areas_m2 > 0.5 * areas_m2.max(initial=0)]
        return float(heights_m[heights_m < heights_m[0] + SLAB_M][-1]) if len(heights_m) else None

    def find_storey_heights_m(self) -> list[float]:
        """Floors with headroom between them. A layer that only caps walls is a ceiling."""
        min_area_m2 = max(_MIN_FLOOR_M2, 0.1 * self.areas_m2.max(initial=0))
        storeys_m: list[float] = []
        for layer_m in self.heights_m[self.areas_m2 >= min_area_m2]:
            if storeys_m and layer_m < storeys_m[-1] + _MIN_HEADROOM_M:
                continue
            floor_m = self.find_floor_height_m(layer_m)
            assert floor_m is not None
            if not self._has_headroom(floor_m):
                continue
            below_m, above_m = (self._measure_walls_m(floor_m + step_m) for step_m in (-1, 1))
            if not storeys_m or above_m >= 0.2 * below_m:
                storeys_m.append(floor_m)
        return storeys_m

    def _has_headroom(self, floor_m: float) -> bool:
        """False for a ceiling that has the next storey's floor just above it."""
        offsets_m = self.heights_m - floor_m
        above_m2 = self.areas_m2[(offsets_m > _LAYER_M) & (offsets_m < _MIN_HEADROOM_M)]
        return bool(above_m2.max(initial=0) <= 0.5 * self.areas_m2[abs(offsets_m).argmin()])

    def _measure_walls_m(self, height_m: float) -> float:
        """The approximate length of the walls that a horizontal plane at `height_m` cuts."""
        is_cut = (self._wall_bottoms_m <= height_m) & (height_m < self._wall_tops_m)
        spans_m = self._wall_tops_m[is_cut] - self._wall_bottoms_m[is_cut]
        return float((self._wall_areas_m2[is_cut] / spans_m).sum())


def fit_floor_slope(triangles: Array, near_m: float | None = None) -> tuple[Array, Array]:
    """Return the floor's gradient (dz/dx, dz/dy), and its centre [2]. A level floor gives zeros.

    The floor is the lowest large plane, or the largest whose centre is near the height `near_m`.
    """
    level = np.zeros(2), np.zeros(2)
    vectors = _compute_area_vectors(triangles)
    is_flat = vectors[:, 2] > np.linalg.norm(vectors[:, :2], axis=1)
    if not is_flat.any():
        return level
    triangles, vectors = triangles[is_flat], vectors[is_flat]
    rng = np.random.default_rng(0)
    faces = rng.choice(len(vectors), _SAMPLE_COUNT, p=vectors[:, 2] / vectors[:, 2].sum())
    samples = np.einsum("nc,ncd->nd", rng.dirichlet(np.ones(3), _SAMPLE_COUNT), triangles[faces])
    planes = _extract_planes(samples, rng)
    if near_m is not None:
        planes = [plane for plane in planes if abs(plane[:, 2].mean() - near_m) <= SLAB_M]
    if not planes:
        return level
    large = [plane for plane in planes if len(plane) > 0.5 * max(map(len, planes))]
    lowest_m = min(plane[:, 2].mean() for plane in large)
    in_slab = [plane for plane in large if plane[:, 2].mean() < lowest_m + SLAB_M]
    points = max(in_slab, key=lambda plane: plane[:, 2].mean())
    centre, gradient = _fit_plane(points)
    if np.ptp(points[:, :2] @ gradient) < _MIN_HEIGHT_DIFFERENCE_M:
        return level
    # A tilted plane also fits level floors with a step between them, but their faces are level.
    is_on_plane = abs((triangles.mean(axis=1) - centre) @ (*-gradient, 1)) < 2 * _INLIER_M
    normal = vectors[is_on_plane].sum(axis=0)
    is_sloped = -normal[:2] @ gradient > 0.5 * normal[2] * (gradient @ gradient)
    return (gradient, centre[:2]) if is_sloped else level


def _fit_plane(points: Array) -> tuple[Array, Array]:
    centre = points.mean(axis=0)
    offsets = points - centre
    return centre, np.linalg.lstsq(offsets[:, :2], offsets[:, 2], rcond=None)[0]


def _extract_planes(points: Array, rng: np.random.Generator) -> list[Array]:
    """Sequential RANSAC: return the inliers of each plane whose slope is at most MAX_SLOPE."""
    planes: list[Array] = []
    points = points[np.argsort(points[:, 2])]
    while len(points) >= _SAMPLE_COUNT // 50 and len(planes) < _MAX_PLANE_COUNT:
        # Points of similar height are likelier to share a plane, however many storeys there are.
        offsets = rng.integers(len(points) // 8, size=(3, _HYPOTHESIS_COUNT))
        a, b, c = points[
            (rng.integers(len(points), size=_HYPOTHESIS_COUNT) + offsets) % len(points)
        ]
        normals = np.cross(b - a, c - a)
        is_valid = np.linalg.norm(normals[:, :2], axis=1) < MAX_SLOPE * abs(normals[:, 2])
        if not is_valid.any():
            break
        normals = normals[is_valid] / normals[is_valid, 2:]
        residuals_m = abs(points @ normals.T - (a[is_valid] * normals).sum(axis=1))
        best = np.minimum(residuals_m, _INLIER_M).sum(axis=0).argmin()
        is_inlier = residuals_m[:, best] < _INLIER_M
        for _ in range(3):
            centre, gradient = _fit_plane(points[is_inlier])
            is_inlier = abs((points - centre) @ (*-gradient, 1)) < _INLIER_M
        planes.append(points[is_inlier])
        points = points[~is_inlier]
    return planes
