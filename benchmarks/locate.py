"""How often `vil-nav locate` finds labelled objects in real panoramas.

    python benchmarks/locate.py DIRECTORY

DIRECTORY holds equirectangular JPEG files and labels.json. An object is found if it is reported as
present, at a bearing within TOLERANCE_DEG of the span of one of its instances.
"""

import json
import sys
from pathlib import Path

import numpy as np

from vil_nav.commands.locate import describe_match
from vil_nav.perception.image_io import read_rgb
from vil_nav.semantics.encoder import ImageTextEncoder
from vil_nav.semantics.image_map import map_panorama

TOLERANCE_DEG = 5


def is_found(match, instances):
    return match["is_present"] and any(
        abs((match["bearing_deg"] - instance["bearing_deg"] + 180) % 360 - 180)
        <= instance["span_deg"] / 2 + TOLERANCE_DEG
        for instance in instances
    )


def main():
    directory, encoder = Path(sys.argv[1]), ImageTextEncoder()
    found, false_alarms = [], []
    for name, labels in json.loads((directory / "labels.json").read_bytes())["panoramas"].items():
        semantic_map = map_panorama(encoder, read_rgb(directory / f"{name}.jpg"))
        matches = {
            query: describe_match(query, semantic_map.find_candidates(query)[0])
            for query in (*(label["name"] for label in labels["objects"]), *labels["absent"])
        }
        found += [
            is_found(matches[label["name"]], label["instances"]) for label in labels["objects"]
        ]
        false_alarms += [matches[query]["is_present"] for query in labels["absent"]]
    print(f"Found: {np.mean(found):.1%} of {len(found)} objects")
    print(f"False alarms: {np.mean(false_alarms):.1%} of {len(false_alarms)} absent objects")


if __name__ == "__main__":
    main()
