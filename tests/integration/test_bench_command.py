"""`vil-nav bench` runs. No test asserts a measured time."""

import pytest

from support.in_process import run_in_process


@pytest.mark.parametrize("name", ["levelling", "Safety"])
def test_result_has_a_time_and_a_baseline(name):
    (row,) = run_in_process("bench", "--only", name)["results"]
    assert row["name"] == name.lower() and row["samples"] > 1
    assert row["speedup"] == pytest.approx(row["baseline_ms"] / row["ms"], rel=0.1)


def test_unknown_benchmark_error_lists_the_names():
    assert "decision-full" in run_in_process("bench", "--only", "decision")["error"]
