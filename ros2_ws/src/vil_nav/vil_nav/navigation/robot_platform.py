"""A robot's components, as the platform of one task."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

from vil_nav.geometry import Point, Pose
from vil_nav.mapping.grid import PRECISE_M
from vil_nav.navigation.behavior import Behavior, T
from vil_nav.navigation.components import NavigationComponents
from vil_nav.navigation.goal_selection import create_policy_runner, select_goal
from vil_nav.navigation.jobs import wait_for_job
from vil_nav.navigation.policy_runner import PolicyRunner, mask_frame
from vil_nav.navigation.task import NavigationTask
from vil_nav.policy.decision import Decision
from vil_nav.search.memory import Capture
from vil_nav.status import NavigationState

if TYPE_CHECKING:
    from vil_nav.policy.policy import PolicySession

_OBSTACLE_RADIUS_M = 2.5


class RobotPlatform:
    """Implements `Platform`. Run `prepare_robot` before anything that moves."""

    def __init__(self, components: NavigationComponents, task: NavigationTask) -> None:
        self._components, self._context, self._task = components, components.context, task
        self.body = self._context.profile.body
        self._start_odometer_m, self._start_s = self._context.odometer_m, self._context.active_s
        # The heading of the last leg, which view 0 of the next panorama faces.
        self._heading_rad = self.pose.yaw
        self._policy_runner: PolicyRunner | None = None
        self._panorama_pose = self.pose

    @property
    def pose(self) -> Pose:
        return self._context.pose

    @property
    def travelled_m(self) -> float:
        return self._context.odometer_m - self._start_odometer_m

    @property
    def elapsed_s(self) -> float:
        return self._context.active_s - self._start_s

    def submit_job(self, job: Callable[[], T]) -> "Future[T]":
        return self._components.executor.submit(job)

    def wait_for_job(self, job: "Future[T]") -> Behavior[T]:
        self._task.set_activity(NavigationState.DECIDING)
        return wait_for_job(job, self._context)

    def prepare_robot(self) -> Behavior[None]:
        """Validate the camera extrinsics and the rig, and map the near floor."""
        components = self._components
        head_controller, obstacle_mapper = components.head_controller, components.obstacle_mapper
        estimator = self._context.sensor_buffer.extrinsics_estimator
        may_move = not components.config.dry_run
        self._task.set_activity(NavigationState.LOOKING)
        if may_move and not estimator.is_fitting:
            components.rig_validator.check_rig()
        obstacle_mapper.expire_idle_floor()
        # A correction of the extrinsics resets the map, after which the loop must run again.
        reset_count = None
        while reset_count != obstacle_mapper.reset_count:
            reset_count = obstacle_mapper.reset_count
            tilts_rad = head_controller.compute_row_tilts_rad(components.policy.contract)
            components.keyframes.reset_rows(tilts_rad)
            is_floor_needed = may_move and head_controller.has_head
            if is_floor_needed and not obstacle_mapper.is_near_floor_observed():
                yield from components.scanner.sweep_floor()
            if not estimator.correction:
                yield from components.panorama_source.scan_for_calibration(may_turn=may_move)
            estimator.finish_estimate()
        if may_move:
            components.rig_validator.check_rig()

    def capture_panorama(self, session: "PolicySession | None") -> Behavior[Capture]:
        components = self._components
        components.goal_follower.end_arrival()
        self._task.set_activity(NavigationState.LOOKING)
        runner = create_policy_runner(components, session, self._heading_rad) if session else None
        heading_rad = yield from components.panorama_source.capture_panorama(
            components.policy.contract,
            self._heading_rad,
            may_turn=not components.config.dry_run,
            on_progress=partial(runner.encode_covered_views, components.keyframes)
            if runner
            else lambda _: None,
        )
        components.obstacle_mapper.check_laser()
        components.obstacle_mapper.mark_start_area_clear()
        # The head returns during inference, because the floor is checked before the base moves.
        components.head_controller.look_at_floor()
        components.floor_checker.invalidate_check()
        self._policy_runner, self._heading_rad = runner, heading_rad
        self._panorama_pose = Pose(*self.pose.xy, heading_rad)
        frames = components.keyframes.frames
        obstacles = components.obstacle_mapper.copy_grid(self.pose.xy, _OBSTACLE_RADIUS_M).obstacles
        return Capture(
            self._panorama_pose,
            lambda: [mask_frame(frame, self.body) for frame in frames],
            obstacles[obstacles[:, 2] <= PRECISE_M, :2],
        )

    def select_goal(self) -> Behavior[Decision]:
        assert self._policy_runner
        record = yield from select_goal(
            self._components, self._task, self._policy_runner, self._panorama_pose
        )
        return record.decision

    def reject_goal(self) -> Behavior[Decision]:
        assert self._policy_runner and self._task.decision_record
        job = self._policy_runner.submit_rejection(self._task.decision_record)
        record = yield from self.wait_for_job(job)
        self._task.replace_decision(record)
        return record.decision

    def follow_decision(self, decision: Decision) -> Behavior[bool]:
        return self._follow_route(decision.route, decision.target, is_final=decision.stop)

    def follow_path(self, points: list[Point]) -> Behavior[bool]:
        return self._follow_route(points[:-1], points[-1], may_skip_nodes=False)

    def turn_to_heading(self, heading_rad: float) -> Behavior[None]:
        self._task.set_activity(NavigationState.DRIVING)
        self._heading_rad = heading_rad
        tolerance_rad = self._context.thresholds.following.exact_heading_tolerance_rad
        return self._components.goal_follower.turn_to_heading(heading_rad, tolerance_rad)

    def _follow_route(
        self, route: list[Point], target: Point, is_final: bool = False, may_skip_nodes: bool = True
    ) -> Behavior[bool]:
        components, follower = self._components, self._components.goal_follower
        self._task.set_activity(NavigationState.DRIVING)
        heading_rad = yield from follower.follow_route(
            route, target, self._heading_rad, may_skip_nodes
        )
        if heading_rad is None:
            return False
        self._heading_rad = heading_rad
        if is_final or components.panorama_source.requires_final_heading:
            tolerance_rad = self._context.thresholds.following.heading_tolerance_rad
            yield from follower.turn_to_heading(heading_rad, tolerance_rad)
        return True
