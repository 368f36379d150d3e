"""Interpretation of instruction text."""
