"""The state machine's output."""

from dataclasses import dataclass

from vil_nav.control.safety_monitor import VelocityRequest
from vil_nav.control.velocity import Velocity
from vil_nav.geometry import Array, Pose
from vil_nav.navigation.head_controller import HeadCommand
from vil_nav.navigation.policy_runner import DecisionRecord
from vil_nav.status import NavigationFault, Status


@dataclass(frozen=True, eq=False, kw_only=True)
class NavigationOutput:
    """The result of one step.

    Attributes:
        velocity: The base command.
        velocity_request: The same command with the data that the safety monitor checks it
            against. None stops the base.
        head_command: None leaves the head to other programs.
        needs_driving_mode: Whether the robot's driver should be switched to its driving mode.
        status: After a task has ended, its outcome.
        fault: What forbids motion now, even while `status` holds an earlier outcome.
        path: The remaining planned path [N, 2], in the odometry frame.
        decision_pose: Where the task's latest decision began.
        decision: The task's latest completed decision.
        panorama_coverage: The fraction of the circle that the current keyframes cover.
    """

    velocity: Velocity
    velocity_request: VelocityRequest | None
    head_command: HeadCommand | None
    needs_driving_mode: bool
    status: Status
    fault: NavigationFault | None
    path: Array
    decision_pose: Pose | None
    decision: DecisionRecord | None
    panorama_coverage: float
