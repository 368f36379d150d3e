"""A panorama of a furnished home, in the built-in world and in Habitat."""

import os

import numpy as np

from vil_sim.habitat.worker_client import PYTHON_VARIABLE
from vil_sim.rendering.viewpoints import STANDARD
from vil_sim.scenes import load_scene
from vil_sim.worlds.world import open_simulator
from vil_train.benchmarks.context import BenchmarkContext, Row, compare_timings, elapsed_ms
from vil_train.networks.config import FULL


def measure_rendering(context: BenchmarkContext) -> Row:
    """All 12 views in colour and in depth, at the published sizes."""
    scene_id = context.samples[0].task.scene_id
    requests = [(sample.pose, STANDARD, FULL.contract) for sample in context.samples]
    render_builtin = load_scene(scene_id).render_panorama
    if not (context.habitat_python or os.environ.get(PYTHON_VARIABLE)):
        median_ms = round(
            float(np.median([elapsed_ms(render_builtin, *request) for request in requests])), 1
        )
        return {"ms": median_ms, "speedup": None, "skipped": "The baseline needs --habitat-python."}
    with open_simulator("habitat", context.habitat_python) as open_scene:
        render_habitat = open_scene(scene_id).render_panorama
        _, *pairs = (
            (elapsed_ms(render_builtin, *request), elapsed_ms(render_habitat, *request))
            for request in requests
        )
    builtin_ms, habitat_ms = np.transpose(pairs)
    return compare_timings(builtin_ms, habitat_ms, "Habitat", target=5)
