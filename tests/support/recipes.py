"""Minimal stage settings, and recipe files made from them."""

import yaml

TINY = {"homes": 2, "steps": 2, "batch": 4, "learning_rate": 0.002}
ROLLOUTS = TINY | {"place_spacing_m": 4, "max_decisions": 4, "expert_share": [0.5, 0.5]}


def write_recipe(directory, *stages, **settings):
    path = directory / "recipe.yaml"
    path.write_text(
        yaml.safe_dump({"name": "t", "furniture": "builtin", "stages": stages} | settings)
    )
    return path
