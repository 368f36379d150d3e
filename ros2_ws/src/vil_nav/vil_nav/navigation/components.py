"""Construction of the components from which behaviours are composed."""

from concurrent.futures import Executor
from typing import TYPE_CHECKING

from vil_nav.config.navigation_thresholds import DEFAULT_THRESHOLDS, NavigationThresholds
from vil_nav.navigation.base_controller import BaseController
from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.context import StepContext
from vil_nav.navigation.floor_checker import FloorChecker
from vil_nav.navigation.goal_follower import ExternalController, GoalFollower
from vil_nav.navigation.head_controller import HeadController
from vil_nav.navigation.keyframes import KeyframeBuffer
from vil_nav.navigation.obstacle_mapper import ObstacleMapper
from vil_nav.navigation.panorama_scanner import PanoramaScanner
from vil_nav.navigation.panorama_source import PanoramaSource, SnapshotSource, SweepSource
from vil_nav.navigation.plan_executor import Trip
from vil_nav.navigation.rig_validator import RigValidator
from vil_nav.robots.profile import Profile

if TYPE_CHECKING:
    from vil_nav.policy.policy import Policy


class NavigationComponents:
    """The components of one robot. Each owns its state, which others change only by its methods."""

    def __init__(
        self,
        policy: "Policy",
        profile: Profile,
        executor: Executor,
        config: NavigationConfig,
        controller: ExternalController | None = None,
        thresholds: NavigationThresholds = DEFAULT_THRESHOLDS,
    ) -> None:
        self.policy, self.executor, self.config = policy, executor, config
        self.context = context = StepContext(profile, thresholds)
        self.head_controller = head = HeadController(context)
        self.rig_validator = rig = RigValidator(context, head)
        self.obstacle_mapper = mapper = ObstacleMapper(context, rig, config.start_area_clear)
        self.keyframes = keyframes = KeyframeBuffer(context)
        self.scanner = PanoramaScanner(context, head, keyframes)
        self.floor_checker = floor_checker = FloorChecker(context, head, mapper, rig)
        self.base_controller = base = BaseController(context, head, mapper, floor_checker)
        self.goal_follower = GoalFollower(context, head, mapper, floor_checker, base, controller)
        self._snapshot_source = SnapshotSource(context, keyframes)
        self._sweep_source = SweepSource(context, keyframes, self.scanner, mapper)
        self._trip_by_reset_count: dict[int, Trip] = {}

    @property
    def panorama_source(self) -> PanoramaSource:
        """It depends on the fields of view, so every camera must have delivered an image."""
        is_omnidirectional = self.rig_validator.is_omnidirectional
        return self._snapshot_source if is_omnidirectional else self._sweep_source

    def get_previous_trip(self) -> Trip | None:
        """That of the last task that moved, unless an odometry jump has invalidated its map."""
        return self._trip_by_reset_count.get(self.obstacle_mapper.reset_count)

    def set_previous_trip(self, trip: Trip) -> None:
        self._trip_by_reset_count = {self.obstacle_mapper.reset_count: trip}

    def end_task(self) -> None:
        """Stop the base and the head, and discard the state that belongs to one task."""
        self.obstacle_mapper.begin_idle_period()
        self.head_controller.hold_position()
        self.base_controller.reset()
        self.floor_checker.reset()
        self.goal_follower.reset()
