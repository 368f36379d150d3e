"""The policy's input at one position: a panorama, precomputed features, or both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vil_nav.errors import SensorError
from vil_nav.geometry import Array
from vil_nav.perception.panorama import VIEW_COUNT, Panorama

MAX_PROVIDED_WAYPOINTS = 64


def _to_finite_array(values: object, name: str, remedy: str) -> Array:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not np.isfinite(array).all():
        raise SensorError(f"The {name} are not all finite numbers.", remedy)
    return array


@dataclass(frozen=True, eq=False)
class Detections:
    """Labelled objects. Bearings are positive left of the robot's heading, elevations up."""

    labels: Sequence[str]
    confidence: Array
    bearing_rad: Array
    elevation_rad: Array

    def __post_init__(self) -> None:
        remedy = "Pass a confidence, a bearing and an elevation for each label."
        for name in ("confidence", "bearing_rad", "elevation_rad"):
            values = _to_finite_array(getattr(self, name), f"detections' {name} values", remedy)
            if values.shape != (len(self.labels),):
                raise SensorError(f"The detections' {name} is {list(values.shape)}.", remedy)
            object.__setattr__(self, name, values)

    @classmethod
    def from_rows(cls, rows: Array, names: Sequence[str]) -> "Detections":
        """Each row is an index into `names`, then the three numbers. Zero confidence is padding."""
        label_indices, *columns = rows[rows[:, 1] > 0].T
        return cls([names[label_index] for label_index in label_indices.astype(int)], *columns)


@dataclass(frozen=True, eq=False, kw_only=True)
class Observation:
    """`features` [12, F] replace the colour encoder's output, and `detections` the detector's.

    `waypoints` [N, 3] are metres forward, left and up. They replace the predicted ones, and are
    treated as exact. The planner gets zeros for each absent input.
    """

    panorama: Panorama | None = None
    features: Array | None = None
    detections: Detections | None = None
    waypoints: Array | None = None

    def __post_init__(self) -> None:
        if self.panorama is None and self.waypoints is None:
            raise SensorError(
                "The observation has neither a panorama nor waypoints.",
                "Add a panorama or waypoints.",
            )
        if self.waypoints is not None:
            remedy = f"Pass metres [N, 3], with N at most {MAX_PROVIDED_WAYPOINTS}."
            points = _to_finite_array(self.waypoints, "waypoints", remedy)
            points = points if points.size else points.reshape(0, 3)
            if points.shape[1:] != (3,) or len(points) > MAX_PROVIDED_WAYPOINTS:
                raise SensorError(f"The waypoints are {list(points.shape)}.", remedy)
            object.__setattr__(self, "waypoints", points)
        if self.features is not None:
            remedy = "Pass one row for each of the 12 views."
            features = _to_finite_array(self.features, "features", remedy)
            if features.ndim != 2 or len(features) != VIEW_COUNT:
                raise SensorError(f"The features are {list(features.shape)}.", remedy)
            object.__setattr__(self, "features", features.astype(np.float32))
