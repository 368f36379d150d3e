"""Whole tasks, as the node executes them: parsing, search and confirmation.

    python benchmarks/goals.py goals --scenes SCENE_DIRECTORY --agents ideal
    python benchmarks/goals.py absent --scenes SCENE_DIRECTORY
    python benchmarks/goals.py homes
    python benchmarks/goals.py constraints

It resumes from results/SUITE.jsonl, as robots.py does.
"""

import math
import re
from dataclasses import replace
from functools import cache, partial
from itertools import product
from random import Random

import numpy as np
from robots import load_default_policy, run_episode, run_route, run_suite

from vil_nav.navigation.task_preparation import load_task_models
from vil_sim.datasets.episodes import EpisodeGenerator, list_episodes
from vil_sim.datasets.routes import load_routes
from vil_sim.evaluation.environments import CameraEnvironment
from vil_sim.procedural.home import format_home_id, sample_home
from vil_sim.procedural.materials import NAMED_COLOURS
from vil_sim.procedural.semantic_classes import ObjectClass, RoomType
from vil_sim.rendering.viewpoints import STANDARD

EPISODE_COUNT, EPISODE_SEED = 200, 31
TRIAL_COUNT, TRIAL_SEED = 50, 32
# Model-labelled as absent from all of the outside homes.
ABSENT_TARGETS = ("treadmill", "bicycle", "pool table", "vending machine", "guitar", "aquarium")
ROOM_ENTRY_M = 0.4

get_models = cache(partial(load_task_models, device="cpu", threads=1))


def load_scene_routes(scene_directory):
    """Map each scene's name to its episodes, with the categories that the file's comments give."""
    return {
        path.stem: list(
            zip(load_routes(path), re.findall(r"# category: (\w+)", path.read_text()), strict=True)
        )
        for path in sorted(scene_directory.glob("*.yaml"))
    }


def run_categorised_route(episode, category, agent):
    result = run_route(episode, agent, get_models())
    return result and result | {"category": category}


def list_goal_runs(scene_directory):
    """Three passes over the scenes, so that an unfinished suite is a sample of them all."""
    for offset, (scene, routes) in product(range(3), load_scene_routes(scene_directory).items()):
        for (episode, category), agent in product(routes[offset::3], ("ideal", "stretch")):
            run = partial(run_categorised_route, episode, category, agent)
            yield f"{scene}/{episode.id}", agent, run


def list_absent_runs(scene_directory):
    """Each target, from the start of another route, in every scene but the office."""
    homes = [item for item in load_scene_routes(scene_directory).items() if "office" not in item[0]]
    for index, (home_index, (scene, routes)) in product(range(6), enumerate(homes)):
        target = ABSENT_TARGETS[(index + home_index) % len(ABSENT_TARGETS)]
        episode = replace(routes[index][0], instruction=f"Find the {target}.", goal=None)
        yield f"{scene}/{target}", "ideal", partial(run_episode, episode, "ideal", get_models())


def list_home_runs(_):
    """Generated episodes, each as a task and with the route policy alone."""

    def compare_with_policy(episode):
        policy = run_episode(episode, "ideal")
        baseline = {f"policy_{key}": policy[key] for key in ("sr", "sr_1m", "spl")}
        return run_episode(episode, "ideal", get_models()) | baseline

    episodes = list_episodes("val_unseen", EPISODE_COUNT, EPISODE_SEED, "mixed")
    # A stride of 7 visits many homes early, and keeps the share of goal-only episodes.
    for index in range(EPISODE_COUNT):
        episode = episodes[7 * index % EPISODE_COUNT].load()
        yield episode.id, "ideal", partial(compare_with_policy, episode)


def is_inside(room, path, margin_m=0.0):
    low, high = np.add(room.rect.low, margin_m), np.subtract(room.rect.high, margin_m)
    return ((path > low) & (path < high)).all(axis=1)


def sample_colour_trial(home, rng):
    """Replace a bed by a second sofa. Returns the home, an instruction and a test of the path."""
    sofa, bed = (
        next((item for item in home.furniture if item.kind is kind), None)
        for kind in (ObjectClass.SOFA, ObjectClass.BED)
    )
    if not (sofa and bed):
        return None
    colour = rng.choice([name for name in NAMED_COLOURS if name != sofa.colour])
    size_m = (bed.size_m[0], *sofa.size_m[1:])
    second = replace(sofa, colour=colour, size_m=size_m, pose=bed.pose, room=bed.room)
    home = replace(
        home, furniture=tuple(second if item is bed else item for item in home.furniture)
    )
    target = rng.choice((sofa, second))
    return (
        home,
        f"Go to the {target.colour} sofa.",
        lambda path: (
            is_inside(home.plan.rooms[target.room], path, -ROOM_ENTRY_M)[-1]
            and math.dist(path[-1], target.pose.xy) < 3
        ),
    )


def sample_two_rooms(home, rng):
    """Return two rooms whose types are unique in `home`, and their names."""
    kinds = [room.kind for room in home.plan.rooms]
    unique = [room for room in home.plan.rooms if kinds.count(room.kind) == 1]
    rooms = rng.sample([room for room in unique if room.kind is not RoomType.HALLWAY], 2)
    return rooms, [room.kind.name.lower().replace("_", " ") for room in rooms]


def sample_order_trial(home, rng):
    (first, last), names = sample_two_rooms(home, rng)
    return (
        home,
        f"Go to the {names[0]} and then the {names[1]}.",
        lambda path: is_inside(first, path).any() and is_inside(last, path)[-1],
    )


def sample_avoidance_trial(home, rng):
    """The robot may leave the avoided room, if it starts there."""
    (avoided, _), names = sample_two_rooms(home, rng)
    return (
        home,
        f"Don't go into the {names[0]}. Go to the {names[1]}.",
        lambda path: (
            not is_inside(avoided, path, ROOM_ENTRY_M)[is_inside(avoided, path).argmin() :].any()
        ),
    )


def run_trial(rng, home, instruction, is_satisfied):
    scene = home.build_scene()
    episode, _ = EpisodeGenerator(home, scene.floor).sample_episode(home.id, rng, goal_only=False)
    environment = CameraEnvironment(scene, load_default_policy(), models=get_models())
    trajectory = environment.run_episode(replace(episode, instruction=instruction), STANDARD)
    satisfied = bool(is_satisfied(trajectory.path[:, :2]))
    return {"instruction": instruction, "ending": trajectory.ending, "satisfied": satisfied}


def list_constraint_runs(_):
    samplers = {
        "colour": sample_colour_trial,
        "order": sample_order_trial,
        "avoidance": sample_avoidance_trial,
    }
    for index, (kind, sample_trial) in product(range(TRIAL_COUNT), samplers.items()):
        home_id = format_home_id("val_unseen", "builtin", TRIAL_SEED, index)
        rng = Random(f"{kind}/{home_id}")
        if trial := sample_trial(sample_home(home_id), rng):
            yield f"{kind}/{index}", "ideal", partial(run_trial, rng, *trial)


SUITES = {
    "goals": list_goal_runs,
    "absent": list_absent_runs,
    "homes": list_home_runs,
    "constraints": list_constraint_runs,
}

if __name__ == "__main__":
    run_suite(SUITES, __doc__)
