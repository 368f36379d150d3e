"""Velocity commands, their limits, and the motion that they cause."""

import math
from dataclasses import dataclass

from vil_nav.geometry import Pose, wrap_angle
from vil_nav.robots.profile import BaseConfig


@dataclass(frozen=True)
class Velocity:
    forward_m_s: float = 0.0
    turn_rad_s: float = 0.0


ZERO_VELOCITY = Velocity()


def limit_velocity(
    requested: Velocity, current: Velocity, base: BaseConfig, step_s: float
) -> Velocity:
    """The nearest velocity to `requested` that the base may reach in one step."""

    def limit_component(
        target: float, current_value: float, max_value: float, max_rate: float
    ) -> float:
        target = min(max(target, -max_value), max_value)
        return min(
            max(target, current_value - max_rate * step_s), current_value + max_rate * step_s
        )

    turn = (requested.turn_rad_s, current.turn_rad_s)
    turn_rad_s = limit_component(*turn, base.max_turn_rad_s, base.max_turn_acceleration_rad_s2)
    max_forward_m_s = max(
        base.max_wheel_speed_m_s - abs(turn_rad_s) * base.wheel_separation_m / 2, 0.0
    )
    forward = (requested.forward_m_s, current.forward_m_s)
    forward_m_s = limit_component(*forward, base.max_speed_m_s, base.max_acceleration_m_s2)
    return Velocity(min(max(forward_m_s, -max_forward_m_s), max_forward_m_s), turn_rad_s)


def integrate_pose(pose: Pose, velocity: Velocity, step_s: float) -> Pose:
    """The pose after a short step along the arc."""
    turn_rad, step_m = velocity.turn_rad_s * step_s, velocity.forward_m_s * step_s
    chord_rad = pose.yaw + turn_rad / 2
    x, y = pose.x + step_m * math.cos(chord_rad), pose.y + step_m * math.sin(chord_rad)
    return Pose(x, y, wrap_angle(pose.yaw + turn_rad), pose.z)
