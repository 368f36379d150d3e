"""The options of an evaluation, normalised and validated."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

from vil_nav.errors import ConfigError
from vil_nav.policy.observation_encoder import MODALITIES
from vil_nav.robots.profile import Profile
from vil_nav.robots.registry import load_profile
from vil_sim.datasets.episodes import MAX_EPISODES
from vil_sim.evaluation.protocol import LEVELLING_MODES, EvaluationProtocol
from vil_sim.graph.baselines import BASELINES
from vil_sim.rendering.viewpoints import sample_viewpoint

_MASKED_MODALITIES = {"no-vision": MODALITIES, "no-depth": ("depth",), "no-objects": ("objects",)}
ABLATIONS = ("none", "wrong-instruction", "no-colour", *_MASKED_MODALITIES)
AGENTS = ("node", "policy")
_DEFAULT_EPISODE_COUNT, _DEFAULT_EPISODES_PER_CELL = 200, 100
_DEFAULT_GRID_SIDE = 9
_PAPER_CAMERA_SEED = 128


@dataclass(frozen=True, kw_only=True)
class EvaluationConfig:
    """Each field is the `vil-nav eval` option of that name.

    Construction converts the choices to lower case, sets `grid_side` exactly if `viewpoint` is
    `grid`, and raises ConfigError for an unknown value or an incompatible combination.
    """

    model: Path | None = None
    agent: str | None = None
    viewpoint: str | None = None
    grid_side: int | None = None
    levelling: str | None = None
    check_waypoints: bool = False
    robot: str | None = None
    episodes: int | None = None
    seed: int = 0
    furniture: str = "builtin"
    split: str = "val_unseen"
    ablate: str = "none"
    goal_only: bool = False
    dataset: Path | None = None
    scenes: Path | None = None
    ground_truth: Path | None = None
    languages: str = ""
    protocol: str = "default"
    sim: str = "builtin"
    features: Path | None = None
    objects: Path | None = None
    baseline: str | None = None
    habitat_python: str = ""
    precision: str = "auto"
    device: str = "auto"
    threads: int | None = None
    out: Path | None = None

    def __post_init__(self) -> None:
        self._normalise_fields()
        self._validate_protocol_options()
        self._validate_agent()
        self._validate_dataset_options()
        self._validate_viewpoint_options()
        if not self.dataset:
            self.validate_trial_count(self.generated_episode_count)

    @property
    def is_paper(self) -> bool:
        return self.protocol == "paper"

    @property
    def resolved_agent(self) -> str:
        """`agent`, which defaults to `policy` with any option that studies the policy."""
        studies_policy = self.ablate != "none" or self.levelling or self.check_waypoints
        return self.agent or ("policy" if studies_policy or self._requires_policy_agent else "node")

    @property
    def _requires_policy_agent(self) -> bool:
        ablates_images = self.ablate not in ("none", "wrong-instruction")
        return self.is_paper or self.sim == "graph" or ablates_images

    @property
    def masked_modalities(self) -> tuple[str, ...]:
        return _MASKED_MODALITIES.get(self.ablate, ())

    @property
    def camera_seed(self) -> int:
        return _PAPER_CAMERA_SEED if self.is_paper else self.seed

    @property
    def generated_episode_count(self) -> int:
        default = _DEFAULT_EPISODES_PER_CELL if self.grid_side else _DEFAULT_EPISODE_COUNT
        return self.episodes or default

    @cached_property
    def profile(self) -> Profile | None:
        return load_profile(self.robot) if self.robot else None

    @property
    def viewpoint_protocol(self) -> str:
        """`viewpoint`, which defaults to the camera of `robot`, or else to `standard`."""
        default = "standard"
        if self.profile:
            default = f"{self.profile.rig.height_m},{self.profile.rig.tilt_deg}"
        return (self.viewpoint or default).strip().lower()

    def build_protocol(self, task: str) -> EvaluationProtocol:
        """Return the rules for the episodes of `task`, which is r2r or rxr."""
        return EvaluationProtocol(
            is_paper=self.is_paper,
            task=task,
            without_colour=self.ablate == "no-colour",
            levelling=self.levelling or "trained",
            check_waypoints=self.check_waypoints,
        )

    def validate_trial_count(self, episode_count: int) -> None:
        """Raise if `episode_count` episodes in every cell of the grid exceed MAX_EPISODES."""
        cell_count = (self.grid_side or 0) ** 2
        if episode_count * cell_count > MAX_EPISODES:
            raise ConfigError(
                f"{episode_count} episodes in each of {cell_count} cells are over {MAX_EPISODES}.",
                "Lower --episodes or --grid-side.",
            )

    def _normalise_fields(self) -> None:
        values: dict[str, object] = {
            "ablate": _parse_choice("ablation", self.ablate, ABLATIONS),
            "protocol": _parse_choice("protocol", self.protocol, ("default", "paper")),
            "sim": _parse_choice("simulator", self.sim, ("builtin", "habitat", "graph")),
            "split": self.split.strip().lower().replace("-", "_"),
            "furniture": self.furniture.lower(),
        }
        if self.agent:
            values["agent"] = _parse_choice("agent", self.agent, AGENTS)
        if self.levelling:
            values["levelling"] = _parse_choice("levelling", self.levelling, LEVELLING_MODES)
        if self.baseline:
            values["baseline"] = _parse_choice("baseline", self.baseline, BASELINES)
        if self.viewpoint_protocol == "grid":
            values["grid_side"] = self.grid_side or _DEFAULT_GRID_SIDE
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _validate_protocol_options(self) -> None:
        changes_protocol = self.levelling or self.check_waypoints
        is_fp32 = self.precision.lower() in ("auto", "fp32")
        if self.is_paper and (self.robot or changes_protocol or not is_fp32):
            raise ConfigError(
                "The paper's protocol is fp32, with no robot, levelling or check of waypoints.",
                "Drop those options.",
            )
        if self.robot and (self.ablate == "no-colour" or changes_protocol):
            raise ConfigError(
                "no-colour, --levelling and --check-waypoints score the policy alone.",
                "Drop --robot.",
            )

    def _validate_agent(self) -> None:
        if self.agent == "node" and self._requires_policy_agent:
            raise ConfigError(
                "--protocol paper, --sim graph and ablations of the images score the policy alone.",
                "Drop --agent node.",
            )

    def _validate_dataset_options(self) -> None:
        if self.dataset is None and (self.scenes or self.ground_truth or self.languages):
            raise ConfigError("--scenes, --ground-truth and --languages need --dataset.", "Add it.")
        if self.sim == "graph":
            self._validate_graph_options()
        elif self.features or self.objects or self.baseline:
            raise ConfigError("--features, --objects and --baseline need --sim graph.", "Add it.")

    def _validate_graph_options(self) -> None:
        camera_options = (self.viewpoint, self.robot, self.levelling, self.check_waypoints)
        needs_camera = any(camera_options) or self.is_paper or self.ablate == "no-colour"
        if not self.dataset or self.ground_truth or self.languages or needs_camera:
            raise ConfigError(
                "A graph world runs an R2R file. It has no camera, robot, protocol or languages.",
                "Give --dataset and --scenes, and drop those options.",
            )
        if self.baseline and (self.model or self.ablate != "none"):
            raise ConfigError("A baseline runs no model.", "Drop --model and --ablate.")
        _parse_choice("split", self.split, ("val_unseen", "tune"))

    def _validate_viewpoint_options(self) -> None:
        if self.viewpoint_protocol == "grid":
            return
        if self.grid_side:
            raise ConfigError("--grid-side is for the grid.", "Add --viewpoint grid.")
        sample_viewpoint(self.viewpoint_protocol, Random(0))  # Raises for an unknown protocol.


def _parse_choice(option_name: str, value: str, choices: tuple[str, ...]) -> str:
    if (choice := value.strip().lower()) not in choices:
        raise ConfigError(f"Unknown {option_name} {value!r}.", f"Use one of: {', '.join(choices)}.")
    return choice
