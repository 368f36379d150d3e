"""Which instructions stop the robot, and which repeats must not restart it."""

import pytest

from vil_nav.language.stop_commands import is_stop_command
from vil_nav.ros.instruction_debouncer import InstructionDebouncer

STOP_COMMANDS = """
stop | Stop! | STOP!!! | stooop | s t o p | stopstop | stpo | please stop now | e-stop | /stop
wait | Wait a second. | wait here | wait for me | hold on | hang on | just a moment | pause
cancel | Cancel that. | abort the mission | never mind | forget it | ignore that | end the task
do not move | Don't move! | don\u2019t go anywhere | Do not move or turn. | you can't go there
I don't want you to move | no need to go | go no further | no further | do nothing | don't
halt | freeze | stay | stay where you are | stand still | stand by | stand by please | stop moving
stop at once | stay in place | come to a stop | come to a complete halt | take a break
turn off the motors | turn off | kill the motors | power off | zero velocity | emergency stop
no | No, no, no! | oh no | whoa | watch out | that's enough | Stop! Behind you! | come on, stop
stop, there is a cat | stop or you will drive into the wall | stop, you're going to cross the line
stop before you drive off | wait until I say go | wait, let me pass | stop, wrong turn
arrête | anhalten | стоп | 停止 | \U0001f6d1 | \uff33\uff34\uff2f\uff30
"""
ROUTES = """
stop by the sofa | Stop at the door. | wait near the table | stand next to the bed
stop 1.5 m before the wall | Stop just in front of the fridge. | At the sofa, stop.
Go to the kitchen and stop. | Walk forward, turn left and wait there. | go to the bus stop
Wait, go to the kitchen instead. | Don't go into the bedroom. Go to the kitchen.
Turn left. | kitchen | the night stand | end of the hall | turn off into the hallway
Go down the hall and come to a stop by the door. | come on over to the sofa | 2,0 4,1
"""


def split_table(table):
    return [text.strip() for line in table.strip().splitlines() for text in line.split("|")]


@pytest.mark.parametrize(
    "text", [*split_table(STOP_COMMANDS), "stop! " * 1000], ids=lambda text: text[:40]
)
def test_stop_command_is_recognised(text):
    assert is_stop_command(text)


@pytest.mark.parametrize(
    "text", [*split_table(ROUTES), "", "Go on. " * 1000], ids=lambda text: text[:40]
)
def test_route_is_not_a_stop_command(text):
    assert not is_stop_command(text)


@pytest.mark.parametrize("period_s", [0.1, 1, 5, 20])
def test_periodic_publisher_does_not_restart_a_stopped_task(period_s):
    debouncer = InstructionDebouncer()
    assert debouncer.is_new("left", 0)
    assert not debouncer.is_new("left", period_s, is_running=True)
    assert not any(debouncer.is_new("left", index * period_s) for index in range(2, 10))
    assert debouncer.is_new("left", 10 * period_s + 4)
