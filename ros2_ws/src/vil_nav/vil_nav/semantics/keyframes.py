"""The embedded patches of the views from one position, lifted to 3D by depth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from vil_nav.geometry import Array, Point, Pose, compute_camera_rotation
from vil_nav.perception.cameras import Pinhole, get_pixel_rays
from vil_nav.perception.frames import RgbdFrame
from vil_nav.perception.panorama import VIEW_COUNT, VIEW_STEP_RAD, SensorSpec
from vil_nav.perception.reprojection import reproject_colour, reproject_depth
from vil_nav.semantics.encoder import (
    EMBEDDING_SIZE,
    IMAGE_SIZE_PX,
    PATCH_GRID_SIZE,
    ImageTextEncoder,
)
from vil_nav.semantics.pixel_colours import match_colour_names

_DEPTH_SAMPLES_PER_SIDE = _COLOUR_SAMPLES_PER_SIDE = 4
VIEW_SPEC = SensorSpec(
    rgb_size_px=IMAGE_SIZE_PX,
    depth_size_px=PATCH_GRID_SIZE * _DEPTH_SAMPLES_PER_SIDE,
    rgb_view_stride=3,
)
VIEW_INDICES = range(0, VIEW_COUNT, VIEW_SPEC.rgb_view_stride)
_PATCH_SIZE_PX = IMAGE_SIZE_PX // PATCH_GRID_SIZE
_PATCH_CAMERA = Pinhole.from_hfov(PATCH_GRID_SIZE, PATCH_GRID_SIZE, VIEW_SPEC.hfov_rad)
MAX_PATCH_COUNT = 400
# A view is encoded only if it has this many selected patches beyond this range.
_MIN_VIEW_PATCH_COUNT, _MIN_VIEW_RANGE_M = 8, 0.9
_MIN_PRIORITY, _MAX_RANGE_M = 0.05, 9.0
_PRIORITY_BY_HEIGHT_M = (0.04, 0.1, 1.1, 1.6, 2.1, 2.4), (0.25, 1.0, 1.0, 0.5, 0.35, 0.0)
# Contrast is the standard deviation of log(grey level + _DARK_LEVEL) within a patch.
_DARK_LEVEL, _FULL_CONTRAST = 15.0, 0.1


@dataclass(frozen=True, eq=False)
class SemanticKeyframe:
    """N patches, in the odometry frame with the floor at z = 0.

    Attributes:
        position: Where the robot was.
        embeddings: float16 [N, D].
        points: [N, 3].
        patch_indices: [N], into the flattened [views, rows, columns].
        images: Each view as a JPEG file.
    """

    position: Point
    embeddings: Array
    points: Array
    patch_indices: Array
    images: list[Array]

    @cached_property
    def colour_fractions(self) -> Array:
        """[N, len(COLOURS)]: the fraction of each patch that each colour name could describe."""
        size = (PATCH_GRID_SIZE * _COLOUR_SAMPLES_PER_SIDE,) * 2
        fractions = []
        for view in range(len(self.images)):
            rgb = cv2.resize(self._decode_view(view), size, interpolation=cv2.INTER_AREA)
            fractions.append(_split_patches(match_colour_names(rgb).transpose(2, 0, 1)).mean(-1).T)
        return np.asarray(np.vstack(fractions)[self.patch_indices], np.float16)

    def draw_patch(self, index: int) -> Array:
        """Return the RGB view that contains the patch at `index`, with a box around the patch."""
        shape = (len(self.images), PATCH_GRID_SIZE, PATCH_GRID_SIZE)
        view, row, column = np.unravel_index(self.patch_indices[index], shape)
        corner = (np.array([column, row]) - 1) * _PATCH_SIZE_PX
        box = (*corner.tolist(), 3 * _PATCH_SIZE_PX, 3 * _PATCH_SIZE_PX)
        return cv2.rectangle(self._decode_view(int(view)), box, (60, 220, 90), 2)

    def _decode_view(self, view: int) -> Array:
        return np.asarray(cv2.imdecode(self.images[view], cv2.IMREAD_COLOR))


@dataclass(frozen=True, eq=False)
class KeyframeViews:
    """The four views `rgb` from `position`, and the `points` [N, 3] of the selected patches."""

    position: Point
    rgb: Array
    is_selected: Array
    points: Array


def reproject_views(frames: Sequence[RgbdFrame], pose: Pose) -> KeyframeViews:
    mounts = [frame.depth.mount for frame in frames]
    tilt_rad = float(np.mean([mount.tilt_rad for mount in mounts]))
    views = (frames, VIEW_SPEC, pose.yaw, tilt_rad, VIEW_INDICES)
    rgb, depth_m = (
        np.stack(list(reproject(*views).values()))
        for reproject in (reproject_colour, reproject_depth)
    )
    # A patch on a silhouette belongs to the nearer surface.
    patch_depth_m = np.quantile(_split_patches(depth_m), 0.3, axis=-1)
    offsets = compute_patch_rays(pose.yaw, tilt_rad) * patch_depth_m[..., None]
    offsets[..., 2] += np.mean([mount.height_m for mount in mounts])
    is_selected = select_patches(rgb, offsets)
    return KeyframeViews(pose.xy, rgb, is_selected, offsets[is_selected] + (*pose.xy, 0))


def compute_patch_rays(yaw_rad: float, tilt_rad: float) -> Array:
    """Return the rays [views, patches, 3] of a ring of views, per metre of depth."""
    rotations = [
        compute_camera_rotation(yaw_rad + i * VIEW_STEP_RAD, tilt_rad) for i in VIEW_INDICES
    ]
    return np.asarray(get_pixel_rays(_PATCH_CAMERA).reshape(-1, 3) @ np.swapaxes(rotations, 1, 2))


def encode_keyframe(encoder: ImageTextEncoder, views: KeyframeViews) -> SemanticKeyframe:
    embeddings = [
        encoder.encode_image(image)[mask]
        for image, mask in zip(views.rgb, views.is_selected, strict=True)
        if mask.any()
    ]
    return SemanticKeyframe(
        views.position,
        np.vstack([np.zeros((0, EMBEDDING_SIZE)), *embeddings]).astype(np.float16),
        views.points,
        np.flatnonzero(views.is_selected),
        [cv2.imencode(".jpg", image)[1] for image in views.rgb],
    )


def select_patches(rgb: Array, offsets: Array) -> Array:
    """Return the mask [views, patches] of up to MAX_PATCH_COUNT patches that may show an object.

    Ceilings and blank surfaces are omitted, and floor has a lower priority. `offsets` holds each
    patch's position relative to the base.
    """
    grey = np.stack([cv2.blur(image, (3, 3)).mean(axis=-1, dtype=np.float32) for image in rgb])
    log_grey = _split_patches(np.log(grey + _DARK_LEVEL))
    contrast = np.minimum(log_grey.std(axis=-1), _FULL_CONTRAST) / _FULL_CONTRAST
    # The blank interior of an object is selected for the contrast of its outline.
    grids = contrast.reshape(-1, PATCH_GRID_SIZE, PATCH_GRID_SIZE)
    smoothed = np.stack([cv2.GaussianBlur(grid, (5, 5), 0) for grid in grids])
    height_m, range_m = offsets[..., 2], np.linalg.norm(offsets[..., :2], axis=-1)
    priority = 0.4 * contrast + 0.6 * smoothed.reshape(contrast.shape)
    priority *= np.interp(height_m, *_PRIORITY_BY_HEIGHT_M) * (range_m < _MAX_RANGE_M)
    is_selected = priority > _MIN_PRIORITY
    is_selected.flat[np.argsort(-priority, axis=None)[MAX_PATCH_COUNT:]] = False
    is_selected[(is_selected & (range_m > _MIN_VIEW_RANGE_M)).sum(1) < _MIN_VIEW_PATCH_COUNT] = 0
    return np.asarray(is_selected)


def _split_patches(images: Array) -> Array:
    """Reshape square `images` [V, S, S] to [V, patches, pixels of a patch]."""
    size, side = PATCH_GRID_SIZE, images.shape[1] // PATCH_GRID_SIZE
    return images.reshape(-1, size, side, size, side).swapaxes(2, 3).reshape(-1, size**2, side**2)
