"""Thresholds and timeouts of the state machine, in one group for each component."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class TaskThresholds:
    # A fault that lasts longer ends the task, so that the robot cannot resume unattended.
    fault_timeout_s: float = 10.0
    inference_timeout_s: float = 120.0
    # A longer interval between two steps counts as this long.
    max_step_s: float = 0.2
    max_revisit_count: int = 5
    max_rejection_count: int = 5
    max_contact_count: int = 5
    # A position this near an earlier decision's is a revisit.
    revisit_radius_m: float = 0.2
    waypoint_search_radius_m: float = 4.5


@dataclass(frozen=True, kw_only=True)
class FollowingThresholds:
    goal_tolerance_m: float = 0.12
    route_node_tolerance_m: float = 0.5
    heading_tolerance_rad: float = 0.3
    exact_heading_tolerance_rad: float = 0.03
    max_detour_m: float = 3.0
    replan_period_s: float = 0.7
    # A base that neither moves nor turns by these amounts within the timeout is blocked.
    min_motion_m: float = 0.03
    min_motion_rad: float = 0.15
    blocked_timeout_s: float = 5.0
    final_turn_blocked_timeout_s: float = 1.0
    # The remaining distance must decrease by this much within the timeout.
    min_progress_m: float = 0.1
    progress_timeout_s: float = 45.0
    recovery_delay_s: float = 1.5
    max_recovery_count: int = 4


@dataclass(frozen=True, kw_only=True)
class FloorCheckThresholds:
    # Long enough to confirm a small or a dark object.
    duration_s: float = 0.29
    # A check remains valid for this long at rest, and through this much of a turn.
    valid_s: float = 2.5
    valid_turn_rad: float = 0.7
    # A check counts for the path only within this pan, and starts only below this turn rate.
    max_pan_rad: float = 0.3
    max_turn_rad_s: float = 0.4
    # After this many inspections within the radius, the remaining floor counts as unobservable.
    max_inspection_count: int = 3
    inspection_radius_m: float = 0.3


@dataclass(frozen=True, kw_only=True)
class ScanThresholds:
    # Frames captured within this distance belong to one panorama, including those of the approach.
    viewpoint_radius_m: float = 0.25
    max_frame_age_s: float = 60.0
    coverage_timeout_s: float = 8.0
    # A base that turns by less than this within the timeout is blocked.
    min_turn_rad: float = 0.03
    blocked_timeout_s: float = 1.0
    # Fractions of the circle: one that counts as all of it, and the least for a decision.
    full_coverage: float = 0.9
    min_coverage: float = 0.6
    snapshot_settling_s: float = 0.2
    # A head whose pan range and field of view span this angle needs no turn of the base.
    full_circle_rad: float = math.radians(340)


@dataclass(frozen=True, kw_only=True)
class HeadThresholds:
    target_tolerance_rad: float = math.radians(4)
    forward_tolerance_rad: float = math.radians(10)
    settling_timeout_s: float = 6.0
    # While driving, an obstacle at the robot's height stays in view down to this distance.
    top_visible_distance_m: float = 0.9
    # This much of the model's vertical field of view may be missing before a row is added.
    max_uncovered_rad: float = math.radians(10)


@dataclass(frozen=True, kw_only=True)
class MappingThresholds:
    # With a larger blind zone, the floor just behind a doorway is rarely observed from anywhere.
    max_floor_blind_radius_m: float = 2.0
    max_top_blind_radius_m: float = 1.5
    # This far beyond min_depth_m, an oblique wall still returns almost no depth.
    close_range_margin_m: float = 0.3
    stamp_error_s: float = 0.005
    rate_window_s: float = 0.1
    # The near floor extends this far beyond the base's radius.
    near_floor_margin_m: float = 0.35
    idle_period_s: float = 0.5
    # After a longer idle time, an obstacle may have been placed outside the camera's view.
    idle_floor_timeout_s: float = 5.0


@dataclass(frozen=True, kw_only=True)
class StallThresholds:
    # Converts a rotation into a distance.
    lever_arm_m: float = 0.3
    # The base is stuck if it travels less than `min_travel_m` of `max_commanded_m`.
    max_commanded_m: float = 1.5
    min_travel_m: float = 0.03
    # Frozen odometry hides real motion, so an identical pose has far lower limits. The one from
    # rest allows for the base's start-up delay.
    frozen_from_rest_m: float = 0.2
    frozen_in_motion_m: float = 0.06


@dataclass(frozen=True, kw_only=True)
class SearchThresholds:
    """Scores are the log-odds of `SemanticMap.find_candidates`."""

    # A candidate is confirmed above a score that falls from the first to the second as the search
    # goes on, since a better one becomes less likely. Within the margin below, it is inspected.
    confirmation_score: float = 2.8
    final_confirmation_score: float = 0.8
    inspection_margin: float = 3.3
    confirmation_decay_m: float = 60.0
    # The policy is a second detector: candidates near its stop gain this score, and more
    # at the end of a route, whose directions are evidence too.
    policy_stop_score: float = 2.0
    route_stop_score: float = 3.3
    policy_stop_radius_m: float = 2.2
    # A candidate must be seen from within this distance before it is confirmed.
    inspection_range_m: float = 2.5
    inspection_distance_m: float = 1.5
    arrival_distance_m: float = 0.7
    max_arrival_distance_m: float = 1.6
    # A viewpoint that reveals less is not visited.
    min_gain_m2: float = 1.0
    # A panorama costs as much time as a drive of this length.
    panorama_cost_m: float = 2.0
    # The policy leads a search until it has revealed too little in this many consecutive
    # decisions, backtracks through this many nodes, or has driven this far.
    max_idle_decision_count: int = 2
    max_backtrack_node_count: int = 3
    max_policy_distance_m: float = 20.0
    # After a route, the search for its last landmark is limited to this distance.
    max_landmark_search_m: float = 25.0
    avoidance_score: float = 0.8


@dataclass(frozen=True, kw_only=True)
class NavigationThresholds:
    task: TaskThresholds = TaskThresholds()
    search: SearchThresholds = SearchThresholds()
    following: FollowingThresholds = FollowingThresholds()
    floor_check: FloorCheckThresholds = FloorCheckThresholds()
    scan: ScanThresholds = ScanThresholds()
    head: HeadThresholds = HeadThresholds()
    mapping: MappingThresholds = MappingThresholds()
    stall: StallThresholds = StallThresholds()


DEFAULT_THRESHOLDS = NavigationThresholds()
