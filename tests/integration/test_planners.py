"""The LSTM agents, the speaker, objects and ensembles: trained, exported and run."""

import json
import math
from random import Random

import numpy as np
import pytest
from PIL import Image

import vil_nav
from support.checkpoints import load_small_checkpoint, write_small_checkpoint
from support.graph_files import TEXTS, build_routes, write_dataset, write_features, write_objects
from support.recipes import ROLLOUTS, write_recipe
from vil_nav import Observation
from vil_nav.errors import BundleError, ConfigError
from vil_nav.perception.frames import ORIGIN
from vil_sim.datasets.episodes import generate_episodes
from vil_sim.evaluation.environments import GraphEnvironment
from vil_sim.graph.r2r_dataset import load_graph_data
from vil_sim.rendering.viewpoints import STANDARD
from vil_sim.scenes import load_scene
from vil_train.backbones.registry import get_detector_backbone, load_detector_labels
from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.data.instruction_encoder import InstructionEncoder
from vil_train.environments.graph import mirror_episode
from vil_train.export.bundle import export_bundle
from vil_train.export.subgraphs import build_torch_policy
from vil_train.recipe_loader import load_recipe
from vil_train.stages.factory import create_episode_sampler, create_single_view_observer
from vil_train.stages.speaker_augmentation import SpeakerAugmentation
from vil_train.stages.stage import MicroBatch
from vil_train.trainer import run_recipe

GRAPH_STAGE = {
    "kind": "navigator",
    "steps": 60,
    "batch": 8,
    "learning_rate": 0.005,
    "stray_words": 0,
}
INTERSECTION = Observation(waypoints=[(2, 0, 0), (0, 2, 0), (0, -2, 0)])


def train_checkpoint(directory, *stages, **settings):
    directory.mkdir(exist_ok=True)
    start_from = write_small_checkpoint(directory)
    recipe_path = write_recipe(directory, *stages, start_from=start_from, **settings)
    run_recipe(load_recipe(str(recipe_path)), directory)
    return Checkpoint.from_file(directory)


def export_and_load(directory, checkpoint):
    export_bundle([checkpoint], directory)
    return vil_nav.load_policy(directory, device="cpu")


def read_manifest_json(bundle_directory):
    return json.loads((bundle_directory / "manifest.json").read_text())


def write_graph_settings(directory, content=None):
    return {"sim": "graph", "dataset": str(write_dataset(directory, content))}


def find_final_viewpoints(policy, *files):
    """The last viewpoint of each episode, in the building that training leaves out."""
    data = load_graph_data(files[0], None, *files[1:], held_out=True)
    (world,) = data.worlds.values()
    trajectories = [
        GraphEnvironment(world, policy).run_episode(episode, STANDARD) for episode in data.episodes
    ]
    return [
        world.names[world.find_nearest_nodes(trajectory.path[-1])[0]] for trajectory in trajectories
    ]


@pytest.mark.parametrize(
    ("planner", "expert_share"),
    [("speaker_follower", 1), ("self_monitoring", 1), ("etpnav", 0)],
)
def test_planner_learns_instructions_without_vision(planner, expert_share, tmp_path):
    stage = GRAPH_STAGE | {
        "expert_share": [expert_share] * 2,
        "max_decisions": 5,
        "mirror_share": 0.5,
    }
    checkpoint = train_checkpoint(
        tmp_path, stage, planner=planner, inputs=[], **write_graph_settings(tmp_path)
    )
    policy = build_torch_policy(checkpoint.network)
    assert find_final_viewpoints(policy, tmp_path / "R2R_crosses.json") == ["n3", "e3", "s3", "w3"]
    assert checkpoint.network.config.conventions.max_decisions == (25 if planner == "etpnav" else 5)

    episode = policy.start(TEXTS["w"])
    first, second = episode.step(INTERSECTION, ORIGIN), episode.reject()
    assert first.target == pytest.approx((0, 2)) and second.target != first.target
    assert (first.progress is not None) == (planner == "self_monitoring")
    if first.progress is not None:
        corridor = Observation(waypoints=[(2, 0, 0), (-2, 0, 0)])
        episode = policy.start(TEXTS["n"])
        progress = [episode.step(corridor, vil_nav.Pose(x, 0, 0)).progress for x in (0, 2, 4)]
        assert progress[0] + 0.2 < progress[2]


def test_planner_learns_from_detections_alone(tmp_path):
    """The start heading varies, and the instruction contains no direction."""
    to_piano = build_routes(dict.fromkeys("e", "Go to the piano."))
    content = [
        route | {"path_id": f"{route['path_id']}-{turn}", "heading": turn * math.pi / 2}
        for route in to_piano
        for turn in range(4)
    ]
    objects, features = write_objects(tmp_path), write_features(tmp_path)
    stage = GRAPH_STAGE | {"max_decisions": 5}
    settings = {"planner": "etpnav", "inputs": ["objects"], "objects": str(objects)}
    checkpoint = train_checkpoint(
        tmp_path, stage, **settings, **write_graph_settings(tmp_path, content)
    )
    policy = export_and_load(tmp_path / "bundle", checkpoint)
    files = tmp_path / "R2R_crosses.json", features, objects
    assert find_final_viewpoints(policy, *files) == ["e3"] * 4
    assert find_final_viewpoints(policy.without("objects"), *files) != ["e3"] * 4
    manifest = read_manifest_json(tmp_path / "bundle")
    assert manifest["planner"] == "etpnav" and "R2R_crosses" in manifest["licences"]["weights"]
    assert manifest["conventions"]["max_decisions"] == 25


def test_precomputed_features_replace_images(tmp_path):
    features = write_features(tmp_path)
    settings = {"planner": "speaker_follower", "image_features": str(features)}
    checkpoint = train_checkpoint(
        tmp_path, GRAPH_STAGE | {"steps": 2}, **settings, **write_graph_settings(tmp_path)
    )
    policy = export_and_load(tmp_path / "bundle", checkpoint)
    assert len(find_final_viewpoints(policy, tmp_path / "R2R_crosses.json", features)) == 4
    assert "R2R_crosses" in read_manifest_json(tmp_path / "bundle")["licences"]["weights"]
    observation = Observation(waypoints=INTERSECTION.waypoints, features=np.ones((12, 8)))
    with_features, without_features = (
        variant.start("Go.").step(observation, ORIGIN).options[1].probability
        for variant in (policy, policy.without("colour"))
    )
    assert with_features != without_features
    panorama = vil_nav.Panorama(np.zeros((12, 8, 8, 3), np.uint8), np.ones((12, 8, 8)))
    with pytest.raises(BundleError, match="precomputed"):
        policy.start("Go.").step(panorama, ORIGIN)


def test_speaker_generates_instructions_for_the_follower(tmp_path):
    speaker_stage = GRAPH_STAGE | {"kind": "speaker", "steps": 120}
    follower_stage = GRAPH_STAGE | {"steps": 2, "spoken_share": 0.5}
    settings = {"planner": "speaker_follower", "inputs": [], **write_graph_settings(tmp_path)}
    with pytest.raises(ConfigError, match="speaker is untrained"):
        train_checkpoint(tmp_path / "early", follower_stage, **settings)
    network = train_checkpoint(tmp_path, speaker_stage, follower_stage, **settings).network.eval()
    recipe = load_recipe(str(tmp_path / "recipe.yaml"))
    stage = recipe.stages[0]
    encoder = InstructionEncoder(network, stage)
    sampler = create_episode_sampler(network, recipe, stage)
    observer = create_single_view_observer(network, stage, encoder, sampler)
    batches = [MicroBatch(Random(seed), 4, 0, 0) for seed in range(8)]
    episodes = [episode for batch in batches for episode in sampler.sample_episodes(batch)]
    expected = [episode.episode.instruction.lower() for episode in episodes]
    augmentation = SpeakerAugmentation(network, stage, encoder.tokenizer, observer)
    augmentation.replace_instructions(episodes, Random(0))
    generated = [episode.episode.instruction for episode in episodes]
    assert len(set(expected)) == 4 and np.mean(np.array(generated) == expected) > 0.8


@pytest.mark.parametrize("planner", ["speaker_follower", "self_monitoring"])
def test_recurrent_planners_train_and_run_on_images(planner, tmp_path):
    cached = ROLLOUTS | {"kind": "navigator", "phrasing": "broad", "blind_share": 0.5}
    stages = [
        cached | {"graph_share": 0.5, "graph_homes": 2},
        cached | {"name": "live", "features": "live", "steps": 1, "batch": 2, "max_decisions": 2},
        ROLLOUTS | {"kind": "vil"},
    ]
    policy = export_and_load(
        tmp_path / "bundle", train_checkpoint(tmp_path, *stages, planner=planner)
    )
    (task,) = generate_episodes("tune", 1)
    views = load_scene(task.scene_id).render_panorama(task.start, STANDARD, policy.contract)
    variants = (policy, policy.without("depth"), policy.without("colour", "depth"))
    decisions = [variant.start(task.instruction).step(views, ORIGIN) for variant in variants]
    assert len({decision.options[1].probability for decision in decisions}) == 3
    assert len({tuple(decision.waypoints) for decision in decisions}) == 1
    assert (decisions[0].progress is not None) == (planner == "self_monitoring")
    manifest = read_manifest_json(tmp_path / "bundle")
    assert manifest["planner"] == planner
    assert manifest["conventions"]["max_decisions"] == ROLLOUTS["max_decisions"]


def test_ensemble_averages_member_scores(tmp_path):
    stage, graph_settings = GRAPH_STAGE | {"steps": 2}, write_graph_settings(tmp_path)
    blind = train_checkpoint(tmp_path / "blind", stage, inputs=[], **graph_settings)
    lstm = train_checkpoint(tmp_path / "lstm", stage, planner="speaker_follower", **graph_settings)
    default = load_small_checkpoint()

    def compute_log_odds(model):
        decision = model.start("Turn left.").step(INTERSECTION, ORIGIN)
        log_probabilities = np.log([option.probability for option in decision.options])
        return log_probabilities - log_probabilities[0]

    members = [build_torch_policy(checkpoint.network) for checkpoint in (default, blind)]
    expected = np.mean([compute_log_odds(member) for member in members], axis=0)
    export_bundle([default, blind], tmp_path / "ensemble")
    ensemble = vil_nav.load_policy(tmp_path / "ensemble", device="cpu", precision="fp32")
    assert compute_log_odds(ensemble) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(ConfigError, match="different map type"):
        export_bundle([default, lstm], tmp_path / "mixed")


def test_detector_finds_the_sofa_in_a_real_image(public_data, policy):
    with Image.open(public_data / "panorama/matterport3d_rgb.png") as image:
        pixels = np.array(image.convert("RGB").resize((672, 336)))
    views = np.stack(np.split(pixels[112:280], 4, axis=1))
    boxes = get_detector_backbone(policy.contract.rgb_size_px)(views).reshape(-1, 4)
    assert "couch" in {load_detector_labels()[int(label)] for label in boxes[boxes[:, 1] > 0.7, 0]}


def test_mirroring_swaps_only_directional_left_and_right(tmp_path):
    texts = {"e": "Turn right, keep LEFT, and stop right next to the sofa on your right."}
    episode = load_graph_data(write_dataset(tmp_path, build_routes(texts)), None).episodes[0]
    mirrored = mirror_episode(episode)
    assert (
        mirrored.instruction
        == "Turn left, keep right, and stop right next to the sofa on your left."
    )
    assert mirrored.start.to_base(mirrored.goal[:2]) == pytest.approx([0, 6])
    assert episode.start.to_base(episode.goal[:2]) == pytest.approx([0, -6])
