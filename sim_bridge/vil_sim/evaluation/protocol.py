"""The rules under which the policy alone runs an episode."""

from dataclasses import dataclass

from vil_nav.config.policy_config import PUBLISHED_TASKS
from vil_sim.worlds.kinematic_agent import PUBLISHED_MOTION_MODELS, MotionModel

LEVELLING_MODES = ("trained", "full", "off")


@dataclass(frozen=True)
class EvaluationProtocol:
    """`is_paper` reproduces the published evaluation of `task` exactly.

    `levelling` selects the views to reproject: `trained` (only those outside the bundle's range
    of cameras), `full` or `off`.
    """

    is_paper: bool = False
    task: str = "r2r"
    without_colour: bool = False
    levelling: str = "trained"
    check_waypoints: bool = False

    @property
    def motion_model(self) -> MotionModel:
        return PUBLISHED_MOTION_MODELS[self.task] if self.is_paper else MotionModel()

    @property
    def max_decisions(self) -> int | None:
        """None selects the bundle's own limit."""
        return PUBLISHED_TASKS[self.task].max_decisions if self.is_paper else None
