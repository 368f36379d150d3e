"""Room-to-Room's files for buildings that are each a cross of corridors."""

import base64
import json
import math

import numpy as np

# Viewpoints are 2 m apart, and `n` lies along the y axis, where Room-to-Room's heading is zero.
ARMS = {"n": (0, 2), "e": (2, 0), "s": (0, -2), "w": (-2, 0)}
NODE_POSITIONS = {"hub": (0, 0)} | {
    f"{arm}{k}": (k * x, k * y) for arm, (x, y) in ARMS.items() for k in (1, 2, 3)
}
SCANS = [f"scan{number}" for number in range(7)]
TEXTS = {"n": "Go straight on.", "e": "Turn right.", "s": "Turn around.", "w": "Turn left."}


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def build_viewpoints():
    return [
        {
            "image_id": name,
            "pose": [1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, 1.5, 0, 0, 0, 1],
            "included": True,
            "unobstructed": [math.dist((x, y), other) == 2 for other in NODE_POSITIONS.values()],
        }
        for name, (x, y) in NODE_POSITIONS.items()
    ]


def build_routes(texts=TEXTS):
    """From the hub, facing `n`, to the end of each arm."""
    return [
        {
            "scan": scan,
            "path_id": 10 * number + index,
            "path": ["hub", f"{arm}1", f"{arm}2", f"{arm}3"],
            "heading": 0,
            "instructions": [text],
        }
        for number, scan in enumerate(SCANS)
        for index, (arm, text) in enumerate(texts.items())
    ]


def write_dataset(directory, content=None):
    for scan in SCANS:
        write_json(directory / "connectivity" / f"{scan}_connectivity.json", build_viewpoints())
    return write_json(directory / "R2R_crosses.json", content or build_routes())


def write_features(directory, width=8):
    """Write features in which every value of a stored view is that view's index."""
    stored = base64.b64encode(np.arange(36, dtype="<f4").repeat(width).tobytes()).decode()
    lines = [
        f"{scan}\t{name}\t640\t480\t60\t{stored}\n" for scan in SCANS for name in NODE_POSITIONS
    ]
    (directory / "features.tsv").write_text("".join(lines))
    return directory / "features.tsv"


def write_objects(directory):
    """From the hub, a piano lies towards `e`."""
    detections = [{"label": "piano", "confidence": 0.9, "heading": math.pi / 2}]
    return write_json(directory / "objects.json", {scan: {"hub": detections} for scan in SCANS})
