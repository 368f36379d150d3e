"""The extended templates that training uses, and instructions for generated graphs."""

import math
import re
from collections import Counter
from random import Random

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from vil_sim.datasets.episodes import EpisodeGenerator, generate_episodes
from vil_sim.graph.generator import Building, join_storeys, sample_route, sample_viewpoints
from vil_sim.graph.world import GraphWorld
from vil_sim.instructions import extended_templates, templates
from vil_sim.instructions.graph_route_generator import GraphInstructionGenerator
from vil_sim.instructions.templates import TemplateSet
from vil_sim.procedural.home import sample_home
from vil_sim.procedural.semantic_classes import RoomType
from vil_sim.scenes import load_scene


@pytest.fixture(scope="module")
def home():
    name = generate_episodes("tune", 1)[0].scene_id
    return sample_home(name), load_scene(name).floor


def test_extended_templates_exclude_held_out_templates():
    for phrase_key, entry in templates._TEMPLATES.items():
        held_out = set(templates._parse_alternatives(entry, True)) - set(
            templates._parse_alternatives(entry, False)
        )
        broad = templates._parse_alternatives(
            extended_templates.TEMPLATES.get(phrase_key, ""), False
        )
        assert not held_out & set(broad), phrase_key


def test_broad_instructions_cover_common_human_phrasings(home):
    generator, rng = EpisodeGenerator(*home, broad=True), Random(0)
    texts = [
        generator.sample_episode("", rng, index % 4 == 0)[0].instruction for index in range(400)
    ]
    for pattern in ("turn around", "(first|second) door", "keep the .* on your", r"\bwait\b"):
        assert any(re.search(pattern, text.lower()) for text in texts), pattern
    assert any(map(str.isupper, texts)) and any(map(str.islower, texts))
    assert not any("{" in text for text in texts)


@pytest.mark.parametrize("seed", range(3))
def test_generated_building_is_connected_and_its_routes_get_instructions(home, seed):
    rng = Random(seed)
    building = join_storeys(sample_viewpoints(*home, rng), sample_viewpoints(*home, rng), rng)
    world = building.world
    assert connected_components(world.adjacency)[0] == 1
    assert np.ptp(world.positions[:, 2]) == pytest.approx(2.8, abs=0.2)
    for _ in range(200):
        path = sample_route(world, 5, rng)
        assert world.adjacency[path[:-1], path[1:]].all()
        text = GraphInstructionGenerator(
            building, path, rng.uniform(-3, 3), TemplateSet(rng, False, True)
        ).generate_text()
        assert any(map(str.isalpha, text)) and "{" not in text


@pytest.mark.parametrize(("left", "side"), [(1, "left"), (-1, "right")])
def test_turn_instruction_names_the_correct_side(left, side):
    points = np.array(
        [(0, 0, 0), (0, 2, 0), (0, 4, 0), (-2 * left, 4, 0), (-4 * left, 4, 0)], float
    )
    adjacency = np.eye(5, k=1, dtype=bool) | np.eye(5, k=-1, dtype=bool)
    building = Building(GraphWorld(points, adjacency), np.zeros(5, int), [RoomType.KITCHEN])
    template_set = TemplateSet(Random(0), False, True)
    text = " ".join(
        GraphInstructionGenerator(building, [*range(5)], math.pi / 2, template_set).generate_text()
        for _ in range(200)
    )
    sides = Counter(re.findall(r"(?:turn|take a|make a) (left|right)", text.lower()))
    assert sides[side] > 0.9 * sides.total() > 40
