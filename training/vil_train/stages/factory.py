"""Builds each stage of a recipe from its components."""

from collections.abc import Callable
from typing import Any

from vil_nav.errors import ConfigError
from vil_train.data.instruction_encoder import InstructionEncoder
from vil_train.environments.base import EpisodeSampler
from vil_train.environments.cached import CachedEpisodeSampler
from vil_train.environments.graph import DatasetGraphSampler, GeneratedGraphSampler
from vil_train.environments.rendered import RenderedEpisodeSampler
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import (
    AnyStageSettings,
    NavigatorSettings,
    Recipe,
    RolloutSettings,
    SpeakerSettings,
    VilSettings,
)
from vil_train.stages.imitation import ImitationLoss
from vil_train.stages.navigator import NavigatorStage
from vil_train.stages.observations import EpisodeObserver, SingleViewSelector, ViewLoader
from vil_train.stages.readout import ReadoutStage
from vil_train.stages.rollouts import RolloutCollector
from vil_train.stages.speaker import SpeakerStage
from vil_train.stages.speaker_augmentation import SpeakerAugmentation, get_speaker
from vil_train.stages.stage import Stage
from vil_train.stages.vil import PairedViewSelector, VilStage
from vil_train.stages.waypoints import WaypointStage


def create_stage(network: PolicyNetwork, recipe: Recipe, settings: AnyStageSettings) -> Stage:
    """Build the stage for `settings`, which is one of `recipe.stages`. The caller closes it."""
    return _FACTORY_BY_KIND[settings.kind](network, recipe, settings)


def create_episode_sampler(
    network: PolicyNetwork, recipe: Recipe, settings: RolloutSettings
) -> EpisodeSampler:
    if recipe.sim == "graph":
        return DatasetGraphSampler(network.config.conventions, recipe, settings)
    if settings.features == "live":
        return RenderedEpisodeSampler(network, recipe, settings)
    return CachedEpisodeSampler(network, recipe, settings)


def create_single_view_observer(
    network: PolicyNetwork,
    settings: RolloutSettings,
    instruction_encoder: InstructionEncoder,
    sampler: EpisodeSampler | None,
) -> EpisodeObserver:
    view_loader = ViewLoader(network, instruction_encoder, sampler.labels if sampler else ())
    return EpisodeObserver(network, settings, view_loader, SingleViewSelector(network, view_loader))


def _create_navigator_stage(
    network: PolicyNetwork, recipe: Recipe, settings: NavigatorSettings
) -> NavigatorStage:
    if settings.spoken_share and not get_speaker(network).has_vocabulary:
        raise ConfigError(
            f"spoken_share is {settings.spoken_share:g}, but the speaker is untrained.",
            "Put a speaker stage before this one.",
        )
    encoder = InstructionEncoder(network, settings)
    sampler, graph_sampler, augmentation = None, None, None
    if settings.graph_share < 1:
        sampler = create_episode_sampler(network, recipe, settings)
    if settings.graph_share:
        graph_sampler = GeneratedGraphSampler(
            network.config.conventions, recipe, settings.graph_homes
        )
    observer = create_single_view_observer(network, settings, encoder, sampler)
    if settings.spoken_share:
        augmentation = SpeakerAugmentation(network, settings, encoder.tokenizer, observer)
    collector = RolloutCollector(network, settings, encoder, observer)
    loss = ImitationLoss(network, settings)
    return NavigatorStage(settings, collector, loss, sampler, graph_sampler, augmentation)


def _create_speaker_stage(
    network: PolicyNetwork, recipe: Recipe, settings: SpeakerSettings
) -> SpeakerStage:
    speaker, encoder = get_speaker(network), InstructionEncoder(network, settings)
    sampler = create_episode_sampler(network, recipe, settings)
    observer = create_single_view_observer(network, settings, encoder, sampler)
    augmentation = SpeakerAugmentation(network, settings, encoder.tokenizer, observer)
    return SpeakerStage(speaker, settings, encoder.tokenizer, sampler, augmentation)


def _create_vil_stage(network: PolicyNetwork, recipe: Recipe, settings: VilSettings) -> VilStage:
    encoder = InstructionEncoder(network, settings)
    sampler = create_episode_sampler(network, recipe, settings)
    view_loader = ViewLoader(network, encoder, sampler.labels)
    view_selector = PairedViewSelector(network, settings, view_loader)
    observer = EpisodeObserver(network, settings, view_loader, view_selector)
    collector = RolloutCollector(network, settings, encoder, observer)
    loss = ImitationLoss(network, settings)
    return VilStage(network, settings, collector, loss, sampler, view_selector)


_FACTORY_BY_KIND: dict[str, Callable[[PolicyNetwork, Recipe, Any], Stage]] = {
    "readout": ReadoutStage,
    "waypoints": WaypointStage,
    "navigator": _create_navigator_stage,
    "speaker": _create_speaker_stage,
    "vil": _create_vil_stage,
}
