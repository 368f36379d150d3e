"""Generated homes and episodes, written as R2R-CE or RxR-CE files."""

import gzip
import json
import math

from vil_sim.datasets.episodes import generate_episodes
from vil_sim.glb import save_glb
from vil_sim.rendering.axes import to_y_up
from vil_sim.scenes import load_scene


def write_benchmark(directory, count=2, languages=()):
    """Write `count` episodes and return their file: RxR-CE with `languages`, otherwise R2R-CE."""
    episodes, entries, ground_truth = generate_episodes("tune", count), [], {}
    save_glb(load_scene(episodes[0].scene_id), directory / "scenes/mp3d/home/home.glb")
    for number, episode in enumerate(episodes, 1):
        instruction, half_rad = {"instruction_text": episode.instruction}, episode.start.yaw / 2
        if languages:
            instruction |= {"instruction_id": str(100 - number), "language": languages[number - 1]}
        path = to_y_up(episode.reference_path).tolist()
        ground_truth[number] = {"locations": path}
        entries.append(
            {
                "episode_id": number,
                "scene_id": "mp3d/home/home.glb",
                "start_position": path[0],
                "start_rotation": [0, math.sin(half_rad), 0, math.cos(half_rad)],
                "goals": [{"position": path[-1], "radius": 3.0}],
                "instruction": instruction,
                "reference_path": path[::8],
            }
        )
    for name, content in (("val", {"episodes": entries}), ("val_gt", ground_truth)):
        (directory / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(content).encode()))
    return directory / "val.json.gz"
