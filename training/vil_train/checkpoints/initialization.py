"""The initial weights of a recipe."""

from pathlib import Path
from typing import Any

import torch
from torch.nn import functional as F

from vil_nav.errors import ConfigError
from vil_nav.policy.observation_encoder import MODALITIES
from vil_sim.graph.precomputed_features import read_feature_width
from vil_train.checkpoints.checkpoint import DEFAULT_CHECKPOINT, Checkpoint
from vil_train.checkpoints.etpnav_importer import import_checkpoint
from vil_train.networks.config import (
    COMPACT,
    NetworkConfig,
    replace_colour_size,
    replace_conventions,
)
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import Recipe, RolloutSettings

_PLANNER_PREFIXES: tuple[str, ...] = ("vln_bert.", "hints.", "object_reader.", "speaker.")


def load_initial_checkpoint(recipe: Recipe) -> Checkpoint:
    torch.manual_seed(recipe.seed)
    source = recipe.start_from
    if source is None and recipe.size == "full":
        raise ConfigError(
            "The full size is post-trained from published weights.",
            "Add --start-from with a policy's file, and --predictor if it is without VIL.",
        )
    if source is None:
        config = replace_colour_size(COMPACT, recipe.colour_px) if recipe.colour_px else COMPACT
        return Checkpoint(PolicyNetwork(_apply_recipe_config(config, recipe)), [])
    if (
        source == DEFAULT_CHECKPOINT
        or source.lower().endswith(".safetensors")
        or Path(source).is_dir()
    ):
        checkpoint = Checkpoint.from_file(source)
    else:
        checkpoint = import_checkpoint(
            Path(source), Path(recipe.predictor) if recipe.predictor else None
        )
    return Checkpoint(_adapt_network(checkpoint.network, recipe), checkpoint.history)


def _apply_recipe_config(config: NetworkConfig, recipe: Recipe, **changes: Any) -> NetworkConfig:
    if recipe.planner:
        recurrent = None if recipe.planner == "etpnav" else recipe.planner
        changes |= {"recurrent": recurrent, "local_map": None, "route_features": False}
        if recurrent:  # Its state is invalid beyond the trained number of decisions.
            limits = [
                stage.max_decisions for stage in recipe.stages if isinstance(stage, RolloutSettings)
            ]
            changes["max_decisions"] = max(limits, default=config.conventions.max_decisions)
    elif recipe.local_map and config.conventions.local_map:
        raise ConfigError("The start_from weights have a local map already.", "Remove local_map.")
    if recipe.local_map:
        changes["local_map"] = recipe.local_map
    if recipe.inputs is not None:
        changes["inputs"] = tuple(name for name in MODALITIES if name in recipe.inputs)
    if recipe.route_features:
        changes["route_features"] = True
    config = replace_conventions(config, **changes)
    conventions = config.conventions
    if conventions.published and (
        conventions.recurrent or conventions.route_features or "objects" in conventions.inputs
    ):
        raise ConfigError(
            "LSTM planners, objects and route_features are for the compact size.",
            "Start from the shipped weights, or remove those keys.",
        )
    if conventions.local_map and (
        conventions.recurrent or conventions.given_features or "colour" not in conventions.inputs
    ):
        raise ConfigError(
            "A local map needs the graph planner, and colour from images.", "Remove local_map."
        )
    return config


def _adapt_network(source_network: PolicyNetwork, recipe: Recipe) -> PolicyNetwork:
    """Modules that `recipe` adds are untrained. All others keep their weights."""
    width = recipe.image_features and read_feature_width(Path(recipe.image_features))
    feature_changes = (
        {"given_features": width} if width and width != source_network.rgb_encoder.features else {}
    )
    if feature_changes and not recipe.planner:
        raise ConfigError(
            f"The image features are {width} wide; the start_from planner reads "
            f"{source_network.rgb_encoder.features}.",
            "Set planner, to train a new one on them.",
        )
    config = _apply_recipe_config(source_network.config, recipe, **feature_changes)
    if config == source_network.config and not recipe.planner:
        return source_network
    network = PolicyNetwork(config)
    tensors = network.state_dict()
    reinitialised_prefixes = (_PLANNER_PREFIXES if recipe.planner else ()) + (
        ("rgb_",) if feature_changes else ()
    )
    for name, value in source_network.state_dict().items():
        if config.conventions.local_map:  # BEVBert's head has no dropout before its last layer.
            name = name.replace("sap_head.net.4", "sap_head.net.3")
        if name in tensors and not name.startswith(reinitialised_prefixes):
            if value.shape != tensors[name].shape:  # New position features get zero weights.
                value = F.pad(value, (0, tensors[name].shape[-1] - value.shape[-1]))
            tensors[name] = value
    network.load_state_dict(tensors)
    return network.eval()
