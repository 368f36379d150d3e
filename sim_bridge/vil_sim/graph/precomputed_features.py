"""User-supplied image features and detections for each viewpoint."""

import base64
import hashlib
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, RootModel, StringConstraints

from vil_nav.config.policy_config import MAX_PRECOMPUTED_FEATURES
from vil_nav.errors import ConfigError
from vil_nav.geometry import Array
from vil_nav.perception.panorama import VIEW_COUNT, VIEW_STEP_RAD
from vil_nav.policy.detection_features import MAX_DETECTIONS
from vil_sim.datasets.json_files import read_json

# Twelve headings looking down, then level, then up.
_STORED_VIEW_COUNT = 3 * VIEW_COUNT
_MAX_LINE_BYTES = _STORED_VIEW_COUNT * MAX_PRECOMPUTED_FEATURES * 4 * 4 // 3 + 1024
_FEATURES_REMEDY = (
    "Give Room-to-Room's tab-separated features: scan, viewpoint, width, height, field of view, "
    f"and base64 of float32 [36, F], with F at most {MAX_PRECOMPUTED_FEATURES}."
)
_OBJECTS_REMEDY = (
    'Give JSON such as {"SCAN": {"VIEWPOINT": [{"label": "sofa", "confidence": 0.9, '
    '"heading": 1.57}]}}, with angles in radians.'
)


def convert_heading_to_yaw(heading_rad: float) -> float:
    """Room-to-Room's headings run clockwise from the y axis. This is its own inverse."""
    return math.pi / 2 - heading_rad


def rotate_views(level_views: Array, yaw_rad: float) -> Array:
    """Reorder `level_views` [12, F] counter-clockwise, from the view nearest `yaw_rad`."""
    first_index = round(convert_heading_to_yaw(yaw_rad) / VIEW_STEP_RAD)
    return level_views[(first_index - np.arange(VIEW_COUNT)) % VIEW_COUNT]


@dataclass(frozen=True, eq=False)
class PrecomputedFeatures:
    """One building's data by viewpoint name. The bearings in `detections` are world yaws."""

    features: Mapping[str, Array] | None = None
    detections: Mapping[str, Array] | None = None
    labels: Sequence[str] = ()


class _Detection(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    label: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"\pL")]
    confidence: float = Field(default=1.0, ge=0, le=1)
    heading: float = Field(ge=-2 * math.tau, le=2 * math.tau)
    elevation: float = Field(default=0.0, ge=-1.571, le=1.571)


_ObjectFile = RootModel[dict[str, dict[str, list[_Detection]]]]


@dataclass(eq=False)
class FeatureStore:
    """Data by scan. `record` identifies the input files in results.json."""

    features: dict[str, dict[str, Array]] | None = None
    detections: dict[str, dict[str, Array]] | None = None
    labels: Sequence[str] = ()
    record: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_files(
        cls, features: Path | None, objects: Path | None, scans: Collection[str]
    ) -> "FeatureStore":
        store = cls()
        if features:
            store.features, store.record["features_sha256"] = _read_features(features, scans)
        if objects:
            content, store.record["objects_sha256"] = read_json(
                objects, _ObjectFile, _OBJECTS_REMEDY
            )
            store.detections, store.labels = _convert_detections(content.root)
        for path, by_scan in ((features, store.features), (objects, store.detections)):
            if by_scan is not None and (missing := sorted(set(scans) - set(by_scan))):
                raise ConfigError(
                    f"{path} has nothing for scan {missing[0]}.", "Give a complete file."
                )
        return store

    def get_scan_features(self, scan: str, viewpoints: Collection[str]) -> PrecomputedFeatures:
        """A viewpoint may have no detections, but it must have features."""
        features = self.features[scan] if self.features else None
        if features and (missing := sorted(set(viewpoints) - set(features))):
            raise ConfigError(
                f"The features lack viewpoint {missing[0]} of scan {scan}.", "Give a complete file."
            )
        return PrecomputedFeatures(
            features, self.detections[scan] if self.detections else None, self.labels
        )


def _convert_detections(
    scans: Mapping[str, Mapping[str, list[_Detection]]],
) -> tuple[dict[str, dict[str, Array]], list[str]]:
    label_indices: dict[str, int] = {}

    def convert_to_rows(detections: list[_Detection]) -> Array:
        top_detections = sorted(
            detections, key=lambda detection_entry: -detection_entry.confidence
        )[:MAX_DETECTIONS]
        values = [
            (
                label_indices.setdefault(detection.label, len(label_indices)),
                detection.confidence,
                convert_heading_to_yaw(detection.heading),
                detection.elevation,
            )
            for detection in top_detections
        ]
        return np.array(values, np.float32).reshape(-1, 4)

    rows_by_scan = {
        scan: {name: convert_to_rows(detections) for name, detections in views.items()}
        for scan, views in scans.items()
    }
    return rows_by_scan, list(label_indices)


def read_feature_width(path: Path) -> int:
    with path.open("rb") as file:
        return int(
            _parse_level_views(file.readline(_MAX_LINE_BYTES).split(b"\t"), path, 1).shape[1]
        )


def _read_features(path: Path, scans: Collection[str]) -> tuple[dict[str, dict[str, Array]], str]:
    """The usual file has 4 GB, so only the level views of these scans are kept."""
    features_by_scan: dict[str, dict[str, Array]] = defaultdict(dict)
    digest, width = hashlib.sha256(), read_feature_width(path)
    with path.open("rb") as file:
        for line_number, line in enumerate(iter(partial(file.readline, _MAX_LINE_BYTES), b""), 1):
            if not line.strip():
                continue
            fields = line.split(b"\t")
            scan = fields[0].decode("utf-8-sig", "replace")
            if scan in scans or len(fields) != 6:
                views = _parse_level_views(fields, path, line_number, width)
                features_by_scan[scan][fields[1].decode(errors="replace")] = views
                digest.update(fields[1] + views.tobytes())
    return dict(features_by_scan), digest.hexdigest()


def _parse_level_views(fields: list[bytes], path: Path, line_number: int, width: int = -1) -> Array:
    try:
        if len(fields) != 6:
            raise ValueError(f"it has {len(fields)} columns, not 6")
        values = np.frombuffer(base64.b64decode(fields[5].strip(), validate=True), "<f4")
        views = values.reshape(_STORED_VIEW_COUNT, width)[VIEW_COUNT : 2 * VIEW_COUNT].copy()
        if not 0 < views.shape[1] <= MAX_PRECOMPUTED_FEATURES or not np.isfinite(views).all():
            raise ValueError(
                f"a view has {views.shape[1]} features, and needs 1 to {MAX_PRECOMPUTED_FEATURES} "
                "finite ones"
            )
    except ValueError as error:
        raise ConfigError(
            f"{path}, line {line_number}, cannot be read: {error}.", _FEATURES_REMEDY
        ) from None
    return views
