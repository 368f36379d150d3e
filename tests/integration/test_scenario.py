"""The demo and the simulator node in a user's own GLB."""

import re
import shutil

import pytest

from vil_nav.errors import ConfigError
from vil_nav.ros.node_parameters import NodeParameters, parse_launch_arguments
from vil_sim.commands import demo
from vil_sim.glb import save_glb
from vil_sim.hazards import build_hall
from vil_sim.ros.navigator_client import NavigatorClient, open_isolated_client
from vil_sim.ros.node import Simulator
from vil_sim.ros.scenario import select_episode

ROUTES = """
scene: room.glb
routes:
  - {instruction: "0.5,0", start: [0, 0], heading_deg: 0, goal: [0.5, 0]}
  - {instruction: Go to the door., start: [1, 1], heading_deg: 90, goal: [-1, -1]}
"""


@pytest.fixture(scope="module")
def scene_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("scene")
    save_glb(build_hall(x=(-3, 3), y=(-3, 3)), directory / "room.glb")
    shutil.copy(directory / "room.glb", directory / "rescan.glb")
    (directory / "routes.yaml").write_text(ROUTES)
    (directory / "outside.yaml").write_text(ROUTES.replace("[1, 1]", "[40, 1]"))
    return directory


@pytest.fixture(autouse=True)
def use_scene_directory(scene_directory, monkeypatch):
    monkeypatch.chdir(scene_directory)


@pytest.mark.parametrize(
    ("scene", "expected_file"),
    [("", "room.glb"), ("room.glb", "room.glb"), ("~/rescan.glb", "rescan.glb")],
)
def test_route_is_selected_by_index(scene_directory, monkeypatch, scene, expected_file):
    monkeypatch.setenv("HOME", str(scene_directory))
    episode = select_episode(NodeParameters(scene=scene, routes="routes.yaml", route=1))
    assert episode.instruction == "Go to the door."
    assert episode.scene_id == str(scene_directory / expected_file)
    assert episode.start.xy == pytest.approx((1, 1), abs=0.1)


def test_scene_alone_starts_on_open_floor_without_a_goal():
    episode = select_episode(NodeParameters(scene="room.glb"))
    assert episode.goal is None
    assert episode.start.xy == pytest.approx((0, 0), abs=0.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scene": "absent.glb"}, "absent.glb is not a file"),
        ({"routes": "absent.yaml"}, "absent.yaml is not a file"),
        ({"scene": "routes.yaml"}, "not a GLB file"),
        ({"routes": "room.glb"}, "not a routes file"),
        ({"routes": "routes.yaml", "route": "2"}, "from 0 to 1"),
        ({"routes": "routes.yaml", "route": "-1"}, "route"),
        ({"route": "1"}, "routes is not set"),
        ({"routes": "outside.yaml", "scene": "rescan.glb"}, "outside.yaml, route 2"),
        ({"routes": "routes.yaml", "sim": "false"}, "Add sim:=true"),
        ({"scene": "room.glb", "sim": "false"}, "Add sim:=true"),
    ],
)
def test_invalid_selection_names_its_cause(arguments, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        select_episode(parse_launch_arguments({"sim": "true"} | arguments)[0])


@pytest.mark.parametrize(
    ("arguments", "expected_log"),
    [
        ({"routes": "routes.yaml", "route": 1}, "Go to the door."),
        ({"scene": "room.glb"}, "rests at"),
    ],
)
def test_simulator_node_starts_in_the_scene(capfd, arguments, expected_log):
    with open_isolated_client() as client:
        Simulator(client.node, NodeParameters(sim=True, **arguments)).close()
    assert expected_log in capfd.readouterr().err


def test_demo_in_a_scene_needs_an_instruction():
    with pytest.raises(ConfigError, match="--routes FILE or --instruction"):
        demo.main(scene="room.glb")


def use_scripted_navigator(monkeypatch, module):
    start_navigator = NavigatorClient.start_navigator
    monkeypatch.setattr(
        NavigatorClient,
        "start_navigator",
        lambda self, values: start_navigator(self, values | {"sensor_timeout_s": 2.0}, module),
    )


@pytest.mark.real_time
def test_demo_succeeds_and_writes_a_video_without_a_policy_decision(monkeypatch, tmp_path):
    use_scripted_navigator(monkeypatch, "support.scripted_parser")
    result = demo.main(robot="generic_360", scene="room.glb", out=tmp_path, instruction="left")
    assert (result["success"], result["ending"], result["decisions"]) == (True, "completed", 0)
    assert result["message"] and result["video"].stat().st_size > 0


@pytest.mark.real_time
@pytest.mark.parametrize("options", [{"routes": "routes.yaml"}, {"instruction": "0.5,0"}])
def test_demo_drives_in_the_scene(monkeypatch, tmp_path, options):
    use_scripted_navigator(monkeypatch, "support.scripted_policy")
    result = demo.main(robot="generic_360", scene="room.glb", out=tmp_path, **options)
    assert (result["success"], result["collisions"]) == (True, 0)
    assert result["driven_m"] > 0.2
    assert (result["distance_to_goal_m"] is None) == ("routes" not in options)
    assert result["video"].stat().st_size > 0
