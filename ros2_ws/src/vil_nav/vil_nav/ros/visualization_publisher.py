"""Publishes decisions, search actions, the path and the obstacle map, for RViz and recordings."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseArray, PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from vil_nav.geometry import Array, Pose
from vil_nav.mapping.grid import Grid
from vil_nav.navigation.output import NavigationOutput
from vil_nav.navigation.plan_executor import TaskEvent
from vil_nav.navigation.policy_runner import DecisionRecord
from vil_nav.navigation.task import NavigationTask
from vil_nav.ros.messages import (
    LATCHED,
    make_grid_message,
    make_image_message,
    make_marker_message,
    make_point_message,
    make_pose_message,
)
from vil_nav.ros.task_markers import get_current_sighting, make_task_markers
from vil_nav.status import Sighting

_GRID_RADIUS_M = 8.0
_IDLE_PERIOD_S = 2.0
_BLUE, _ORANGE = (0.2, 0.5, 1.0), (1.0, 0.7, 0.1)
TOPICS = {
    "place": PoseStamped,
    "goal": PoseStamped,
    "waypoints": PoseArray,
    "heatmap": Image,
    "graph": MarkerArray,
    "path": Path,
    "obstacles": OccupancyGrid,
    "task": MarkerArray,
    "sighting": Image,
}


class VisualizationPublisher:
    """`on_publish` is called with the topic and the message for each published message."""

    def __init__(self, node: Node, on_publish: Callable[[str, Any], None]) -> None:
        self._on_publish = on_publish
        self._publishers = {
            name: node.create_publisher(message_class, f"~/{name}", LATCHED)
            for name, message_class in TOPICS.items()
        }
        self._published_record: DecisionRecord | None = None
        self._published_pose: Pose | None = None
        self._next_idle_map_s = 0.0
        self._published_task: NavigationTask | None = None
        self._event_count, self._has_task_ended = 0, False
        self._published_sighting: Sighting | None = None

    def publish_task(self, task: NavigationTask, make_header: Callable[[], Header]) -> None:
        """Publish the markers, the sighting and any search goal, if `task` has changed."""
        has_ended = task.outcome is not None
        if task is not self._published_task:
            self._published_task, self._event_count = task, 0
        elif (len(task.events), has_ended) == (self._event_count, self._has_task_ended):
            return
        header = make_header()
        for event in task.events[self._event_count :]:
            self._publish_search_goal(event, header)
        self._event_count, self._has_task_ended = len(task.events), has_ended
        self._publish_message("task", make_task_markers(task, header))
        if (sighting := get_current_sighting(task)) and sighting is not self._published_sighting:
            self._published_sighting = sighting
            self._publish_message("sighting", make_image_message(sighting.image, header))

    def publish_decision(self, output: NavigationOutput, make_header: Callable[[], Header]) -> None:
        """Publish each decision's pose when it begins, and the decision when it is complete."""
        if (pose := output.decision_pose) and pose is not self._published_pose:
            self._published_pose = pose
            message = PoseStamped(header=make_header(), pose=make_pose_message(pose.xy, pose.yaw))
            self._publish_message("place", message)
        if not (record := output.decision) or record is self._published_record:
            return
        header = make_header()
        self._published_record, decision = record, record.decision
        dx, dy = np.subtract(decision.target, [record.pose.xy, *decision.route][-1])
        goal = make_pose_message(decision.target, math.atan2(dy, dx))
        self._publish_message("goal", PoseStamped(header=header, pose=goal))
        waypoints = [make_pose_message(xy) for xy in decision.waypoints]
        self._publish_message("waypoints", PoseArray(header=header, poses=waypoints))
        self._publish_message(
            "heatmap", make_image_message(decision.heatmap.astype(np.float32), header)
        )
        markers = [
            _make_marker(header, "visited", Marker.SPHERE_LIST, record.visited_xy, 0.2, _BLUE),
            _make_marker(header, "ghosts", Marker.SPHERE_LIST, record.ghosts_xy, 0.15, _ORANGE),
            _make_marker(header, "edges", Marker.LINE_LIST, record.edges_xy, 0.03, _BLUE),
        ]
        self._publish_message("graph", MarkerArray(markers=markers))

    def publish_map(
        self,
        path: Array,
        copy_grid: Callable[[float], Grid | None],
        header: Header,
        *,
        is_busy: bool,
    ) -> None:
        """`copy_grid` takes a radius in metres. Unless `is_busy`, the rate is limited."""
        if not is_busy and time.monotonic() < self._next_idle_map_s:
            return
        if (grid := copy_grid(_GRID_RADIUS_M)) is None:
            return
        self._next_idle_map_s = 0.0 if is_busy else time.monotonic() + _IDLE_PERIOD_S
        poses = [PoseStamped(header=header, pose=make_pose_message(xy)) for xy in path[::3]]
        self._publish_message("path", Path(header=header, poses=poses))
        self._publish_message("obstacles", make_grid_message(grid, header))

    def _publish_search_goal(self, event: TaskEvent, header: Header) -> None:
        """The goal faces any sighting. The policy's last waypoints no longer apply."""
        if event.target is None:
            return
        dx, dy = (
            np.subtract(event.sighting.position[:2], event.target)
            if event.sighting
            else np.subtract(event.target, event.position)
        )
        goal = make_pose_message(event.target, math.atan2(dy, dx))
        self._publish_message("goal", PoseStamped(header=header, pose=goal))
        self._publish_message("waypoints", PoseArray(header=header))

    def _publish_message(self, name: str, message: Any) -> None:
        self._publishers[name].publish(message)
        self._on_publish(self._publishers[name].topic_name, message)


def _make_marker(
    header: Header, name: str, shape: int, points: Array, size_m: float, rgb: tuple[float, ...]
) -> Marker:
    marker = make_marker_message(header, name, shape, size_m, rgb)
    marker.points = list(map(make_point_message, points))
    marker.action = Marker.ADD if marker.points else Marker.DELETE
    return marker
