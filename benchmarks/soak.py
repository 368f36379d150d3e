"""Memory and control rate over back-to-back instructions: soak.py [MINUTES] [ROBOT]."""

import itertools
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from node_fixture import start_simulated_robot

PLACES = ("the kitchen", "the bed", "the sofa", "the bathroom", "the dining table")


def resident_mb(pid):
    """Of the navigator and its guard."""
    pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return [int(Path(f"/proc/{each}/statm").read_text().split()[1]) / 256 for each in pids]


def main(minutes="30", robot="turtlebot4"):
    samples, endings = [], Counter()
    with start_simulated_robot(robot) as (client, topics, _):

        def record_sample(message):
            values = {pair.key: pair.value for pair in message.status[-1].values}
            loop = [float(values["rate_hz"]), float(values["longest_gap_s"])]
            samples.append([*resident_mb(client.navigator.pid), *loop])

        client.node.create_subscription(DiagnosticArray, "/diagnostics", record_sample, 1)
        until_s = time.monotonic() + 60 * float(minutes)
        for place in itertools.cycle(PLACES):
            endings[client.run_instruction(f"Go to {place}.", 900).reason.value] += 1
            if time.monotonic() > until_s:
                break
    print(f"{dict(endings)}; {topics.robot.collisions} collisions")
    for index, part in enumerate(np.array_split(np.array(samples), 6), 1):
        navigator_mb, guard_mb, rate_hz, gap_s = part.T
        print(
            f"sixth {index}: {navigator_mb.mean():.0f} + {guard_mb.mean():.0f} MB, "
            f"{rate_hz.mean():.1f} Hz (least {rate_hz.min():.1f}), longest gap {gap_s.max():.2f} s"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
