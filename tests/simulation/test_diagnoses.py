"""A silent sensor, clock skew and an overloaded CPU each get their own message."""

from pathlib import Path

import numpy as np
import pytest

from vil_nav.control.velocity import Velocity
from vil_nav.geometry import Pose
from vil_nav.navigation.stall_detector import StallDetector
from vil_nav.perception.cameras import Equirectangular
from vil_nav.robots.registry import load_profile
from vil_nav.ros.cpu_load import CpuShareMonitor, measure_cpu_share
from vil_nav.sensors.sensor_buffer import SensorBuffer
from vil_nav.status import NavigationFault, StatusReason

PROFILE = load_profile("generic_360")
START_S = 100.0


def feed_sensors(sensor_buffer, odometry_offset_s=0.0, depth_offset_s=0.0, odometry_count=40):
    """40 steps at 20 Hz, with a message on each topic. Returns the last step's fault."""
    for index in range(1, 41):
        now_s = START_S + index / 20
        if index <= odometry_count:
            sensor_buffer.add_odometry(now_s + odometry_offset_s, Pose(0, 0, 0))
        sensor_buffer.add_depth(0, now_s + depth_offset_s, np.ones((4, 8)), Equirectangular(8, 4))
        sensor_buffer.pop_new_depth()
        fault = sensor_buffer.get_fault(now_s, needs_colour=False)
    return fault


def test_silent_topic_is_named_with_its_age():
    fault = feed_sensors(SensorBuffer(PROFILE), odometry_count=24)
    assert fault.cause == "odom is 0.80 s old, which exceeds sensor_timeout_s=0.45."
    assert (fault.reason, fault.remedy[:16]) == (StatusReason.NO_DATA, "Check the driver")


@pytest.mark.parametrize(
    ("odometry_offset_s", "depth_offset_s", "expected"),
    [
        (5, 0, "odom is stamped 5.00 s ahead"),
        (-5, -5, "stamped 5.00 s behind"),
        (0, -0.6, "stamped 0.60 s behind"),
        (0, 1e9, "image_raw is stamped 1000000000.00 s ahead"),
        (-0.3, 0.3, "image_raw is stamped 0.60 s ahead of odom"),
    ],
)
def test_clock_skew_is_named_with_its_offset(odometry_offset_s, depth_offset_s, expected):
    fault = feed_sensors(SensorBuffer(PROFILE), odometry_offset_s, depth_offset_s)
    assert fault.cause.startswith("Clock skew")
    assert expected in fault.cause
    assert "chrony" in fault.remedy


@pytest.mark.parametrize(
    ("cpu_share", "silence_s", "is_named"), [(0.25, 0.8, True), (0.9, 0.8, False), (0.25, 9, False)]
)
def test_low_cpu_share_is_reported_for_late_data_but_not_for_a_long_outage(
    cpu_share, silence_s, is_named
):
    sensor_buffer = SensorBuffer(PROFILE)
    sensor_buffer.set_cpu_fraction(cpu_share)
    feed_sensors(sensor_buffer)
    for now_s in np.arange(START_S + 2, START_S + 2 + silence_s, 0.05):
        fault = sensor_buffer.get_fault(now_s, needs_colour=False)
    assert ("overloaded: the navigator gets 25.0%" in fault.cause) is is_named


def test_cpu_share_is_a_fraction():
    if not Path("/proc/thread-self/schedstat").exists():
        pytest.skip("the kernel keeps no scheduler statistics")
    monitor = CpuShareMonitor()
    assert monitor.sample_load() is None
    assert 0 < measure_cpu_share() <= 1
    assert 0 < monitor.sample_load() <= 1


def test_stalled_control_loop_is_named_until_it_no_longer_explains_the_age():
    sensor_buffer = SensorBuffer(PROFILE)
    assert feed_sensors(sensor_buffer) is None
    fault = sensor_buffer.get_fault(START_S + 2.9, needs_colour=False)
    assert fault.cause.startswith("The CPU is overloaded: the control loop stalled for 0.90 s.")
    for index in range(20):
        fault = sensor_buffer.get_fault(START_S + 2.95 + index / 20, needs_colour=False)
    assert fault.cause.startswith("odom is 1.90 s old")


@pytest.mark.parametrize(
    ("period_s", "expected", "unexpected"),
    [(0.05, "Free the wheels", "CPU"), (0.6, "paused for up to 0.60 s", "Free the wheels")],
)
def test_stall_remedy_names_the_wheels_only_if_commands_were_continuous(
    period_s, expected, unexpected
):
    stall_detector = StallDetector(PROFILE.base)
    with pytest.raises(NavigationFault, match=expected) as raised:
        for index in range(100):
            stall_detector.check_motion(
                index * period_s, Pose(0, 0, 0), Velocity(0.3, 0), min(period_s, 0.2)
            )
    assert unexpected not in str(raised.value)
