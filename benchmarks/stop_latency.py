"""Milliseconds from an event to the first zero velocity at the base, over ROS 2."""

import random
import time

from node_fixture import start_simulated_robot
from std_srvs.srv import Trigger

from vil_nav.control.velocity import ZERO_VELOCITY
from vil_nav.status import NavigationState

TRIALS = 5


def delay_ms(client, last, when, event):
    client.send_instruction(
        f"Go to the kitchen{'.' * random.randrange(1, 4)} {time.monotonic():.0f}"
    )
    client.wait_until(
        lambda: when() and last.get("velocity", ZERO_VELOCITY) != ZERO_VELOCITY, 90, "it moved"
    )
    event()
    started_s = time.monotonic()
    client.wait_until(lambda: last["velocity"] == ZERO_VELOCITY, 10, "it stopped")
    return round(1000 * (last["at_s"] - started_s))


def main():
    delays_ms = {"cancel": [], "cancel during inference": [], "silent depth": [], "SIGKILL": []}
    for _ in range(TRIALS):
        with start_simulated_robot("turtlebot4") as (client, topics, last):
            run_trial(client, topics, last, delays_ms)
    for name, values in delays_ms.items():
        print(f"{name}: at most {max(values)} ms, of {values}")


def run_trial(client, topics, last, delays_ms):
    client = client.node.create_client(Trigger, "/vil_nav/cancel")
    client.wait_until(client.service_is_ready, 30, "the service appeared")

    def cancel():
        client.call_async(Trigger.Request())

    def kill():
        client.navigator.kill()
        client.navigator = None

    def is_driving():
        return topics.robot.velocity.forward_m_s > 0.2

    def is_deciding():
        return client.status.state is NavigationState.DECIDING

    def wait_until_stationary():
        until_s = time.monotonic() + 1.5
        client.wait_until(lambda: time.monotonic() > until_s, 10, "it rested")

    for name, when, event in (
        ("cancel during inference", is_deciding, cancel),
        ("cancel", is_driving, cancel),
        ("silent depth", is_driving, lambda: topics.muted.add("/sim/oakd/stereo/image_raw")),
        ("SIGKILL", is_driving, kill),
    ):
        delays_ms[name].append(delay_ms(client, last, when, event))
        topics.muted.clear()
        wait_until_stationary()


if __name__ == "__main__":
    main()
