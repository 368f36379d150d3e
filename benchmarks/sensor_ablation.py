"""Attribute a model's loss under `varied` to a sensor: one is perturbed, the other is standard.

The episodes and cameras are those of benchmarks/ablation.py.
"""

from dataclasses import replace
from pathlib import Path
from random import Random

import typer
from tqdm import tqdm

from vil_nav import load_policy
from vil_sim.datasets.episodes import generate_episodes
from vil_sim.evaluation.environments import CameraEnvironment
from vil_sim.evaluation.metrics import average_scores, score_trajectory
from vil_sim.evaluation.protocol import EvaluationProtocol
from vil_sim.rendering.viewpoints import STANDARD, sample_viewpoint
from vil_sim.scenes import load_scene

SEED = 21
PROTOCOL = EvaluationProtocol(levelling="off")


class SingleSensorPerturbation:
    def __init__(self, scene, sensor):
        self._scene, self._sensor, self.apply_steps = scene, sensor, scene.apply_steps

    def render_panorama(self, pose, viewpoint, contract):
        standard, perturbed = (
            self._scene.render_panorama(pose, camera, contract) for camera in (STANDARD, viewpoint)
        )
        return replace(standard, **{self._sensor: getattr(perturbed, self._sensor)})


def main(model: Path, episodes: int = 300):
    policy, scores = load_policy(model, threads=1), {"rgb": [], "depth": []}
    for episode in tqdm(generate_episodes("val_unseen", episodes, SEED, "mixed")):
        scene = load_scene(episode.scene_id)
        camera = sample_viewpoint("varied", Random(f"{SEED}/{episode.id}"))
        for sensor, sensor_scores in scores.items():
            world = SingleSensorPerturbation(scene, sensor)
            trajectory = CameraEnvironment(world, policy, PROTOCOL).run_episode(episode, camera)
            sensor_scores.append(score_trajectory(episode, trajectory, scene))
    for sensor, sensor_scores in scores.items():
        print(f"Only {sensor} varies:", average_scores(sensor_scores))


if __name__ == "__main__":
    typer.run(main)
