"""Cases worked out by hand, in a room 12 m by 8 m with a wall from (6, 0) to (6, 6)."""

import math
from random import Random

import numpy as np
import pytest

from vil_nav import Pose
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.metrics import (
    Trajectory,
    average_scores,
    compute_dtw_cost_m,
    score_trajectory,
)
from vil_sim.rendering.meshes import Material, build_box
from vil_sim.rendering.scene import Scene
from vil_sim.worlds.kinematic_agent import PUBLISHED_MOTION_MODELS, KinematicAgent, MotionModel

GREY = Material((0.5, 0.5, 0.5))
ROOM = Scene(
    [build_box((0, 0, -0.1), (12, 8, 0), GREY), build_box((5.95, 0, 0), (6.05, 6, 2), GREY)]
)


def score_path(reference, path):
    points = np.array([(x, y, 0.0) for x, y in reference])
    episode = Episode("", "", "", Pose(*reference[0], 0), points[-1], points)
    return score_trajectory(
        episode, Trajectory.from_poses([Pose(x, y, 0) for x, y in path], 0, 1, ""), ROOM
    )


def assert_scores(scores, **expected):
    assert {key: scores[key] for key in expected} == pytest.approx(expected, rel=0.02, abs=0.005)


def test_detour_halves_spl():
    # 4 m apart, walked as 3 + 5. The corner is 3 m from the nearest of two reference points.
    scores = score_path([(1, 1), (5, 1)], [(1, 1), (1, 4), (1, 4), (5, 1)])
    assert_scores(scores, sr=1, sr_1m=1, spl=0.5, ndtw=math.exp(-3 / 6), sdtw=math.exp(-3 / 6))


def test_undershoot_and_overshoot_scores():
    assert_scores(score_path([(1, 1), (5, 1)], [(1, 1), (3, 1)]), ne=2, sr=1, sr_1m=0, spl=1)
    overshoot = score_path([(1, 1), (1, 3)], [(1, 1), (1, 3), (1, 7)])
    assert_scores(overshoot, ne=4, sr=0, osr=1, spl=0, ndtw=math.exp(-4 / 6), sdtw=0)


def test_navigation_error_is_geodesic_around_a_wall():
    detour_m = 2 * math.hypot(0.8, 5.15) + 0.4
    scores = score_path([(5, 1), (7, 1)], [(5, 1)])
    assert scores["ne"] == pytest.approx(detour_m, rel=0.04)
    assert_scores(scores, sr=0, osr=0)


def test_a_path_of_no_length_and_an_unreachable_goal_leave_the_means_finite():
    zero_length = score_path([(1, 1)], [(1, 1)])
    unreachable = score_path([(1, 1), (40, 1)], [(1, 1)])
    assert_scores(zero_length, sr=1, spl=1, ndtw=1)
    summary = average_scores([zero_length, unreachable])
    assert all(map(math.isfinite, summary.values()))
    assert (summary["unreachable"], summary["sr"]) == (1, 0.5)


@pytest.mark.parametrize("seed", range(10))
def test_dtw_matches_the_reference_recurrence(seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.normal(size=(rng.integers(1, 15), 3)) for _ in range(2))
    costs = np.full((len(a) + 1, len(b) + 1), np.inf)
    costs[0, 0] = 0
    for i, j in np.ndindex(len(a), len(b)):
        costs[i + 1, j + 1] = math.dist(a[i], b[j]) + min(
            costs[i, j], costs[i + 1, j], costs[i, j + 1]
        )
    assert compute_dtw_cost_m(a, b) == pytest.approx(costs[-1, -1])


def move_agent(motion_model, start, target):
    agent = KinematicAgent(ROOM, Pose(*start, 0), motion_model, Random(0))
    agent.move_to(target)
    return agent


def test_published_motion_model_quantises_turns_and_steps():
    target = (1 + 1.1 * math.cos(0.35), 1 + 1.1 * math.sin(0.35))
    assert move_agent(MotionModel(), (1, 1), target).pose.xy == pytest.approx(target)
    pose = move_agent(PUBLISHED_MOTION_MODELS["r2r"], (1, 1), target).pose
    turn_rad = math.radians(15)
    assert (*pose.xy, pose.yaw) == pytest.approx(
        (1 + math.cos(turn_rad), 1 + math.sin(turn_rad), turn_rad)
    )


def test_at_a_wall_r2r_slides_and_rxr_sidesteps():
    sliding_agent = move_agent(PUBLISHED_MOTION_MODELS["r2r"], (5, 1), (7, 3))
    assert sliding_agent.collisions and sliding_agent.pose.x < 5.8 and sliding_agent.pose.y > 2.8
    non_sliding_agent = move_agent(PUBLISHED_MOTION_MODELS["rxr"], (5, 3), (8, 3))
    assert non_sliding_agent.pose.x < 5.8 and abs(non_sliding_agent.pose.y - 3) == pytest.approx(
        0.25
    )
    assert non_sliding_agent.pose.yaw == 0
