from importlib.resources import files

import pytest

from vil_nav.errors import ConfigError
from vil_nav.robots.registry import load_profile, recognise_robot
from vil_nav.ros.node_parameters import NodeParameters, parse_launch_arguments

GENERIC = (files("vil_nav.robots") / "generic.yaml").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_loads_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "My Robot.YML"
    path.write_text(GENERIC.replace("pinhole", "Pinhole"), encoding, newline="\r\n")
    assert load_profile(str(path)) == load_profile("Generic")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("radius_m", "radius", "Did you mean radius_m"),
        ("0.18", "18", "radius_m 18 is not allowed"),
        ("0.18", ".nan", "radius_m nan is not allowed"),
        ("height_m: 1.25", "height_m: yes", "height_m True is not allowed"),
        ("format_version: 1", "format_version: 2", "format_version 2"),
        ("  odometry_topic: odom\n", "", "odometry_topic is missing"),
        ("topic: odom", "topic: my odom", "ROS topic name"),
        ("camera_{index}/depth/image_raw", "depth", "Put {index}"),
        ("  tilt_deg: 0", "  tilt_deg: 0\n  tilt_deg: 5", "set twice"),
        ("0.18", "!!python/object/apply:print [1]", "not valid YAML"),
        (GENERIC, "<html>", "holds no settings"),
    ],
)
def test_a_wrong_profile_names_the_key(tmp_path, old, new, words):
    path = tmp_path / "robot.yaml"
    path.write_text(GENERIC.replace(old, new))
    with pytest.raises(ConfigError, match=words):
        load_profile(str(path))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"camera_height": "80"}, "in metres, from 0.1 to 2.5"),
        ({"camera_height": "0,8"}, "valid number"),
        ({"camera_tilt": "nan"}, "camera_tilt"),
        ({"camera_heigth": ""}, "Did you mean camera_height"),
        ({"robot": "r2d2"}, "generic, generic_360"),
        ({"device": "tpu"}, "'cpu'"),
        ({"dry_run": "maybe"}, "boolean"),
        ({"params_file": "absent.yaml"}, "Cannot read absent.yaml"),
    ],
)
def test_a_wrong_launch_argument_gets_its_remedy(arguments, words):
    with pytest.raises(ConfigError, match=words):
        parse_launch_arguments(arguments)


def test_arguments_override_the_parameter_file(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text("/r1/vil_nav:\n  ros__parameters:\n    camera_height: 2\n    camera_tilt: -5\n")
    arguments = {"params_file": str(path), "camera_height": "1", "camera_tilt": "", "rviz": "True"}
    settings, rviz = parse_launch_arguments(arguments | {"namespace": "r1"})
    assert (settings.camera_height, settings.camera_tilt, rviz) == (1.0, -5.0, True)
    with pytest.raises(ConfigError, match="no parameters for this node"):
        parse_launch_arguments(arguments)


def test_a_profile_may_change_one_key_of_a_built_in_one(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("extends: LoCoBot\nrig: {height_m: 0.58}\nlaser: null\n")
    expected = load_profile("locobot").with_camera(0.58).model_copy(update={"laser": None})
    assert load_profile(str(path)) == expected
    path.write_text("extends: locobot\nhead: {pan_jiont: p}\n")
    with pytest.raises(ConfigError, match="Did you mean pan_joint"):
        load_profile(str(path))


def test_robots_are_recognised_by_their_topics():
    resolve = NodeParameters().make_topic_resolver("/r1")
    assert (
        recognise_robot(["/r1/oakd/rgb/preview/image_raw", "/stretch/cmd_vel"], resolve)
        == "turtlebot4"
    )
    with pytest.raises(ConfigError, match="locobot, stretch"):
        recognise_robot(["/r1/stretch/cmd_vel", "/r1/locobot/dynamixel/joint_states"], resolve)
    with pytest.raises(ConfigError, match="/r1/stretch/joint_states"):
        recognise_robot(["/r1/odom"], resolve)


def test_the_camera_is_the_profiles_unless_given_or_fitted():
    assert not parse_launch_arguments({})[0].build_navigation_config().fit_height
    settings, _ = parse_launch_arguments(
        {"robot": "stretch", "camera_height": "Auto", "camera_tilt": "-5"}
    )
    assert (settings.build_navigation_config().fit_height, settings.camera_override) == (
        True,
        (None, -5),
    )


def test_start_area_clear_defaults_to_true_only_in_simulation():
    assert not parse_launch_arguments({})[0].start_area_clear
    assert parse_launch_arguments({"sim": "true"})[0].start_area_clear
    assert not parse_launch_arguments({"sim": "true", "start_area_clear": "false"})[
        0
    ].start_area_clear


def test_the_simulator_never_shares_a_topic_with_a_real_base(tmp_path):
    path = tmp_path / "robot.yaml"
    path.write_text(GENERIC.replace("cmd_vel", "/base/cmd_vel"))
    base = NodeParameters(robot=str(path), sim=True).build_profile("/r1").base
    assert (base.velocity_topic, base.odometry_topic) == ("/sim/base/cmd_vel", "/sim/r1/odom")
