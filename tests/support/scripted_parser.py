"""A parser for instructions such as "left; 1,0 2,0": turns, and routes for the scripted policy.

Run as a module, this is the navigator node on that parser and that policy.
"""

import math

from support.scripted_policy import ScriptedPolicy
from vil_nav.errors import UnsupportedInstructionError
from vil_nav.language.task_plan import StepKind, TaskPlan, TaskStep
from vil_nav.navigation.task_preparation import TaskModels


class ScriptedParser:
    def parse_text(self, text):
        return TaskPlan([self._parse_step(part.strip()) for part in text.split(";")])

    def _parse_step(self, text):
        if text == "left":
            return TaskStep(StepKind.TURN, text, angle_rad=math.pi / 2)
        if "," in text:
            return TaskStep(StepKind.FOLLOW_ROUTE, text)
        raise UnsupportedInstructionError(f"{text!r} is not a step.", "Give a turn or a route.")


if __name__ == "__main__":
    from vil_nav.ros.navigator import NavigatorNode
    from vil_nav.ros.node_runner import run_node

    # No step names a goal, so nothing is encoded.
    models = TaskModels(ScriptedParser(), encoder=None)
    run_node(
        "vil_nav",
        lambda node, parameters: NavigatorNode(node, parameters, ScriptedPolicy(), models),
    )
