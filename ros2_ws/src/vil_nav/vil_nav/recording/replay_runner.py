"""Mapping and goal selection on recorded sensor data, without commanding the robot."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.geometry import Point, Pose
from vil_nav.mapping.grid import Grid
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.components import NavigationComponents
from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.goal_selection import create_policy_runner, select_goal
from vil_nav.navigation.jobs import InlineExecutor
from vil_nav.navigation.observation import RobotObservation
from vil_nav.navigation.policy_runner import DecisionRecord
from vil_nav.navigation.task import NavigationTask
from vil_nav.robots.profile import Profile
from vil_nav.status import NavigationFault, NavigationState, Status

if TYPE_CHECKING:
    from vil_nav.policy.policy import Policy, PolicySession

# Without recorded decision poses, a viewpoint begins this far from the last decision. Its
# decision is made once the panorama is complete, or the robot is stationary or departs.
_DECISION_SPACING_M = 1.5
_STATIONARY_S, _STATIONARY_RAD = 2.0, 0.05
_DEPARTURE_M = 0.15


@dataclass(frozen=True, eq=False)
class ReplayDecision:
    """`copy_grid(centre_xy, radius_m)` reads the obstacle map, until the next step changes it."""

    time_s: float
    record: DecisionRecord
    panorama_coverage: float
    copy_grid: Callable[[Point, float], Grid]


class ReplayRunner:
    """Runs the state machine's decision step on a robot whose motion is given.

    With `has_decision_poses`, it decides after each `set_decision_pose`. Otherwise it selects the
    viewpoints itself. It decides only while it has a session, but always collects keyframes.

    Attributes:
        failure: What ended the current task early, if anything did.
    """

    def __init__(
        self,
        policy: "Policy",
        profile: Profile,
        config: NavigationConfig,
        has_decision_poses: bool,
        on_decision: Callable[[ReplayDecision], None],
    ) -> None:
        self._components = NavigationComponents(policy, profile, InlineExecutor(), config)
        self._has_decision_poses, self._on_decision = has_decision_poses, on_decision
        self._behavior: Behavior[None] | None = None
        self._session: PolicySession | None = None
        self.failure: Status | None = None
        self._decision_pose: Pose | None = None
        self.decision_count = 0
        self.fault: NavigationFault | None = None

    @property
    def is_busy(self) -> bool:
        return self._behavior is not None

    @property
    def has_keyframes(self) -> bool:
        return bool(self._components.keyframes.frames)

    def start_task(self, text: str) -> None:
        self._behavior = self._replay_task(NavigationTask(text, Future()))
        self._session = self.failure = None

    def abort_task(self, failure: Status) -> None:
        self._behavior, self.failure = None, failure

    def set_session(self, session: "PolicySession | None") -> None:
        self._session = session

    def set_decision_pose(self, pose: Pose) -> None:
        self._decision_pose = pose

    def step(self, observation: RobotObservation, now_s: float) -> None:
        """A fault only postpones the next decision. The interlocks are ignored."""
        components, sensor_buffer = self._components, observation.sensor_buffer
        components.context.begin_step(observation, now_s)
        components.obstacle_mapper.update_map()
        fault = sensor_buffer.get_fault(now_s, needs_colour=False)
        self.fault = fault or sensor_buffer.extrinsics_estimator.fault
        if self.fault:
            return
        components.obstacle_mapper.record_start_pose()
        try:
            if self._behavior:
                next(self._behavior)
        except NavigationFault as failure:
            self.abort_task(failure.to_status(NavigationState.FAILED))

    def _replay_task(self, task: NavigationTask) -> Behavior[None]:
        components, context = self._components, self._components.context
        keyframes, obstacle_mapper = components.keyframes, components.obstacle_mapper
        tilts_rad = components.head_controller.compute_row_tilts_rad(components.policy.contract)
        keyframes.reset_rows(tilts_rad, accepts_any_tilt=not self._has_decision_poses)
        while True:
            pose = yield from self._wait_for_viewpoint(task)
            if self._session is None:
                continue
            obstacle_mapper.mark_start_area_clear()
            policy_runner = create_policy_runner(components, self._session, pose.yaw)
            record = yield from select_goal(components, task, policy_runner, pose)
            self.decision_count += 1
            if record.decision.stop and self._has_decision_poses:
                self._session = None
            self._on_decision(
                ReplayDecision(context.now_s, record, keyframes.coverage, obstacle_mapper.copy_grid)
            )

    def _wait_for_viewpoint(self, task: NavigationTask) -> Behavior[Pose]:
        """Collect keyframes, and return the pose of the next decision."""
        components, context = self._components, self._components.context
        arrival, arrival_s, self._decision_pose = None, math.inf, None
        while True:
            yield ZERO_VELOCITY
            pose = context.pose
            components.panorama_source.collect_frames()
            if not self.has_keyframes:
                continue
            if self._decision_pose:
                return self._decision_pose
            if self._has_decision_poses or (
                task.decision_record
                and math.dist(task.decision_record.pose.xy, pose.xy) < _DECISION_SPACING_M
            ):
                continue
            if arrival is None:
                arrival, arrival_s = pose, context.now_s
            is_stationary = (
                context.now_s - arrival_s > _STATIONARY_S
                and abs(pose.yaw - arrival.yaw) < _STATIONARY_RAD
                and abs(components.head_controller.pan_rad) < _STATIONARY_RAD
            )
            has_departed = math.dist(arrival.xy, pose.xy) > _DEPARTURE_M
            if components.keyframes.covered_mask.all() or is_stationary or has_departed:
                return Pose(*pose.xy, arrival.yaw)
