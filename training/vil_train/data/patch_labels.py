"""Ground-truth labels for each colour patch, from the renderer."""

import numpy as np

from vil_nav.geometry import Array, Pose
from vil_nav.perception.panorama import SensorSpec
from vil_sim.procedural.home import Home
from vil_sim.procedural.semantic_classes import OBJECT_LABELS, ROOM_LABELS, ObjectClass
from vil_sim.rendering.scene import Scene
from vil_train.data.fov_augmentation import FovAugmentation
from vil_train.networks.rgb import DINO_PATCH_PX

_LABELS_PER_SIDE = 3
_PROXIMITY_SCALE_M = 3.0


def label_patches(
    home: Home, scene: Scene, pose: Pose, fov: FovAugmentation, contract: SensorSpec
) -> dict[str, Array]:
    """Labels [views, G, G, 9], for nine rays through each patch.

    The keys are stored in the disk cache: `kind` is the object class, `room` is the room type, and
    `nearness` is the proximity.
    """
    grid = contract.rgb_size_px // DINO_PATCH_PX
    size_px = grid * _LABELS_PER_SIDE
    hits = scene.cast_ring_rays(pose, fov.render_viewpoint, size_px, contract.rgb_view_stride)
    range_m = np.linalg.norm(hits.points[:, :2] - pose.xy, axis=1)
    covered = np.resize(fov.covered(size_px), len(range_m))
    object_labels = np.where(
        covered, scene.face_labels[hits.face], OBJECT_LABELS[ObjectClass.CEILING]
    )
    room_labels = np.array([ROOM_LABELS[room.kind] for room in home.plan.rooms], np.uint8)
    labels = {
        "kind": object_labels.astype(np.uint8),
        "room": room_labels[home.plan.find_room_indices(hits.points[:, :2])],
        "nearness": np.exp(-range_m / _PROXIMITY_SCALE_M).astype(np.float16),
    }
    block_shape = (-1, grid, _LABELS_PER_SIDE, grid, _LABELS_PER_SIDE)
    return {
        key: values.reshape(block_shape).swapaxes(2, 3).reshape(-1, grid, grid, _LABELS_PER_SIDE**2)
        for key, values in labels.items()
    }
