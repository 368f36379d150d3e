"""The navigator node, over ROS 2, with a simulated robot that turns on the spot to look round."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from sensor_msgs.msg import Image

from vil_nav.errors import VilNavError
from vil_nav.messages.status_values import ENDED_STATES
from vil_nav.ros.messages import NEWEST_ONLY
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.status import NavigationState
from vil_sim.ros.navigator_client import NavigatorClient, open_isolated_client
from vil_sim.ros.node import create_seeded_robot
from vil_sim.ros.robot_topics import RobotTopics
from vil_sim.scenes import load_scene
from vil_train.benchmarks.context import BenchmarkContext, Row, compare_timings
from vil_train.benchmarks.decisions import BASELINE

# A TurtleBot 4 without the topics whose types would have to be compiled.
_PROFILE = """
extends: turtlebot4
driver: {wheel_status_topic: null, hazard_topic: null}
simulation:
  colour_hfov_deg: 69
  colour_size_px: [160, 90]
  latency_s: 0
  published_colour_size_px: null
  published_depth_size_px: null
  published_rate_hz: null
"""
_TIMEOUT_S, _IDLE_S = 300.0, 5.0
_STARTS, _SWEEPS = 3, 5
_START_LIMIT_MS, _IDLE_LIMIT = 3000, 0.05


@contextmanager
def _start_simulated_robot(
    context: BenchmarkContext, bundle: Path | None, seed: int
) -> Iterator[tuple[NavigatorClient, NodeParameters]]:
    (file := context.scratch / "robot.yaml").write_text(_PROFILE)
    chosen: dict[str, Any] = {"model": str(bundle or ""), "device": context.device, "sim": True}
    settings = NodeParameters(
        robot=str(file), threads=context.threads, start_area_clear=True, **chosen
    )
    _, body = create_seeded_robot(seed, settings.build_profile(), load_scene)
    with open_isolated_client() as client:
        RobotTopics(client.node, body)
        yield client, settings


def measure_startup(context: BenchmarkContext) -> Row:
    """From starting the process to its first `idle` status. The idle load counts the guard's."""
    assert context.compact  # Loading it fills the cache.
    starts_ms, loads = zip(*(_measure_one_start(context) for _ in range(_STARTS)), strict=True)
    row, load = compare_timings(starts_ms, _START_LIMIT_MS, "the limit", target=1), sorted(loads)[1]
    row["met"] &= load < _IDLE_LIMIT
    return row | {"idle_cores": round(load, 3), "limit_cores": _IDLE_LIMIT}


def _measure_one_start(context: BenchmarkContext) -> tuple[float, float]:
    with _start_simulated_robot(context, context.model, context.seed) as (client, settings):
        started_s = time.monotonic()
        with client.start_navigator(settings.as_parameters()) as navigator:
            client.wait_until_ready(_TIMEOUT_S)
            ready_s, process = time.monotonic(), psutil.Process(navigator.pid)
            client.wait_until(lambda: time.monotonic() > ready_s + 1, _TIMEOUT_S, "it settled")
            both = [process, *process.children()]
            for each in both:
                each.cpu_percent()
            until_s = time.monotonic() + _IDLE_S
            client.wait_until(lambda: time.monotonic() > until_s, _TIMEOUT_S, "it had rested")
            return 1000 * (ready_s - started_s), sum(each.cpu_percent() for each in both) / 100


def measure_reaction(context: BenchmarkContext) -> Row:
    """The simulator shares the processor. Each sweep is a run's first, in a home of its own."""
    baseline_ms = context.iter_decision_times_ms(context.baseline)
    next(baseline_ms)
    pairs = [(_react_ms(context, context.seed + n), next(baseline_ms)) for n in range(_SWEEPS)]
    own_ms, other_ms = zip(*pairs, strict=True)
    return compare_timings(own_ms, other_ms, BASELINE, target=6)


def _react_ms(context: BenchmarkContext, seed: int) -> float:
    with (
        _start_simulated_robot(context, context.full_bundle, seed) as (client, settings),
        client.start_navigator(settings.as_parameters()),
    ):
        # The navigator says where it stands on the tick at which it has its last frame.
        last_frame_s = [0.0]

        def on_frame(_: Image) -> None:
            if "place" not in client.latest:
                last_frame_s[0] = time.monotonic()

        topic = settings.build_profile().rig.list_cameras()[0].colour_topic
        client.node.create_subscription(Image, topic, on_frame, NEWEST_ONLY)
        client.wait_until_ready(_TIMEOUT_S)
        client.send_instruction(context.samples[0].task.instruction)
        client.wait_until(
            lambda: "goal" in client.latest or client.status.state in ENDED_STATES,
            _TIMEOUT_S,
            "a goal",
        )
        if "goal" not in client.latest and client.status.state is NavigationState.FAILED:
            raise VilNavError(client.status.message, "Try another --seed.")
        return 1000 * (time.monotonic() - last_frame_s[0])
