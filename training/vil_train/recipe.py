"""The schema of a recipe: the YAML file that configures `vil-nav train`.

Field names are recipe keys, and are stored in each checkpoint's history.
"""

import re
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from vil_nav.config.policy_config import LocalMapSize, Modality, Recurrent
from vil_nav.config.yaml_loader import FormatVersion, StrictConfig
from vil_nav.errors import ConfigError
from vil_nav.robots.profile import AnyCase
from vil_sim.datasets.routes import is_route_file
from vil_sim.datasets.vln_ce import load_dataset
from vil_sim.rendering.viewpoints import sample_viewpoint
from vil_train.checkpoints.checkpoint import DEFAULT_CHECKPOINT
from vil_train.networks.rgb import DINO_PATCH_PX

Fraction = Annotated[float, Field(ge=0, le=1)]


def _validate_file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise ValueError(
            "It is used in file names, so use up to 64 letters, digits, hyphens and underscores"
        )
    return name


def _validate_viewpoint_protocol(protocol: str) -> str:
    try:
        sample_viewpoint(protocol, Random(0))
    except ConfigError as error:
        raise ValueError(str(error)) from None
    return protocol.strip().lower()


FileName = Annotated[str, AfterValidator(_validate_file_name)]
ViewpointProtocol = Annotated[str, AfterValidator(_validate_viewpoint_protocol)]


class StageSettings(StrictConfig):
    name: FileName
    homes: int = Field(default=100, ge=2, le=100_000)
    steps: PositiveInt
    batch: int = Field(ge=2, le=4096)
    # The number of gradient accumulation steps; at least one for each process is used.
    micro_batches: PositiveInt = 1
    learning_rate: PositiveFloat
    optimizer: Annotated[Literal["muon", "adamw"], AnyCase] = "muon"
    weight_decay: NonNegativeFloat = 0.01
    max_gradient_norm: PositiveFloat | None = 2.0
    # The fractions of `steps` for the learning rate's linear warm-up and its decay to zero.
    warm_up: Fraction = 0.02
    cooldown: Fraction = 0.5


class ViewStageSettings(StageSettings):
    """A stage that trains on single panoramas."""

    places_per_home: int = Field(ge=1, le=1000)
    # The fraction of poses rendered with `viewpoint`. The others use the standard camera.
    varied_share: Fraction = 0.0
    viewpoint: ViewpointProtocol = "varied"

    @property
    def view_cache_key(self) -> list[Any]:
        return [self.places_per_home, self.varied_share, self.viewpoint]


class ReadoutSettings(ViewStageSettings):
    kind: Literal["readout"]


class WaypointSettings(ViewStageSettings):
    kind: Literal["waypoints"]
    # Adds depth noise and holes to a third of each batch.
    sensor_faults: bool = True


class RolloutSettings(StageSettings):
    """A stage that trains on episode rollouts."""

    # `cached` encodes generated homes once, at fixed positions. `live` renders every decision.
    # `sketched` is `cached` with colour features synthesised from images of `donor_homes` homes.
    features: Annotated[Literal["cached", "sketched", "live"], AnyCase] = "cached"
    donor_homes: int = Field(default=100, ge=2, le=10_000)
    expert: Annotated[Literal["soft", "goal", "subgoal"], AnyCase] = "soft"
    # The weight of the travel distance to a ghost node in the expert's cost, which is otherwise the
    # distance from that node to the goal.
    travel_weight: Fraction = 0.0
    # Near the goal, the soft expert stops unless a ghost node is closer to it by this margin.
    stop_margin_m: float = Field(default=0.5, ge=0, le=2)
    # The probability that the expert acts, at the first and the last step. 1 is teacher forcing.
    expert_share: tuple[Fraction, Fraction] = (1.0, 1.0)
    # The interval, in steps, at which that probability is multiplied by its initial value.
    expert_decay_every: PositiveInt | None = None
    resample_waypoints: bool = False
    stray_words: Fraction = 0.1
    max_decisions: int = Field(default=15, ge=2, le=99)
    place_spacing_m: float = Field(default=0.9, ge=0.3, le=5)
    feature_dropout: float = Field(default=0.1, ge=0, lt=1)
    hint_weight: NonNegativeFloat = 0.3
    viewpoint: ViewpointProtocol = "standard"
    text_dropout: float = Field(default=0.0, ge=0, lt=1)
    phrasing: Annotated[Literal["plain", "broad"], AnyCase] = "plain"
    # The fraction of a dataset's graph episodes that are mirrored, with left and right swapped.
    mirror_share: Fraction = 0.0
    progress_weight: NonNegativeFloat = 1.0

    @property
    def viewpoint_protocols(self) -> list[str]:
        """The protocols of the cameras that are rendered at each pose."""
        return [self.viewpoint]

    def compute_expert_probability(self, step: int) -> float:
        initial, final = self.expert_share
        decay_count = step // self.expert_decay_every if self.expert_decay_every else 0
        return (initial + (final - initial) * step / self.steps) * initial**decay_count

    @model_validator(mode="after")
    def _validate_subgoal_expert(self) -> "RolloutSettings":
        if self.expert == "subgoal" and self.features != "live":
            raise ValueError("the subgoal expert needs features: live")
        return self


class NavigatorSettings(RolloutSettings):
    kind: Literal["navigator"]
    # The fraction of episodes in which the planner's visual inputs are zeroed.
    blind_share: Fraction = 0.0
    # The fraction of each batch that runs without vision, in graphs of `graph_homes` homes.
    graph_share: Fraction = 0.0
    graph_homes: int = Field(default=200, ge=2, le=100_000)
    # The fraction of each batch whose instructions the speaker generates.
    spoken_share: Fraction = 0.0

    @model_validator(mode="after")
    def _validate_batch_fractions(self) -> "NavigatorSettings":
        if (total := self.graph_share + self.spoken_share) > 1:
            raise ValueError(f"graph_share + spoken_share is {total:g}, which exceeds 1")
        return self


class SpeakerSettings(RolloutSettings):
    kind: Literal["speaker"]


class VilSettings(RolloutSettings):
    kind: Literal["vil"]
    viewpoint: ViewpointProtocol = "varied"
    contrastive_weight: NonNegativeFloat = 0.2
    distillation_weight: NonNegativeFloat = 10.0
    temperature: PositiveFloat = 1.0
    p1: Fraction = 0.1
    p2: Fraction = 0.1
    p2_selects: Annotated[Literal["teacher", "student"], AnyCase] = "teacher"
    other_scene: Annotated[Literal["previous", "next"], AnyCase] = "previous"
    loss_steps: Annotated[Literal["last", "all"], AnyCase] = "last"

    @property
    def viewpoint_protocols(self) -> list[str]:
        return ["standard", self.viewpoint]

    @model_validator(mode="after")
    def _validate_features(self) -> "VilSettings":
        if self.features == "sketched":
            raise ValueError("VIL compares rendered images, so features cannot be sketched")
        return self


AnyStageSettings = (
    ReadoutSettings | WaypointSettings | NavigatorSettings | SpeakerSettings | VilSettings
)


class Recipe(StrictConfig):
    format_version: FormatVersion = 1
    name: FileName
    size: Annotated[Literal["compact", "full"], AnyCase] = "compact"
    # The side length of a new network's colour views: a multiple of DINOv2's patch size.
    colour_px: int | None = Field(default=None, ge=56, le=518, multiple_of=DINO_PATCH_PX)
    # Selects BEVBert's planner, for a new network or one that has ETPNav's.
    local_map: LocalMapSize | None = None
    # Replaces the planner of `start_from` by an untrained one of this type.
    planner: Annotated[Literal["etpnav", Recurrent], AnyCase] | None = None
    inputs: list[Annotated[Modality, AnyCase]] | None = None
    route_features: bool = False
    start_from: str | None = None
    predictor: str | None = None
    furniture: Annotated[Literal["builtin", "catalogue", "mixed"], AnyCase] = "mixed"
    sim: Annotated[Literal["builtin", "habitat", "graph"], AnyCase] = "builtin"
    habitat_python: str = ""
    dataset: str | None = None
    scenes: str | None = None
    image_features: str | None = None
    objects: str | None = None
    languages: str = ""
    seed: NonNegativeInt = 0
    stages: list[AnyStageSettings] = Field(min_length=1, max_length=32)

    @field_validator("start_from")
    @classmethod
    def _normalise_default_checkpoint(cls, source: str | None) -> str | None:
        is_default = source and source.lower() == DEFAULT_CHECKPOINT and not Path(source).exists()
        return DEFAULT_CHECKPOINT if is_default else source

    @field_validator("stages")
    @classmethod
    def _validate_stage_names(cls, stages: list[AnyStageSettings]) -> list[AnyStageSettings]:
        if len({stage.name.lower() for stage in stages}) < len(stages):
            raise ValueError("two stages have the same name")
        return stages

    @model_validator(mode="after")
    def _validate_key_combinations(self) -> "Recipe":
        if self.sim == "graph":
            self._validate_graph_keys()
        elif (
            self.image_features
            or self.objects
            or any(getattr(stage, "mirror_share", 0) for stage in self.stages)
        ):
            raise ValueError("image_features, objects and mirror_share need sim: graph")
        elif self.dataset and any(
            getattr(stage, "features", "") != "live" for stage in self.stages
        ):
            raise ValueError("with a dataset, every stage needs features: live")
        if self.colour_px and self.start_from:
            raise ValueError("start_from determines the size of the views, so remove colour_px")
        return self

    def _validate_graph_keys(self) -> None:
        if not (self.dataset and self.start_from):
            raise ValueError("sim: graph needs a dataset, and a start_from for its encoders")
        if self.languages or any(
            stage.kind not in ("navigator", "speaker") for stage in self.stages
        ):
            raise ValueError("sim: graph takes navigator and speaker stages, and no languages")
        has_precomputed_features = self.image_features or self.objects
        if has_precomputed_features and any(
            getattr(stage, "mirror_share", 0) for stage in self.stages
        ):
            raise ValueError("features and objects cannot be mirrored, so remove mirror_share")

    def build_data_record(self) -> dict[str, Any]:
        """The recipe values that affect every stage's result. It contains no directory names."""
        record: dict[str, Any] = {"seed": self.seed, "furniture": self.furniture}
        if self.sim != "builtin":
            record["sim"] = self.sim
        record |= self.model_dump(
            include={"planner", "inputs", "route_features"}, exclude_defaults=True
        )
        for key in ("image_features", "objects"):
            if file := getattr(self, key):
                record[key] = Path(file).name
        if self.dataset:
            record |= {"dataset": Path(self.dataset).name, "languages": self.languages}
            if is_route_file(path := Path(self.dataset)):  # Edits keep the file name.
                record["routes"] = load_dataset(path).record["sha256"]
        return record
