"""A policy that follows a script, so that tests of the robot do not depend on a model.

An instruction is a list of odometry targets, "2,0 2,3"; after the last one it stops. Run as a
module, this is the navigator node on that policy.
"""

from types import SimpleNamespace

import numpy as np

from vil_nav.errors import InstructionError
from vil_nav.perception.panorama import SensorSpec
from vil_nav.policy.decision import Decision, DecisionReason


class ScriptedEpisode:
    def __init__(self, targets, last_reason):
        self.targets, self.last_reason = list(targets), last_reason
        self.map = SimpleNamespace(node_positions=[], ghost_positions=[], edges=[])
        self.target_count = len(self.targets)
        self.panoramas, self.previews, self.rejection_count = [], [], 0

    def preview(self, rgb, depth):
        self.previews.append(rgb)

    def step(self, panorama, pose, reachable=None):
        self.panoramas.append(panorama)
        self.pose, self.reachable = pose, reachable
        self.map.node_positions.append((*pose.xy, 0.0))
        return self._pop_decision()

    def reject(self):
        self.rejection_count += 1
        return self._pop_decision()

    def _pop_decision(self):
        reason = DecisionReason.GO if self.targets else self.last_reason
        progress = 1 - len(self.targets) / self.target_count
        target = self.targets.pop(0) if self.targets else self.pose.xy
        return Decision(
            stop=reason is not DecisionReason.GO,
            target=target,
            route=[],
            waypoints=[target],
            options=[],
            heatmap=np.full((120, 12), 1 / 1440),
            reason=reason,
            progress=progress,
        )


class ScriptedPolicy:
    description = "scripted"
    contract = SensorSpec(
        rgb_size_px=32,
        depth_size_px=32,
        height_range_m=(0.75, 1.75),
        tilt_range_rad=(-0.53, 0.53),
        narrowest_view_rad=0.73,
    )

    def __init__(self, last_reason=DecisionReason.STOP_CHOSEN):
        self.last_reason = last_reason

    def start(self, text):
        if not text.strip():
            raise InstructionError("The instruction is empty.", "Say where to go.")
        targets = [tuple(map(float, pair.split(","))) for pair in text.split()]
        self.episode = ScriptedEpisode(targets, self.last_reason)
        return self.episode


if __name__ == "__main__":
    from vil_nav.ros.navigator import NavigatorNode
    from vil_nav.ros.node_runner import run_node

    run_node("vil_nav", lambda node, parameters: NavigatorNode(node, parameters, ScriptedPolicy()))
