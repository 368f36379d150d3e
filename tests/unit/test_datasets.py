import gzip
import json

import numpy as np
import pytest

from support.benchmark_files import write_benchmark
from vil_nav import Pose
from vil_nav.errors import ConfigError
from vil_sim.datasets.episodes import generate_episodes
from vil_sim.datasets.vln_ce import load_dataset, locate_scenes
from vil_sim.evaluation.metrics import Trajectory, score_trajectory


class EuclideanDistanceStub:
    """nDTW needs no scene, and the real ones are licensed."""

    def distances_m(self, starts, goal):
        return np.linalg.norm(np.subtract(starts, goal), axis=1)


@pytest.fixture(scope="module")
def rxr(tmp_path_factory):
    return write_benchmark(tmp_path_factory.mktemp("rxr"), 3, ["en-US", "hi-IN", "en-IN"])


def test_all_of_r2r_ce_val_unseen_loads_and_its_ground_truth_scores_one(public_data):
    directory = public_data / "r2r_ce_v1-3"
    data = load_dataset(directory / "val_unseen.json.gz")
    ground_truth = json.loads(gzip.decompress((directory / "val_unseen_gt.json.gz").read_bytes()))
    assert (len(data.episodes), data.task, data.record["version"]) == (1839, "r2r", "v1-3")
    for episode in data.episodes:
        poses = [Pose(-z, -x, 0, y) for x, y, z in ground_truth[episode.id]["locations"]]
        assert poses[0].xyz == pytest.approx(episode.start.xyz, abs=1e-4)
        scores = score_trajectory(
            episode, Trajectory.from_poses(poses, 0, 0, ""), EuclideanDistanceStub()
        )
        assert (scores["ndtw"], scores["sr"]) == (1, 1)
    with pytest.raises(ConfigError, match=r"lacks 11 of 11 scenes: .*zsNo4HB9uLZ"):
        locate_scenes(data.episodes, directory)


def test_poses_round_trip_through_a_dataset_file(rxr):
    for loaded, generated in zip(
        load_dataset(rxr).episodes, generate_episodes("tune", 3), strict=True
    ):
        assert (*loaded.start.xyz, loaded.start.yaw) == pytest.approx(
            (*generated.start.xyz, generated.start.yaw)
        )
        assert loaded.reference_path == pytest.approx(generated.reference_path)


def test_languages_filter_episodes(rxr):
    def list_episode_ids(languages):
        return [episode.id for episode in load_dataset(rxr, languages=languages).episodes]

    assert (list_episode_ids("EN"), list_episode_ids("hi_in, en-US")) == (["1", "3"], ["1", "2"])
    with pytest.raises(ConfigError, match=r"'te'.*hi-in"):
        list_episode_ids("te")


@pytest.mark.parametrize("name", ["plain.json", "unpacked.json.gz", "UPPER.JSON"])
def test_an_unpacked_file_with_a_byte_order_mark_reads_the_same(rxr, name, tmp_path):
    (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + gzip.decompress(rxr.read_bytes()))
    texts = [
        [e.instruction for e in load_dataset(path).episodes] for path in (rxr, tmp_path / name)
    ]
    assert texts[0] == texts[1]


def test_invalid_dataset_raises_a_specific_error(rxr, tmp_path):
    content, path = json.loads(gzip.decompress(rxr.read_bytes())), tmp_path / "val.json"
    first = content["episodes"][0]
    for invalid_content, message in (
        (rxr.read_bytes()[:-40], "cannot be read"),
        (b"[" * 100_000, "cannot be read"),
        ({"episodes": [first, first]}, "'1' twice"),
        ({"episodes": [first | {"start_position": [0, 1]}]}, r"episodes\.0\.start_position"),
    ):
        path.write_bytes(
            invalid_content
            if isinstance(invalid_content, bytes)
            else json.dumps(invalid_content).encode()
        )
        with pytest.raises(ConfigError, match=message):
            load_dataset(path)
    path.write_text(json.dumps({"episodes": [first | {"episode_id": 77}]}))
    with pytest.raises(ConfigError, match="no path for episode '77'"):
        load_dataset(path, rxr.with_name("val_gt.json.gz"))


@pytest.mark.parametrize("level", ["scenes", "scenes/mp3d", "scenes/mp3d/home"])
def test_scenes_are_found_from_any_level(rxr, level):
    located = locate_scenes(load_dataset(rxr).episodes, rxr.parent / level)
    assert located[0].scene_id == str(rxr.parent / "scenes/mp3d/home/home.glb")
