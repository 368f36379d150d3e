"""Plans and follows a path through the nodes of a route."""

import math
from concurrent.futures import Future
from contextlib import closing
from typing import Protocol

import numpy as np

from vil_nav.control.collision_checker import compute_turning_radius_m
from vil_nav.control.grid_planner import GridPlanner
from vil_nav.control.pure_pursuit import CRAWL_M_S, find_nearest_index, follow_path, turn_to
from vil_nav.control.velocity import ZERO_VELOCITY, Velocity
from vil_nav.geometry import Array, Point, Pose, path_length_m, wrap_angle
from vil_nav.navigation.base_controller import BaseController
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.context import StepContext
from vil_nav.navigation.floor_checker import FloorChecker
from vil_nav.navigation.head_controller import HeadController
from vil_nav.navigation.obstacle_mapper import ObstacleMapper
from vil_nav.navigation.progress import ApproachTimer, MotionTimer
from vil_nav.navigation.recovery_controller import RecoveryController

_EMPTY_PATH = np.empty((0, 2))


class ExternalController(Protocol):
    """Another program that plans and steers, such as Nav2."""

    @property
    def velocity(self) -> Velocity:
        """The velocity that it currently requests."""

    def send_goal(self, goal: Pose) -> "Future[bool]":
        """The result is whether it reached `goal`."""

    def close(self) -> None:
        """Cancel the goal."""


class GoalFollower:
    """With a `controller`, that program's velocities replace those of the built-in planner.

    Attributes:
        path: The remaining planned path [N, 2].
        is_arriving: Whether the goal is so near that new frames can be part of its panorama.
    """

    def __init__(
        self,
        context: StepContext,
        head_controller: HeadController,
        obstacle_mapper: ObstacleMapper,
        floor_checker: FloorChecker,
        base_controller: BaseController,
        controller: ExternalController | None = None,
    ) -> None:
        self._context, self._base = context, context.profile.base
        self._thresholds = context.thresholds.following
        self._head_controller, self._obstacle_mapper = head_controller, obstacle_mapper
        self._floor_checker, self._base_controller = floor_checker, base_controller
        self._controller = controller
        self.reset()

    def reset(self) -> None:
        self.path: Array = _EMPTY_PATH
        self.is_arriving = False
        self._motion_timer = MotionTimer(self._context)

    def end_arrival(self) -> None:
        """Call this when the capture of the goal's panorama begins."""
        self.is_arriving = False

    def follow_route(
        self, route: list[Point], target_xy: Point, heading_rad: float, may_skip_nodes: bool = True
    ) -> Behavior[float | None]:
        """Pass through `route` and stop at `target_xy`.

        Returns the heading of the last leg, or None if the target is unreachable. A leg that is
        too short to have a direction keeps `heading_rad`, that of the previous leg. With
        `may_skip_nodes`, an unreachable node is skipped, since another path may lead to the next.
        """
        context, thresholds = self._context, self._thresholds
        leg_start_xy = route[-1] if route else context.pose.xy
        if has_direction := math.dist(leg_start_xy, target_xy) > thresholds.route_node_tolerance_m:
            dx, dy = np.subtract(target_xy, leg_start_xy)
            heading_rad = math.atan2(dy, dx)
        if not route and math.dist(context.pose.xy, target_xy) < thresholds.goal_tolerance_m:
            has_arrived = True
        elif self._controller:
            # A path whose nodes cannot be skipped may lead around a region to avoid.
            points = [target_xy] if may_skip_nodes else [*route, target_xy]
            for index, point in enumerate(points, 1):
                dx, dy = np.subtract(point, context.pose.xy)
                goal = Pose(*point, heading_rad if index == len(points) else math.atan2(dy, dx))
                if not (has_arrived := (yield from self._delegate_goal(self._controller, goal))):
                    break
        else:
            legs = [(node_xy, thresholds.route_node_tolerance_m) for node_xy in route]
            for goal_xy, tolerance_m in (*legs, (target_xy, thresholds.goal_tolerance_m)):
                has_arrived = yield from self._approach_goal(goal_xy, tolerance_m)
                if not (has_arrived or may_skip_nodes):
                    break
        self.path = _EMPTY_PATH
        if route and not has_direction:
            heading_rad = context.pose.yaw
        while self._base_controller.velocity.forward_m_s:
            yield ZERO_VELOCITY
        return heading_rad if has_arrived else None

    def turn_to_heading(self, heading_rad: float, tolerance_rad: float) -> Behavior[None]:
        """Turn as far toward `heading_rad` as possible, and stop with the head facing forward."""
        context, thresholds, timer = self._context, self._thresholds, self._motion_timer
        self._head_controller.look_ahead()
        deadline_s = context.active_s + thresholds.progress_timeout_s
        timer.restart_timer()
        while abs(wrap_angle(heading_rad - context.pose.yaw)) > tolerance_rad:
            is_blocked = timer.elapsed_s >= thresholds.final_turn_blocked_timeout_s
            if is_blocked or context.active_s > deadline_s:
                break
            yield turn_to(heading_rad, context.pose, self._base)
            if not self._base_controller.is_obstructed:
                timer.restart_timer()
        while self._base_controller.velocity != ZERO_VELOCITY:
            yield ZERO_VELOCITY
        yield from self._head_controller.wait_until_settled()

    def _approach_goal(self, goal_xy: Point, tolerance_m: float) -> Behavior[bool]:
        context, thresholds, motion_timer = self._context, self._thresholds, self._motion_timer
        plan, plan_time_s, recovery_count = None, -math.inf, 0
        arrival_radius_m = context.thresholds.scan.viewpoint_radius_m + thresholds.goal_tolerance_m
        approach_timer = ApproachTimer(context)
        motion_timer.restart_timer()
        while not self._has_timed_out(approach_timer):
            pose = context.pose
            if context.active_s - plan_time_s >= thresholds.replan_period_s:
                plan, plan_time_s = self._plan_path(pose, goal_xy), context.active_s
            if plan is None:
                # A narrow camera must face the obstacle to observe its removal.
                self.path, (dx, dy) = _EMPTY_PATH, np.subtract(goal_xy, pose.xy)
                self._head_controller.face_path()
                yield turn_to(math.atan2(dy, dx), pose, self._base)
                continue
            start_index = find_nearest_index(plan[0], pose)
            self.path, clearance_m = (array[start_index:] for array in plan)
            remaining_m = max(path_length_m(self.path), math.dist(pose.xy, self.path[-1]))
            if remaining_m < tolerance_m:
                return True
            approach_timer.record_distance(remaining_m)
            self.is_arriving = remaining_m < arrival_radius_m
            if (
                self._base_controller.is_obstructed
                and motion_timer.elapsed_s >= thresholds.recovery_delay_s
                and recovery_count < thresholds.max_recovery_count
            ):
                recovery_count += 1
                yield from self._run_recovery()
            else:
                velocity = follow_path(self.path, clearance_m, pose, self._base)
                yield from self._request_velocity(velocity)
        return False

    def _run_recovery(self) -> Behavior[None]:
        recovery = RecoveryController.plan_recovery(
            self._obstacle_mapper, self._base, self._context.pose, self.path
        )
        if recovery is None:
            return
        self.is_arriving = False
        self._motion_timer.restart_timer()
        while self._motion_timer.elapsed_s < self._thresholds.blocked_timeout_s / 2:
            if (velocity := recovery.compute_velocity(self._context.pose)) is None:
                return
            yield from self._request_velocity(velocity)

    def _delegate_goal(self, controller: ExternalController, goal: Pose) -> Behavior[bool]:
        approach_timer, self.is_arriving = ApproachTimer(self._context), False
        self._motion_timer.restart_timer()
        with closing(controller):
            result = controller.send_goal(goal)
            while not result.done():
                approach_timer.record_distance(math.dist(self._context.pose.xy, goal.xy))
                if self._has_timed_out(approach_timer):
                    return False
                yield from self._request_velocity(controller.velocity)
            return result.result()

    def _has_timed_out(self, approach_timer: ApproachTimer) -> bool:
        return (
            self._motion_timer.elapsed_s >= self._thresholds.blocked_timeout_s
            or approach_timer.elapsed_s >= self._thresholds.progress_timeout_s
        )

    def _request_velocity(self, requested: Velocity) -> Behavior[None]:
        """Request one step of motion, with any floor check that it needs before or after."""
        head, base, pose = self._head_controller, self._base_controller, self._context.pose
        is_forward, turn_rad_s = requested.forward_m_s > 0, abs(requested.turn_rad_s)
        if not self._floor_checker.is_floor_checked:
            head.look_at_floor()
            if is_forward and turn_rad_s < self._context.thresholds.floor_check.max_turn_rad_s:
                yield from self._floor_checker.check_floor()
                self._motion_timer.restart_timer()
                return
        elif self.is_arriving:
            head.look_ahead()
        else:
            head.face_path()
        if is_forward and turn_rad_s < 0.1 and not head.is_facing_path:
            yield from head.wait_until_settled()
        yield requested
        self._motion_timer.record_pose(pose, base.is_obstructed)
        is_stopped = base.is_obstructed and base.velocity.forward_m_s < CRAWL_M_S
        if is_forward and is_stopped and (yield from self._floor_checker.inspect_obstruction()):
            self._motion_timer.restart_timer()

    def _plan_path(self, pose: Pose, goal_xy: Point) -> tuple[Array, Array] | None:
        """Return a path, and the distance from each of its points to the nearest obstacle."""
        x, y = (np.add(pose.xy, goal_xy) / 2).tolist()
        radius_m = math.dist(pose.xy, goal_xy) / 2 + self._thresholds.max_detour_m
        planner = GridPlanner(
            self._obstacle_mapper.copy_grid((x, y), radius_m),
            pose.xy,
            self._base.radius_m,
            self._floor_checker.compute_blind_radius_m(),
            compute_turning_radius_m(self._base),
            self.path,
        )
        if (path := planner.plan_path(goal_xy)) is None:
            return None
        return path, planner.measure_clearance_m(path)
