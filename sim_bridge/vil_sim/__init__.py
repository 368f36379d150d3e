"""Simulated homes, episodes and metrics for vil_nav."""
