"""A semantic map of one image without depth. Its points lie on a cylinder around the camera."""

import math
from itertools import product

import cv2
import numpy as np

from vil_nav.geometry import Array
from vil_nav.perception.cameras import Equirectangular, Pinhole
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics, RgbdFrame
from vil_nav.perception.reprojection import reproject_colour
from vil_nav.semantics.encoder import IMAGE_SIZE_PX, PATCH_GRID_SIZE, ImageTextEncoder
from vil_nav.semantics.keyframes import (
    VIEW_INDICES,
    VIEW_SPEC,
    KeyframeViews,
    compute_patch_rays,
    encode_keyframe,
)
from vil_nav.semantics.semantic_map import SemanticMap

_RADIUS_M = 3.0
# The yaw and tilt of two rings of views. The second covers the first's seams, and low objects.
_RINGS_RAD = ((0.0, 0.0), (math.pi / 4, math.radians(-20)))
_CROP_FRACTION = 0.6


def map_panorama(encoder: ImageTextEncoder, rgb: Array) -> SemanticMap:
    """`rgb` is a level, equirectangular image. Its middle column faces +x."""
    camera = Equirectangular(rgb.shape[1], rgb.shape[0])
    frames = [RgbdFrame.from_images(rgb, np.ones((2, 4)), camera, CameraExtrinsics(0.0))]
    semantic_map = SemanticMap(encoder)
    for yaw_rad, tilt_rad in _RINGS_RAD:
        views = reproject_colour(frames, VIEW_SPEC, yaw_rad, tilt_rad, VIEW_INDICES)
        rays = compute_patch_rays(yaw_rad, tilt_rad)
        semantic_map.add_keyframe(encode_keyframe(encoder, _place_views([*views.values()], rays)))
    return semantic_map


def map_photograph(encoder: ImageTextEncoder, rgb: Array, camera: Pinhole) -> SemanticMap:
    """The whole of `rgb` is one keyframe, and four overlapping crops are another. It faces +x."""
    semantic_map, size = SemanticMap(encoder), np.array(rgb.shape[1::-1])
    _, rotation = CameraExtrinsics(0.0).compute_pose(ORIGIN)
    centres = (np.moveaxis(np.indices((PATCH_GRID_SIZE,) * 2)[::-1], 0, -1) + 0.5) / PATCH_GRID_SIZE
    for fraction in (1.0, _CROP_FRACTION):
        images, rays = [], []
        for corner in product(sorted({0.0, 1 - fraction}), repeat=2):
            (left, top), (width, height) = (size * corner).astype(int), np.ceil(size * fraction)
            crop = rgb[top : top + int(height), left : left + int(width)]
            images.append(cv2.resize(crop, (IMAGE_SIZE_PX,) * 2, interpolation=cv2.INTER_AREA))
            columns, rows = (centres.reshape(-1, 2) * (width, height) + (left, top) - 0.5).T
            rays.append(camera.unproject_pixels(columns, rows) @ rotation.T)
        semantic_map.add_keyframe(encode_keyframe(encoder, _place_views(images, np.stack(rays))))
    return semantic_map


def _place_views(images: list[Array], rays: Array) -> KeyframeViews:
    points = _RADIUS_M * rays / np.linalg.norm(rays[..., :2], axis=-1, keepdims=True)
    is_selected = np.ones(rays.shape[:2], bool)
    return KeyframeViews((0.0, 0.0), np.stack(images), is_selected, points[is_selected])
