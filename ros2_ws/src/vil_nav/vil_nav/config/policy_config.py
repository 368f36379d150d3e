"""The settings that a bundle's weights require for waypoint selection and map features.

Field names are keys of bundle manifests and checkpoint headers.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

MAX_STEP_ID = 99
MAX_PRECOMPUTED_FEATURES = 4096
Recurrent = Literal["speaker_follower", "self_monitoring"]
Planner = Literal["etpnav", "bevbert", Recurrent]
Modality = Literal["colour", "depth", "objects"]
# The final node: the visited node with the highest stop probability, or the current node.
StopRule = Literal["likeliest", "here"]


class LocalMapSize(BaseModel):
    """The side length in cells and the cell size.

    The defaults are those of BEVBert's code; its paper states 21 cells of 0.5 m.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    cells: int = Field(default=11, ge=3, le=41)
    cell_m: float = Field(default=1.0, ge=0.1, le=5)

    @field_validator("cells")
    @classmethod
    def _check_cell_count_is_odd(cls, cells: int) -> int:
        if cells % 2 == 0:
            raise ValueError("the robot is in the centre cell, so the cell count must be odd")
        return cells


class PolicyConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # Selects the behaviour in `vil_nav.policy.etpnav_compatibility`.
    published: bool = False
    max_waypoints: int = Field(default=6, ge=1, le=12)
    merge_radius_m: float = Field(default=0.5, gt=0)
    max_decisions: int = Field(default=25, ge=1, le=MAX_STEP_ID)
    max_tokens: int = Field(default=128, ge=3, le=512)
    local_map: LocalMapSize | None = None
    recurrent: Recurrent | None = None
    # The planner's input modalities. Waypoint prediction always uses depth.
    inputs: tuple[Modality, ...] = ("colour", "depth")
    # The width of the precomputed image features that replace the colour encoder's.
    given_features: int | None = Field(default=None, ge=1, le=MAX_PRECOMPUTED_FEATURES)
    route_features: bool = False

    @property
    def planner(self) -> Planner:
        return self.recurrent or ("bevbert" if self.local_map else "etpnav")

    @property
    def keeps_ghosts(self) -> bool:
        """Whether earlier nodes' ghosts remain candidates. A recurrent planner ignores them."""
        return self.recurrent is None

    @property
    def stop_rule(self) -> StopRule:
        return "here" if self.recurrent else "likeliest"

    @property
    def position_features(self) -> int:
        """The feature count: ETPNav's 7, to which other models add history and route features."""
        return 7 if self.published else 17 + 2 * self.route_features

    def shares_map_with(self, other: "PolicyConfig") -> bool:
        """Whether `other` scores the same map nodes, so that the two scores can be averaged."""
        member_fields = {"recurrent", "inputs"}
        are_configs_equal = self.model_dump(exclude=member_fields) == other.model_dump(
            exclude=member_fields
        )
        return are_configs_equal and self.stop_rule == other.stop_rule

    @property
    def distance_scale_m(self) -> float:
        return 30.0 if self.published else 15.0


PUBLISHED_TASKS = {
    "r2r": PolicyConfig(published=True, max_waypoints=5, max_decisions=15, max_tokens=80),
    "rxr": PolicyConfig(published=True, max_waypoints=5, max_decisions=25, max_tokens=200),
}
