"""Closed-loop benchmarks."""
