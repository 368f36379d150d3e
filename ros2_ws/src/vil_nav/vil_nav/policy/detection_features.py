"""The object representation: the labels of the most confident detections, with directions."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from vil_nav.geometry import Array, compute_camera_rotation, wrap_angle
from vil_nav.inference.tokenizer import InstructionTokenizer
from vil_nav.perception.panorama import VIEW_STEP_RAD, SensorSpec
from vil_nav.policy.observation import Detections

MAX_DETECTIONS = 150
NO_DETECTIONS = Detections((), np.zeros(0), np.zeros(0), np.zeros(0))
_MIN_CONFIDENCE = 0.05
_LABEL_CACHE_SIZE = 10_000


def build_detection_rows(boxes: Array, tilt_rad: float, sensor_spec: SensorSpec) -> Array:
    """Convert a detector's `boxes` [views, Q, 4] to rows [150, 4] for `Detections.from_rows`.

    A box is a label index, a confidence, and its centre as fractions of the width and the height.
    """
    view_count, query_count, _ = boxes.shape
    image_plane_xy = (2 * boxes[..., 2:] - 1) * np.tan(sensor_spec.hfov_rad / 2)
    yaws_rad = VIEW_STEP_RAD * sensor_spec.rgb_view_stride * np.arange(view_count)
    rotations = np.array([compute_camera_rotation(yaw, tilt_rad).T for yaw in yaws_rad])
    x, y, z = (
        (np.dstack([image_plane_xy, np.ones((view_count, query_count))]) @ rotations)
        .reshape(-1, 3)
        .T
    )
    angles_rad = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
    rows = np.column_stack([boxes[..., :2].reshape(-1, 2), *angles_rad])
    rows = rows[rows[:, 1] >= _MIN_CONFIDENCE]
    rows = rows[np.argsort(-rows[:, 1], kind="stable")[:MAX_DETECTIONS]]
    return np.pad(rows, ((0, MAX_DETECTIONS - len(rows)), (0, 0)))


def rotate_detections(rows: Array, yaw_rad: float) -> Array:
    """Return `rows` as observed after a counter-clockwise rotation of the base by `yaw_rad`."""
    rows = rows.astype(np.float32)
    rows[:, 2] = wrap_angle(rows[:, 2] - yaw_rad)
    return rows


class LabelEmbedder:
    """Embeds labels with the instruction's frozen text backbone, so the vocabulary is open."""

    def __init__(self, tokenizer: InstructionTokenizer, backbone: Callable[[Array], Array]) -> None:
        self._tokenizer, self._backbone = tokenizer, backbone
        self._get_embedding = lru_cache(_LABEL_CACHE_SIZE)(self._compute_embedding)

    def _compute_embedding(self, label: str) -> Array:
        token_ids = self._tokenizer.encode_text(label.replace("_", " "), cut=True)
        return np.asarray(self._backbone(token_ids[None])[0, 1:-1].mean(axis=0))

    def __call__(self, detections: Detections) -> dict[str, Array]:
        """Return the panorama encoder's inputs. A final row of zeros keeps them non-empty."""
        top_indices = np.argsort(-detections.confidence, kind="stable")[:MAX_DETECTIONS]
        embeddings = [self._get_embedding(detections.labels[index]) for index in top_indices]
        clockwise_rad = -detections.bearing_rad[top_indices]
        columns = (
            np.sin(clockwise_rad),
            np.cos(clockwise_rad),
            detections.elevation_rad[top_indices],
        )
        direction_features = np.column_stack([*columns, detections.confidence[top_indices]])
        return {
            "object_words": np.array([*embeddings, 0 * self._get_embedding("nothing")], np.float32),
            "object_places": np.vstack([direction_features, np.zeros(4)]).astype(np.float32),
        }
