"""Time and memory at the usual size of each input, and at ten times that.

Usage: input_scaling.py [CASE ...], where each CASE is a key of CASES.
"""

import itertools
import json
import math
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil
import trimesh
from node_fixture import start_simulated_robot

import vil_nav
from vil_nav.geometry import compute_camera_rotation
from vil_nav.perception.cameras import Equirectangular
from vil_sim.datasets.episodes import generate_episodes
from vil_sim.glb import save_glb
from vil_sim.rendering.axes import to_y_up
from vil_sim.rendering.viewpoints import STANDARD
from vil_sim.scenes import load_scene

(EPISODE,) = generate_episodes(count=1, seed=5)
SCENE = load_scene(EPISODE.scene_id)


def measure_command(*arguments):
    line = [sys.executable, "-m", "vil_nav.cli", *map(str, arguments)]
    started_s, peak_bytes = time.monotonic(), 0
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak_bytes = max(peak_bytes, process.memory_info().rss)
        time.sleep(0.01)
    assert process.returncode == 0, line
    return f"{arguments[0]} {time.monotonic() - started_s:.1f} s, {peak_bytes / 1e6:.0f} MB"


def measure_decision(text, decision_count):
    """Time the last of `decision_count` decisions, each of which adds four nodes to the map."""
    policy, times_ms = vil_nav.load_policy(), []
    views = SCENE.render_panorama(EPISODE.start, STANDARD, policy.contract)
    observation = vil_nav.Observation(
        panorama=views, waypoints=[(2, 0, 0), (0, 2, 0), (0, -2, 0), (2, 2, 0)]
    )
    for _ in range(3):
        episode = policy.start(text, max_decisions=99)
        for index in range(decision_count):
            started_s = time.perf_counter()
            episode.step(observation, vil_nav.Pose(3.0 * index, 0.0, 0.0))
        times_ms.append(1000 * (time.perf_counter() - started_s))
    nodes = len(episode.map.poses) + len(episode.map.ghosts)
    tokens = policy.reader.encode_text(text)
    return f"{nodes} nodes, {len(tokens)} tokens: {np.median(times_ms):.0f} ms a decision"


def measure_map_size(scale, _):
    return measure_decision(EPISODE.instruction, 5 * scale)


def measure_instruction(scale, _):
    return measure_decision("Leave the bedroom, turn left and stop by the sofa. " * scale, 5)


def write_home(directory, copies):
    save_glb(SCENE, file := directory / "home.glb")
    home_meshes, side_m = trimesh.load_scene(file).dump(), np.ptp(SCENE.bounds, axis=0).max() + 1
    offsets = [(side_m * (n % 4), 0, side_m * (n // 4)) for n in range(copies)]
    meshes = [mesh.copy().apply_translation(offset) for offset in offsets for mesh in home_meshes]
    trimesh.Scene(meshes).export(file)
    return file


def write_episodes(directory, count):
    path, half_rad = to_y_up(EPISODE.reference_path).tolist(), EPISODE.start.yaw / 2
    entry = {
        "scene_id": "home.glb",
        "start_position": path[0],
        "start_rotation": [0, math.sin(half_rad), 0, math.cos(half_rad)],
        "goals": [{"position": path[-1]}],
        "instruction": {"instruction_text": EPISODE.instruction},
        "reference_path": path,
    }
    episodes = [entry | {"episode_id": number} for number in range(count)]
    (file := directory / "episodes.json").write_text(json.dumps({"episodes": episodes}))
    return file


def measure_first_episode(directory, count):
    file = write_episodes(directory, count)
    return measure_command(
        "eval", "--agent=policy", "--dataset", file, "--episodes", 1, "--out", directory / "out"
    )


def measure_episode_file(scale, directory):
    write_home(directory, 1)
    return f"{2000 * scale} episodes: {measure_first_episode(directory, 2000 * scale)}"


def measure_home(scale, directory):
    plan_timing = measure_command(
        "plan", write_home(directory, scale), "--out", directory / "plan.png"
    )
    return f"{scale} homes in one scan: {plan_timing}; {measure_first_episode(directory, 1)}"


def measure_results(scale, directory):
    measure_command("eval", "--agent=policy", "--episodes", 8, "--out", directory)
    content = json.loads((file := directory / "results.json").read_text())
    repeated = itertools.islice(itertools.cycle(content["episodes"]), 1000 * scale)
    content["episodes"] = [episode | {"id": str(number)} for number, episode in enumerate(repeated)]
    file.write_text(json.dumps(content))
    timing = measure_command("report", directory, "--out", directory / "report.html")
    return f"{1000 * scale} results: {timing}"


def measure_image(scale, directory):
    camera, height = Equirectangular(1024, 512), round(1024 * math.sqrt(scale))
    view = camera, (*EPISODE.start.xy, 1.25), compute_camera_rotation(0.0)
    images = SCENE.render_colour(*view), (1000 * SCENE.render_depth(*view)).astype(np.uint16)
    files = directory / "rgb.png", directory / "depth.png"
    for file, image in zip(files, images, strict=True):
        cv2.imwrite(file, cv2.resize(image, (2 * height, height), interpolation=cv2.INTER_NEAREST))
    options = ["--rgb", files[0], "--depth", files[1], "--instruction", EPISODE.instruction]
    timing = measure_command("decide", *options, "--out", directory / "out.png")
    return f"{2 * height} px wide: {timing}"


def measure_recording(scale, directory):
    with start_simulated_robot("turtlebot4", record=str(directory / "run")) as (client, *_):
        until_s = time.monotonic() + 20 * scale
        for goal in itertools.cycle(("the kitchen", "the bed", "the sofa")):
            client.send_instruction(f"Go to {goal}.")
            next_s = min(until_s, time.monotonic() + 40)
            client.wait_until(lambda next_s=next_s: time.monotonic() > next_s, 60, "time passed")
            if next_s == until_s:
                break
    timing = measure_command("replay", directory / "run", "--out", directory / "out")
    return f"{20 * scale} s: {timing}"


CASES = {
    "map_size": measure_map_size,
    "instruction": measure_instruction,
    "episode_file": measure_episode_file,
    "home": measure_home,
    "results": measure_results,
    "picture": measure_image,
    "recording": measure_recording,
}

if __name__ == "__main__":
    for (name, measure_case), scale in itertools.product(CASES.items(), (1, 10)):
        if name in sys.argv or not sys.argv[1:]:
            with TemporaryDirectory() as directory:
                print(f"{name}: {measure_case(scale, Path(directory))}", flush=True)
