"""A status as the key-value pairs of a DiagnosticStatus, and which outcomes are successes."""

from typing import Any

import numpy as np

from vil_nav.status import NavigationState, Sighting, Status, StatusReason

ENDED_STATES = (NavigationState.STOPPED, NavigationState.CANCELLED, NavigationState.FAILED)
# `policy_stopped` ends only a route that names nothing to confirm. A dry run executes no task.
SUCCESS_REASONS = (StatusReason.ARRIVED, StatusReason.COMPLETED, StatusReason.POLICY_STOPPED)


def format_status_values(status: Status) -> dict[str, str]:
    values = {"state": status.state.value, "reason": status.reason.value, "remedy": status.remedy}
    if sighting := status.sighting:
        values |= {"phrase": sighting.phrase, "confidence": f"{sighting.confidence:.3f}"}
        values |= {
            axis: f"{value:.3f}" for axis, value in zip("xyz", sighting.position, strict=True)
        }
    return values


def to_status(message: Any) -> Status:
    """Decode a DiagnosticStatus. A sighting's image is empty, because it has a topic of its own."""
    values, sighting = {pair.key: pair.value for pair in message.values}, None
    if "phrase" in values:
        x, y, z = (float(values[axis]) for axis in "xyz")
        image = np.zeros((0, 0, 3), np.uint8)
        sighting = Sighting(values["phrase"], float(values["confidence"]), (x, y, z), image)
    state, reason = NavigationState(values["state"]), StatusReason(values["reason"])
    return Status(state, reason, message.message, values["remedy"], sighting)
