"""Robots, described by validated YAML profiles."""
