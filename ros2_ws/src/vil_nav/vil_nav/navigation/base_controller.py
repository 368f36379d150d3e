"""The only source of base commands. It turns a requested velocity into a safe one."""

import math

from vil_nav.control.collision_checker import compute_required_grid_radius_m, compute_safe_velocity
from vil_nav.control.pure_pursuit import CRAWL_M_S
from vil_nav.control.safety_monitor import VelocityRequest
from vil_nav.control.velocity import ZERO_VELOCITY, Velocity, limit_velocity
from vil_nav.navigation.context import StepContext
from vil_nav.navigation.floor_checker import FloorChecker
from vil_nav.navigation.head_controller import HeadController
from vil_nav.navigation.obstacle_mapper import ObstacleMapper
from vil_nav.navigation.stall_detector import StallDetector
from vil_nav.status import NavigationFault, StatusReason


class BaseController:
    """Applies the acceleration limits, the floor check and the collision check.

    Attributes:
        velocity: The current command.
        request: The current command for the safety monitor, or None after a stop.
        is_obstructed: Whether the collision check reduced the last requested velocity.
    """

    def __init__(
        self,
        context: StepContext,
        head_controller: HeadController,
        obstacle_mapper: ObstacleMapper,
        floor_checker: FloorChecker,
    ) -> None:
        self._context, self._base = context, context.profile.base
        self._head_controller, self._obstacle_mapper = head_controller, obstacle_mapper
        self._floor_checker = floor_checker
        self.reset()

    def reset(self) -> None:
        self.stop_base()
        self.is_obstructed = False
        self._stall_detector = StallDetector(self._base, self._context.thresholds.stall)
        self._contact_count = 0

    def stop_base(self) -> None:
        """Command zero at once, regardless of the acceleration limit."""
        self.velocity = ZERO_VELOCITY
        self.request: VelocityRequest | None = None

    def stop_on_contact(self) -> bool:
        """Stop forward motion into a bumper or cliff contact. Return whether it was stopped."""
        contacts = self._obstacle_mapper.contacts
        if not (contacts and self.velocity.forward_m_s):
            return False
        if all(math.cos(contact.bearing_rad) < 0.1 for contact in contacts):
            return False  # Forward motion leads away from a contact at the side.
        self._contact_count += 1
        if self._contact_count >= self._context.thresholds.task.max_contact_count:
            raise NavigationFault(
                StatusReason.CONTACT,
                f"The {min(contact.sensor for contact in contacts)} sensor has triggered, and "
                f"contact has stopped the base {self._contact_count} times in this instruction.",
                "Open or mark glass doors, and remove what is too low for the camera to detect.",
            )
        self.stop_base()
        return True

    def command_velocity(self, requested: Velocity) -> None:
        """Update the attributes for this step. Raises a NavigationFault if the base is stuck."""
        sensor_buffer, step_s = self._context.sensor_buffer, self._context.step_s
        base, pose = self._base, self._context.pose
        if requested.forward_m_s and not (
            self._floor_checker.is_floor_checked and self._head_controller.is_facing_path
        ):
            requested = Velocity(0.0, requested.turn_rad_s)
        limited = limit_velocity(requested, self.velocity, base, step_s)
        grid = self._obstacle_mapper.copy_grid(pose.xy, compute_required_grid_radius_m(base))
        self.velocity = compute_safe_velocity(limited, pose, grid, base)
        self.request = VelocityRequest(self.velocity, grid, sensor_buffer.mapped_stamp_s)
        self.is_obstructed = self.velocity != limited
        if self.velocity.forward_m_s > CRAWL_M_S / 2 and requested.forward_m_s:
            # The floor that the base is about to cover has just been in view.
            self._floor_checker.renew_check()
        stamp_s = sensor_buffer.odometry.newest_s
        self._stall_detector.check_motion(stamp_s, pose, self.velocity, step_s)
