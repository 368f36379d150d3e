"""A configuration file with several errors reports all of them."""

import pytest

from vil_nav.config.yaml_loader import StrictConfig, validate_config
from vil_nav.errors import ConfigError
from vil_nav.robots.registry import BUILT_IN_PROFILES, load_profile


def get_error_lines(tmp_path, text):
    (path := tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(ConfigError) as raised:
        load_profile(str(path))
    return raised.value.cause.splitlines()


def test_every_error_is_listed_with_its_remedy(tmp_path):
    text = """
extends: stretch
base: {radius_m: 18, max_sped_m_s: 0.1}
rig: {height_m: 80, depth_info_topic: null}
head: {pan_range_deg: [10, 20], max_speed_deg_s: 1}
driver: {joint_states_topic: null}
"""
    heading, *lines = get_error_lines(tmp_path, text)
    assert heading.endswith("7 errors.")
    for expected in (
        "Did you mean max_speed_m_s?",
        "base.radius_m 18",
        "from 0.1 to 2.5",
        "rig.depth_info_topic",
        "includes 0",
        "head.max_speed_deg_s 1",
        "give driver.joint_states_topic",
    ):
        assert sum(expected in line for line in lines) == 1, expected


def test_a_misspelt_key_is_not_also_missing(tmp_path):
    text = BUILT_IN_PROFILES["generic"].read_text().replace("radius_m", "radius")
    _, misspelt, missing = get_error_lines(tmp_path, text.replace("  odometry_topic: odom\n", ""))
    assert "Did you mean radius_m?" in misspelt
    assert "base.odometry_topic is missing" in missing


def test_every_duplicate_key_is_listed(tmp_path):
    (line,) = get_error_lines(tmp_path, "base: {a: 1, a: 2}\nrig: {b: 1, b: 2}\n")
    assert "'a' is set twice (line 1), 'b' is set twice (line 2)" in line


def test_unknown_keys_in_a_list_of_sections_get_suggestions():
    class Stage(StrictConfig):
        steps: int = 1

    class Recipe(StrictConfig):
        stages: tuple[Stage, ...]

    with pytest.raises(ConfigError, match=r"(?s)stages\.0\.step.*mean steps.*stages\.1\.steps 'x'"):
        validate_config(Recipe, {"stages": [{"step": 1}, {"steps": "x"}]}, "Recipe")
