"""The decision step, which a driving robot and a replay share."""

import math
from typing import TYPE_CHECKING

import numpy as np

from vil_nav.control.grid_planner import GridPlanner
from vil_nav.geometry import Array, Pose
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.components import NavigationComponents
from vil_nav.navigation.jobs import wait_for_job
from vil_nav.navigation.policy_runner import DecisionRecord, PolicyRunner, WaypointPredicate
from vil_nav.navigation.task import NavigationTask

if TYPE_CHECKING:
    from vil_nav.policy.policy import PolicySession


def create_policy_runner(
    components: NavigationComponents, session: "PolicySession", heading_rad: float
) -> PolicyRunner:
    contract, profile = components.policy.contract, components.context.profile
    return PolicyRunner(session, contract, profile, components.executor, heading_rad)


def select_goal(
    components: NavigationComponents, task: NavigationTask, policy_runner: PolicyRunner, pose: Pose
) -> Behavior[DecisionRecord]:
    """Run the policy on the current keyframes at `pose`, and add the decision to `task`."""
    context, keyframes = components.context, components.keyframes
    thresholds = context.thresholds
    task.begin_decision(pose)
    # These are copied now, because the predicate is built on the policy's thread.
    grid = components.obstacle_mapper.copy_grid(pose.xy, thresholds.task.waypoint_search_radius_m)
    blocked_fault = components.obstacle_mapper.get_blocked_fault()
    blind_radius_m = components.floor_checker.compute_blind_radius_m()
    covered_mask = keyframes.covered_mask
    is_complete = covered_mask.mean() > thresholds.scan.full_coverage

    def is_in_view(points_xy: Array) -> Array:
        dx, dy = (points_xy - pose.xy).T
        indices = (np.arctan2(dy, dx) / math.tau * len(covered_mask)).astype(int)
        return np.asarray(covered_mask[indices])

    def build_predicate() -> WaypointPredicate:
        if components.config.dry_run:
            return is_in_view
        planner = GridPlanner(grid, pose.xy, context.profile.base.radius_m, blind_radius_m)
        if planner.extent_m < 2 * thresholds.task.revisit_radius_m:
            raise blocked_fault
        return lambda xy: planner.is_reachable(xy) & (is_in_view(xy) | is_complete)

    tilt_rad = components.panorama_source.compute_view_tilt_rad(components.policy.contract)
    job = policy_runner.submit_decision(keyframes.frames, tilt_rad, pose, build_predicate)
    record = yield from wait_for_job(job, context)
    task.add_decision(record)
    return record
