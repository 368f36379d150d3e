"""Plots of decisions and maps."""
