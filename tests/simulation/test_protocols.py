import inspect
import math
from dataclasses import FrozenInstanceError, asdict, replace
from random import Random

import numpy as np
import pytest

from vil_nav.errors import ConfigError
from vil_nav.geometry import Pose
from vil_sim.commands.evaluate import main as evaluate
from vil_sim.datasets.episodes import generate_episodes
from vil_sim.evaluation.config import EvaluationConfig
from vil_sim.evaluation.failure_classification import classify_failure
from vil_sim.evaluation.metrics import DecisionStep, Trajectory
from vil_sim.evaluation.policy_loop import render_observation
from vil_sim.evaluation.protocol import EvaluationProtocol
from vil_sim.evaluation.waypoint_filter import WaypointFilter
from vil_sim.rendering.viewpoints import STANDARD, Viewpoint, sample_viewpoint
from vil_sim.scenes import load_scene


@pytest.fixture(scope="module")
def episode():
    return generate_episodes("tune", 1)[0]


def test_triangle_protocols_partition_varied():
    rng = Random(0)
    up, down = (
        np.array([(v.height_m - 1.25, math.degrees(v.tilt_rad) / 60) for v in viewpoints])
        for viewpoints in (
            [sample_viewpoint(f"triangle-{half}", rng) for _ in range(2000)]
            for half in ("up", "down")
        )
    )
    assert (up[:, 1] >= up[:, 0]).all() and (down[:, 1] <= down[:, 0]).all()
    counts, *_ = np.histogram2d(*np.vstack([up, down]).T, 4, [(-0.5, 0.5)] * 2)
    assert counts.sum() == 4000 and counts == pytest.approx(250, abs=50)


def test_levelling_modes_control_reprojection(policy, episode):
    world, tilted = load_scene(episode.scene_id), Viewpoint(1.25, math.radians(-20))
    off, trained, full = (
        render_observation(
            policy, world, episode.start, tilted, EvaluationProtocol(levelling=mode)
        )[1]
        for mode in ("off", "trained", "full")
    )
    assert off.tilt_rad == tilted.tilt_rad and np.array_equal(off.depth, trained.depth)
    level_m = world.render_panorama(episode.start, STANDARD, policy.contract).depth
    assert full.tilt_rad == 0 and np.median(abs(full.depth - level_m)) < 0.03
    assert np.median(abs(off.depth - level_m)) > 0.1


def test_policy_without_reprojection_ignores_tilt(policy, episode):
    steep = Viewpoint(1.25, math.radians(-50))
    panorama = load_scene(episode.scene_id).render_panorama(episode.start, steep, policy.contract)
    tilted_panorama = replace(panorama, tilt_rad=steep.tilt_rad)
    level_heatmap, unprojected_heatmap, reprojected_heatmap = (
        variant.start(episode.instruction).step(observation, Pose(0, 0, 0)).heatmap
        for variant, observation in (
            (policy, panorama),
            (policy.without_reprojection(), tilted_panorama),
            (policy, tilted_panorama),
        )
    )
    assert np.array_equal(level_heatmap, unprojected_heatmap) and not np.array_equal(
        level_heatmap, reprojected_heatmap
    )


def test_waypoints_behind_obstacles_are_dropped_from_any_camera(policy, episode):
    world, pose, rng = load_scene(episode.scene_id), episode.start, np.random.default_rng(0)
    points = pose.to_odom(rng.uniform(-3, 3, (150, 2)))
    lines = np.linspace(np.tile(pose.xy, (150, 1)), points, 100)
    clearances_m = world.floor.clearance_m(lines).min(axis=0)
    for camera in (STANDARD, Viewpoint(0.75, 0.3), Viewpoint(1.75, -0.5)):
        waypoint_filter = WaypointFilter()
        waypoint_filter.add_panorama(
            world.render_panorama(pose, camera, policy.contract), camera, pose
        )
        is_clear = waypoint_filter.is_clear(points)
        assert is_clear[clearances_m > 0.2].all() and is_clear[clearances_m == 0].mean() < 0.1


def test_masked_modalities_do_not_affect_the_decision(policy, episode):
    panorama = load_scene(episode.scene_id).render_panorama(
        episode.start, STANDARD, policy.contract
    )

    def get_probabilities(policy, panorama):
        decision = policy.start(episode.instruction).step(panorama, Pose(0, 0, 0))
        return [option.probability for option in decision.options]

    inverted = replace(panorama, rgb=255 - panorama.rgb)
    masked_policy = policy.without("colour", "depth")
    assert (
        get_probabilities(masked_policy, panorama)
        == get_probabilities(masked_policy, inverted)
        != get_probabilities(policy.without("colour"), panorama)
    )
    assert get_probabilities(policy, panorama) != get_probabilities(policy, inverted)
    assert get_probabilities(
        policy.without("colour").without("depth"), panorama
    ) == get_probabilities(masked_policy, panorama)
    with pytest.raises(ConfigError, match="'rgb'"):
        policy.without("rgb")


def test_goal_only_runs_every_fourth_episode():
    summary = evaluate(split="tune", episodes=4, goal_only=True, ablate="no-vision", threads=1)
    assert summary["episodes"] == summary["goal_only"]["episodes"] == 1


def test_failures_are_classified(episode):
    world, reference = load_scene(episode.scene_id), episode.reference_path
    nodes = world.floor.node_positions
    farthest = np.append(
        nodes[world.floor.distances_to(tuple(reference[-1, :2])).get_distances_m(nodes).argmax()], 0
    )
    episode = replace(episode, distractors_xy=())

    def get_category(
        positions, candidate=reference[-1], fixed_target=None, ending="stop_chosen", **changes
    ):
        targets = (
            [*positions[1:], positions[-1]]
            if fixed_target is None
            else [fixed_target] * len(positions)
        )
        steps = [
            DecisionStep(position, target[:2], 0.1, candidate[None, :2], np.array([0.9]))
            for position, target in zip(positions, targets, strict=True)
        ]
        trajectory = Trajectory(
            np.array(positions), np.zeros(len(positions)), 0, len(positions), ending, steps=steps
        )
        return classify_failure(replace(episode, **changes), trajectory, world).value

    assert get_category([reference[0], farthest]) == "wrong_turn"
    assert get_category([reference[0], farthest], candidate=farthest) == "no_good_waypoint"
    assert (
        get_category([reference[0], reference[4]])
        == get_category([reference[0], reference[-1], farthest])
        == "wrong_stop"
    )
    assert (
        get_category([reference[0], farthest], distractors_xy=(tuple(farthest[:2]),))
        == "wrong_landmark"
    )
    assert (
        get_category([reference[0]] * 4, fixed_target=reference[8])
        == get_category([reference[0]], ending="boxed_in")
        == "stuck"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid_side": 3}, "Add --viewpoint grid"),
        ({"viewpoint": "grid", "episodes": 2000}, "81 cells"),
        ({"goal_only": True, "episodes": 3}, "name a route"),
        ({"robot": "stretch", "levelling": "off"}, "policy alone"),
        ({"protocol": "paper", "check_waypoints": True}, "paper's protocol"),
    ],
)
def test_incompatible_options_are_rejected(options, message):
    with pytest.raises(ConfigError, match=message):
        evaluate(**options)


def test_config_fields_and_defaults_match_the_command():
    parameters = inspect.signature(evaluate).parameters
    assert asdict(EvaluationConfig()) == {name: value.default for name, value in parameters.items()}


def test_config_is_normalised_and_frozen():
    config = EvaluationConfig(viewpoint=" Grid", split="Val-Unseen", levelling="OFF")
    assert (config.grid_side, config.split, config.levelling) == (9, "val_unseen", "off")
    assert config.generated_episode_count == 100
    with pytest.raises(FrozenInstanceError):
        config.seed = 1
