"""Measured moves and turns, and the return to a known position."""

import math

import numpy as np

from vil_nav.geometry import Array, Pose, wrap_angle
from vil_nav.navigation.behavior import Behavior
from vil_nav.navigation.goal_behavior import follow_planned_path, run_job
from vil_nav.navigation.platform import Platform
from vil_nav.search.memory import Capture, TaskMemory
from vil_nav.status import NavigationFault, StatusReason

_LEG_M, _TURN_INCREMENT_RAD = 1.5, math.pi / 2
_POSITION_TOLERANCE_M, _RETURN_TOLERANCE_M, _HEADING_TOLERANCE_RAD = 0.25, 0.6, 0.15
_MAX_RETURN_ATTEMPTS = 4


def turn_by(platform: Platform, start_rad: float, angle_rad: float) -> Behavior[None]:
    """Turn to `start_rad` plus `angle_rad`, in the direction of its sign."""
    increment_count = max(math.ceil(abs(angle_rad) / _TURN_INCREMENT_RAD - 1e-6), 1)
    for heading_rad in start_rad + np.linspace(0, angle_rad, increment_count + 1)[1:]:
        yield from platform.turn_to_heading(float(wrap_angle(heading_rad)))
        if (error_rad := abs(wrap_angle(heading_rad - platform.pose.yaw))) > _HEADING_TOLERANCE_RAD:
            raise NavigationFault(
                StatusReason.BOXED_IN,
                f"The turn is blocked {math.degrees(error_rad):.0f} degrees short of its heading.",
                "Move the robot away from the obstacles beside it.",
            )


def move_by(
    platform: Platform, memory: TaskMemory, start: Pose, distance_m: float
) -> Behavior[None]:
    """Drive `distance_m` along the heading of `start`, and end with that heading.

    For a negative distance the robot turns round, because it cannot see behind itself.
    """
    capture = yield from platform.capture_panorama(None)
    line = start.to_odom(np.outer(np.linspace(0, distance_m, 200), (1, 0)))

    def enters_avoided_region() -> bool:
        _update_memory(memory, capture)
        is_inside = memory.compute_keep_out_mask()[memory.grid.to_indices(line)]
        return bool(is_inside.any() and not is_inside[0])

    if (yield from run_job(platform, enters_avoided_region)):
        raise NavigationFault(
            StatusReason.UNREACHABLE,
            f"A move of {abs(distance_m):g} m would enter the {' or the '.join(memory.avoid)}.",
            "Ask for a shorter move, or another direction.",
        )
    offsets_m = np.linspace(0, distance_m, math.ceil(abs(distance_m) / _LEG_M) + 1)[1:]
    points = [(x, y) for x, y in start.to_odom(np.outer(offsets_m, (1, 0))).tolist()]
    if points:
        yield from platform.follow_path(points)
        if math.dist(platform.pose.xy, points[-1]) > _POSITION_TOLERANCE_M:
            travelled_m = abs(start.to_base(platform.pose.xy)[0])
            raise NavigationFault(
                StatusReason.UNREACHABLE,
                f"The path is blocked after {travelled_m:.1f} m of {abs(distance_m):g} m.",
                "Clear the path, or ask for a shorter move.",
            )
    yield from turn_by(platform, start.yaw, 0.0)


def return_to(platform: Platform, memory: TaskMemory, start: Pose) -> Behavior[None]:
    """Drive to `start` over the floor that `memory` has mapped."""
    for _ in range(_MAX_RETURN_ATTEMPTS):
        capture = yield from platform.capture_panorama(None)

        def plan_return(capture: Capture = capture) -> Array:
            _update_memory(memory, capture)
            planner = memory.create_planner(capture.pose.xy)
            path = planner.plan_path(planner.find_nearest_reachable(start.xy))
            return planner.truncate_at_hidden_floor(path)

        path = yield from run_job(platform, plan_return)
        yield from follow_planned_path(platform, memory, path)
        if math.dist(platform.pose.xy, start.xy) < _RETURN_TOLERANCE_M:
            return (yield from platform.turn_to_heading(start.yaw))
    raise NavigationFault(
        StatusReason.UNREACHABLE,
        f"No path leads to the start, which is {math.dist(platform.pose.xy, start.xy):.1f} m away.",
        "Clear the path.",
    )


def _update_memory(memory: TaskMemory, capture: Capture) -> None:
    """Without a goal, the semantic map is needed only to recognise regions to avoid."""
    memory.add_capture(capture)
    if memory.avoid:
        memory.encode_capture_near(capture.pose.xy)
