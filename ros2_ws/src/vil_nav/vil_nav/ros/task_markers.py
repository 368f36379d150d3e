"""RViz markers for a task's current step and for its sighting."""

import textwrap

from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from vil_nav.navigation.task import NavigationTask
from vil_nav.ros.messages import make_marker_message, make_position_message
from vil_nav.status import Sighting, StatusReason

_WHITE, _GREEN, _PURPLE = (1.0, 1.0, 1.0), (0.1, 0.8, 0.3), (0.7, 0.3, 1.0)
_TEXT_SIZE_M, _TEXT_HEIGHT_M, _SPHERE_SIZE_M = 0.2, 2.0, 0.3
_LINE_LENGTH = 48


def get_current_sighting(task: NavigationTask) -> Sighting | None:
    """Return the outcome's sighting, or while `task` runs, that of its latest event."""
    if task.outcome:
        return task.outcome.sighting
    return task.events[-1].sighting if task.events else None


def make_task_markers(task: NavigationTask, header: Header) -> MarkerArray:
    """The first marker deletes all earlier ones."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]

    def add_text(name: str, paragraphs: list[str], position: tuple[float, ...]) -> None:
        marker = make_marker_message(header, name, Marker.TEXT_VIEW_FACING, _TEXT_SIZE_M, _WHITE)
        marker.text = "\n".join(textwrap.fill(text, _LINE_LENGTH) for text in paragraphs)
        marker.pose.position = make_position_message(position)
        markers.append(marker)

    if task.events:
        event = task.events[-1]
        step = next(earlier for earlier in reversed(task.events) if earlier.kind == "begin_step")
        detail = str(task.outcome) if task.outcome else event.reason
        paragraphs = list(dict.fromkeys([step.reason, detail]))
        add_text("step", paragraphs, (*event.position, _TEXT_HEIGHT_M))
    if sighting := get_current_sighting(task):
        is_confirmed = task.outcome and task.outcome.reason is StatusReason.ARRIVED
        colour = _GREEN if is_confirmed else _PURPLE
        sphere = make_marker_message(header, "sighting", Marker.SPHERE, _SPHERE_SIZE_M, colour)
        sphere.pose.position = make_position_message(sighting.position)
        markers.append(sphere)
        x, y, z = sighting.position
        label = f"{sighting.phrase} ({sighting.confidence:.2f})"
        add_text("sighting_label", [label], (x, y + _SPHERE_SIZE_M, z + _SPHERE_SIZE_M))
    return MarkerArray(markers=markers)
