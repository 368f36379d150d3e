"""The route policy on simulated robots: among hazards, in generated homes and outside scenes.

    python benchmarks/robots.py hazards
    python benchmarks/robots.py generated
    python benchmarks/robots.py outside --scenes SCENE_DIRECTORY

Each run appends one row to results/SUITE.jsonl, and runs that have a row are skipped. Delete the
file to measure changed code. Several processes may share it if each is given other `--agents`.
"""

import argparse
import json
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage

import vil_nav
from vil_nav.robots.registry import load_profile
from vil_sim.datasets.episodes import list_episodes
from vil_sim.datasets.routes import load_routes
from vil_sim.evaluation.environments import CameraEnvironment, RobotEnvironment
from vil_sim.evaluation.records import build_episode_record
from vil_sim.hazards import HAZARDS, list_hazard_cases, run_hazard
from vil_sim.rendering.viewpoints import Viewpoint, get_standard_viewpoint
from vil_sim.scenes import load_scene

RESULTS_DIRECTORY = Path(__file__).with_name("results")
HAZARD_RUN_COUNT, HAZARD_SEED = 300, 2000
EPISODE_COUNT, EPISODE_SEED = 40, 11
ROBOTS = ("stretch", "locobot", "turtlebot4")
GAP_MARGIN_M = 0.12
START_RADIUS_M, GOAL_RADIUS_M = 0.15, 0.5


def is_wide_enough(episode, robot):
    """Whether a disc of the robot's width plus GAP_MARGIN_M can travel from start to goal."""
    floor = load_scene(episode.scene_id).floor
    centres = (np.moveaxis(np.indices(floor.free.shape)[::-1], 0, -1) + 0.5) * floor.cell_m
    centres += floor.origin_xy
    radius_m = load_profile(robot).base.radius_m + GAP_MARGIN_M / 2
    labels, _ = ndimage.label(floor.clearance_m(centres) >= radius_m - 1e-4, np.ones((3, 3)))
    start_labels, goal_labels = (
        set(labels[np.linalg.norm(centres - xy, axis=-1) <= distance_m].tolist())
        for xy, distance_m in (
            (episode.start.xy, START_RADIUS_M),
            (episode.goal[:2], GOAL_RADIUS_M),
        )
    )
    return bool(start_labels & goal_labels - {0})


@cache
def load_default_policy():
    return vil_nav.load_policy(device="cpu", threads=1)


def run_agent(episode, agent, models=None):
    """`agent` is a robot's name, or "ideal" for the ideal agent with the standard camera.

    Without `models`, the route policy runs alone. Returns the episode's record.
    """
    scene, policy = load_scene(episode.scene_id), load_default_policy()
    if agent == "ideal":
        viewpoint = get_standard_viewpoint(policy.contract)
        environment = CameraEnvironment(scene, policy, models=models)
    else:
        rig = load_profile(agent).rig
        viewpoint = Viewpoint(rig.height_m, np.radians(rig.tilt_deg))
        environment = RobotEnvironment(scene, policy, agent, models)
    trajectory = environment.run_episode(episode, viewpoint)
    return build_episode_record(episode, trajectory, scene, viewpoint)


def run_episode(episode, agent, models=None):
    record = run_agent(episode, agent, models)
    scores = {name: round(value, 3) for name, value in (record["scores"] or {}).items()}
    return {key: record[key] for key in ("ending", "failure")} | scores


def run_route(episode, agent, models=None):
    """Return None, without running, if the route is too narrow for the robot."""
    is_passable = agent == "ideal" or is_wide_enough(episode, agent)
    return run_episode(episode, agent, models) if is_passable else None


def list_hazard_runs(_):
    """The runs of `vil-nav hazards --runs HAZARD_RUN_COUNT --seed HAZARD_SEED`."""
    for index, (robot, hazard) in enumerate(list_hazard_cases(ROBOTS, HAZARDS, HAZARD_RUN_COUNT)):
        run = partial(run_hazard, hazard, load_profile(robot), HAZARD_SEED + index)
        yield str(index), robot, run


def list_generated_runs(_):
    """The runs of `vil-nav eval --robot ROBOT --episodes EPISODE_COUNT --seed EPISODE_SEED`."""
    for metadata in list_episodes("val_unseen", EPISODE_COUNT, EPISODE_SEED, "builtin"):
        episode = metadata.load()
        yield from ((episode.id, robot, partial(run_episode, episode, robot)) for robot in ROBOTS)


def list_outside_runs(scene_directory):
    """Three passes over the scenes, so that an unfinished suite is a sample of them all."""
    routes = {path.stem: load_routes(path) for path in sorted(scene_directory.glob("*.yaml"))}
    for offset, (scene, episodes) in product(range(3), routes.items()):
        for episode, agent in product(episodes[offset::3], ("ideal", *ROBOTS)):
            yield f"{scene}/{episode.id}", agent, partial(run_route, episode, agent)


SUITES = {
    "hazards": list_hazard_runs,
    "generated": list_generated_runs,
    "outside": list_outside_runs,
}


def run_suite(suites, description):
    """Run the suite that the command line names. Each maps --scenes to (case, agent, run)."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--scenes", type=Path, help="A directory of GLB files and routes files.")
    parser.add_argument("--agents", nargs="+", choices=["ideal", *ROBOTS])
    parser.add_argument("--results", type=Path, default=RESULTS_DIRECTORY)
    arguments = parser.parse_args()
    if arguments.suite in ("outside", "goals", "absent") and not arguments.scenes:
        parser.error(f"The {arguments.suite} suite needs --scenes.")
    with (arguments.results / f"{arguments.suite}.jsonl").open("a+", buffering=1) as file:
        for case, agent, run in suites[arguments.suite](arguments.scenes):
            file.seek(0)
            finished = {(row["case"], row["agent"]) for row in map(json.loads, file)}
            is_pending = (case, agent) not in finished and agent in (arguments.agents or [agent])
            if is_pending and (result := run()):
                file.write(json.dumps({"case": case, "agent": agent} | result) + "\n")


if __name__ == "__main__":
    run_suite(SUITES, __doc__)
