"""The simulator node. It speaks only the topics that a robot would, all under /sim."""

import json
import shlex
from contextlib import ExitStack

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from vil_nav.control.velocity import Velocity
from vil_nav.messages.status_values import ENDED_STATES, SUCCESS_REASONS, to_status
from vil_nav.robots.profile import Profile
from vil_nav.ros import NODE_NAME
from vil_nav.ros.messages import LATCHED
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.ros.node_runner import run_node
from vil_sim.datasets.episodes import Episode
from vil_sim.ros.robot_topics import RobotTopics
from vil_sim.ros.scenario import select_episode
from vil_sim.worlds.simulated_robot import SimulatedRobot
from vil_sim.worlds.world import OpenScene, open_simulator


def create_seeded_robot(
    seed: int, profile: Profile, open_scene: OpenScene
) -> tuple[Episode, SimulatedRobot]:
    """An episode in an unseen home, and a robot at its start."""
    return create_robot(NodeParameters(seed=seed), profile, open_scene)


def create_robot(
    settings: NodeParameters, profile: Profile, open_scene: OpenScene
) -> tuple[Episode, SimulatedRobot]:
    """Return the episode that `settings` selects, and a robot at its start."""
    episode = select_episode(settings)
    scene = open_scene(episode.scene_id)
    _warm_up_scene(SimulatedRobot(scene, profile, episode.start))
    return episode, SimulatedRobot(scene, profile, episode.start, settings.seed)


def _warm_up_scene(robot: SimulatedRobot) -> None:
    """Fill the scene's contact caches now: in a large scan, that exceeds sensor_timeout_s."""
    robot.set_velocity(Velocity(0.0, 0.1))
    robot.advance_time(0.05)


def publish_command(topic: str, instruction: str) -> str:
    """The shell line that sends an instruction."""
    message = shlex.quote(f"{{data: {json.dumps(instruction)}}}")
    return f"ros2 topic pub --once {topic} std_msgs/msg/String {message}"


class Simulator(RobotTopics):
    """One episode, with a log of how each task ends, and how far from its goal the robot rests."""

    def __init__(self, node: Node, settings: NodeParameters) -> None:
        if not settings.simulated:
            settings = settings.model_copy(update={"sim": "builtin"})
        profile = settings.build_profile(node.get_namespace())
        self._resources = ExitStack()
        open_scene = self._resources.enter_context(
            open_simulator(settings.sim, settings.habitat_python)
        )
        self._episode, robot = create_robot(settings, profile, open_scene)
        self._last_pose = self._logged_pose = robot.pose
        topic = node.resolve_topic_name(f"{NODE_NAME}/instruction")
        self._log_distance(node, robot)
        instruction = self._episode.instruction or "YOUR INSTRUCTION"
        node.get_logger().info(f"Send:\n  {publish_command(topic, instruction)}")
        super().__init__(node, robot)
        node.create_timer(2.0, self._log_if_resting)
        node.create_subscription(DiagnosticStatus, f"{NODE_NAME}/status", self._on_status, LATCHED)

    def close(self) -> None:
        super().close()
        self._resources.close()

    def _log_if_resting(self) -> None:
        pose = self.robot.pose
        if pose == self._last_pose and pose != self._logged_pose:
            self._logged_pose = pose
            self._log_distance(self._node, self.robot)
        self._last_pose = pose

    def _on_status(self, message: DiagnosticStatus) -> None:
        if (status := to_status(message)).state in ENDED_STATES:
            result = "success" if status.reason in SUCCESS_REASONS else "no success"
            self._node.get_logger().info(
                f"The navigator reports {status.reason.value} ({result}), "
                f"{self._describe_position(self.robot)}."
            )

    def _describe_position(self, robot: SimulatedRobot) -> str:
        if self._episode.goal is None:
            return f"at [{robot.pose.x:.1f}, {robot.pose.y:.1f}]"
        (distance_m,) = robot.scene.distances_m([robot.pose.xyz], self._episode.goal)
        return f"{distance_m:.1f} m from the goal"

    def _log_distance(self, node: Node, robot: SimulatedRobot) -> None:
        position = self._describe_position(robot)
        node.get_logger().info(f"It rests {position}, after {robot.collisions} collisions.")


def main() -> None:
    run_node("vil_sim", Simulator)


if __name__ == "__main__":
    main()
