"""The id of a GLB scene: its path, then any options that say how to interpret it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

UpAxis = Literal["y", "z"]
_SCENE_ID = re.compile(
    r"(?s)(?P<path>.*\.(?i:glb))(#up_axis=(?P<axis>[yz]))?(#floor_height_m=(?P<height>-?\d+\.\d+))?"
)


@dataclass(frozen=True)
class SceneFile:
    """An option that is None is inferred from the geometry."""

    path: Path
    up_axis: UpAxis | None = None
    floor_height_m: float | None = None

    @classmethod
    def from_id(cls, scene_id: str) -> "SceneFile":
        if not (match := _SCENE_ID.fullmatch(scene_id)):
            raise ValueError(f"scene_id {scene_id!r} does not name a GLB file.")
        height_m = float(match["height"]) if match["height"] else None
        return cls(Path(match["path"]), cast(UpAxis | None, match["axis"]), height_m)

    @property
    def id(self) -> str:
        axis = f"#up_axis={self.up_axis}" if self.up_axis else ""
        if self.floor_height_m is None:
            return f"{self.path}{axis}"
        return f"{self.path}{axis}#floor_height_m={self.floor_height_m:.2f}"


def is_file_id(scene_id: str) -> bool:
    return _SCENE_ID.fullmatch(scene_id) is not None
