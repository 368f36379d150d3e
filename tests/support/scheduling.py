"""The order of the tests, and their distribution over pytest-xdist's workers.

Tests that drive a robot on the wall clock run one after another in a single worker. The other
workers lower their priority, so that they use the remaining CPU time without delaying sensor data.
"""

import os

import pytest

REAL_TIME = "real_time"
_BACKGROUND_NICENESS = 15
# These start first, so that no long module is left for the end.
_FIRST_MODULES = (
    "test_vendor_types",  # Real-time tests would otherwise wait for its builds.
    "test_reference",
    "test_training",
    "test_habitat_bridge",
    "test_planners",
    "test_panorama_scan",
    "test_evaluation",
    "test_onnx_export",
    "test_building_guide",
    "test_backward_compatibility",
    "test_sensor_faults",
    "test_goal_following",
    "test_faults",
    "test_import",
    "test_precision",
    "test_bench_command",
    "test_report",
)


def is_real_time(item):
    return "node_fixture" in item.fixturenames or item.get_closest_marker(REAL_TIME) is not None


def schedule_tests(items):
    """Sort `items`, and group each module's tests so that its fixtures are built only once."""
    ranks = {name: rank for rank, name in enumerate(_FIRST_MODULES)}
    items.sort(key=lambda item: -1 if is_real_time(item) else ranks.get(item.path.stem, len(ranks)))
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            group = REAL_TIME if is_real_time(item) else item.path.stem
            item.add_marker(pytest.mark.xdist_group(group))


def lower_worker_priority(item):
    """This is irreversible without privileges, so real-time tests are scheduled first."""
    if "PYTEST_XDIST_WORKER" in os.environ and not is_real_time(item):
        os.nice(max(0, _BACKGROUND_NICENESS - os.nice(0)))
