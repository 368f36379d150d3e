"""Lookup of a robot's profile by name, by path, or by the topics that are published."""

from collections.abc import Callable, Collection
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from vil_nav.config.yaml_loader import read_yaml, validate_config
from vil_nav.errors import ConfigError
from vil_nav.robots.profile import Profile

BUILT_IN_PROFILES = {
    path.stem: path for path in sorted(Path(str(files("vil_nav.robots"))).glob("*.yaml"))
}


def load_profile(robot: str) -> Profile:
    """Load `robot`: a built-in profile's name, or a YAML file, which may have `extends: NAME`."""
    path = BUILT_IN_PROFILES.get(robot.strip().lower(), Path(robot).expanduser())
    if not path.is_file():
        raise ConfigError(
            f"There is no robot {robot!r}.",
            f"Use {', '.join(BUILT_IN_PROFILES)}, or the path of a YAML profile.",
        )
    values = read_yaml(path)
    if "extends" in values:
        parent = str(values.pop("extends")).strip().lower()
        if parent not in BUILT_IN_PROFILES:
            raise ConfigError(
                f"{path} extends {parent!r:.60}.", f"Use {', '.join(BUILT_IN_PROFILES)}."
            )
        values = _merge_sections(read_yaml(BUILT_IN_PROFILES[parent]), values)
    return validate_config(Profile, values, str(path))


def _merge_sections(parent: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Apply `overrides` to `parent`, key by key within each section."""
    shared_sections = [
        key for key in parent if isinstance(parent[key], dict) and type(overrides.get(key)) is dict
    ]
    return parent | overrides | {key: parent[key] | overrides[key] for key in shared_sections}


def recognise_robot(topics: Collection[str], resolve: Callable[[str], str]) -> str:
    """Return the built-in robot that matches `topics`. `resolve` makes a topic name absolute."""
    matches = [
        name
        for name in BUILT_IN_PROFILES
        if any(resolve(topic) in topics for topic in _get_identifying_topics(name))
    ]
    if len(matches) > 1:
        raise ConfigError(
            f"The topics fit several robots: {', '.join(matches)}.", "Choose one with robot:=NAME."
        )
    if not matches:
        expected_topics = ", ".join(
            f"{resolve(_get_identifying_topics(name)[0])} ({name})" for name in BUILT_IN_PROFILES
        )
        raise ConfigError(
            f"No known robot is there. Waiting for one of {expected_topics}.",
            "Start the robot's drivers, check the namespace and ROS_DOMAIN_ID, or give your own "
            "profile with robot:=FILE.",
        )
    return matches[0]


@cache
def _get_identifying_topics(name: str) -> tuple[str, ...]:
    return load_profile(name).recognised_by
