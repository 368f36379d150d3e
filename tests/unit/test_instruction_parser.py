"""From the text of an instruction to a plan, with the shipped tagger."""

import math
import os
import runpy
from pathlib import Path

import pytest

import vil_nav
from vil_nav.errors import InstructionError, UnsupportedInstructionError
from vil_nav.language.motion_steps import create_move_step, create_turn_step
from vil_nav.language.parser import InstructionParser
from vil_nav.language.stop_commands import is_stop_command
from vil_nav.language.task_plan import GoalDescription
from vil_sim.datasets.episodes import generate_episodes
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.scenes import load_scene

LONG_ROUTE = (
    "Leave the bedroom, turn left, and walk along the hallway past the framed photographs. "
    "Take the second door on your right, and keep the bookshelves on your left. "
) * 5 + "Then cross the living room, and stop beside the upright piano."


@pytest.fixture(scope="module")
def parser():
    return InstructionParser()


def test_public_function_returns_steps_and_avoided_rooms():
    text = "Don't go into the bedroom. Go to the kitchen and then the sofa."
    plan = vil_nav.parse_instruction(text)
    assert [(step.kind, step.target, step.text) for step in plan.steps] == [
        ("go_to", "kitchen", "Go to the kitchen."),
        ("go_to", "sofa", "Go to the sofa."),
    ]
    assert plan.avoid == ["bedroom"]


@pytest.mark.parametrize(
    ("text", "target", "phrase", "anchors"),
    [
        ("GO TO THE RED SOFA", "red sofa", "red sofa", ()),
        ("could you find the bin by the desk please", "bin by the desk", "bin", ("desk",)),
        ("Go to the oven in the cafeteria.", "oven in the cafeteria", "oven", ("cafeteria",)),
        ("Wait at the foot of the bed.", "foot of the bed", "bed", ()),
        ("Find the pair of green chairs.", "pair of green chairs", "green chairs", ()),
        ("The phone is ringing, head to the study.", "study", "study", ()),
        ("I'm in the kitchen, come here", "kitchen", "kitchen", ()),
        ("Where is the accordion? Go to it.", "accordion", "accordion", ()),
        ("Go to the kitchen and wait by the sink.", "sink", "sink", ("kitchen",)),
        ("Roll to the sofa and stop.", "sofa", "sofa", ()),
        ("Find the room with the piano.", "room with the piano", "piano", ()),
        ("plese go to teh fridge", "fridge", "fridge", ()),
    ],
)
def test_single_goal_has_phrase_anchors_and_original_text(parser, text, target, phrase, anchors):
    (step,) = parser.parse_text(text).steps
    assert (step.kind, step.target, step.text) == ("go_to", target, text)
    assert step.goal == GoalDescription(phrase, anchors)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the kitchen and then the bathroom", "go to the kitchen, then go to the bathroom"),
        ("Go to the lab, but first visit the lobby.", "go to the lobby, then go to the lab"),
        ("find the sofa then come back", "go to the sofa, then return to the start"),
        ("Back up 30 cm and turn around.", "move 0.3 m back, then turn 180 degrees left"),
        ("Turn right 45 degrees, then find the tv.", "turn 45 degrees right, then go to the tv"),
        ("Remember this place as the reading corner.", "save this location as reading corner"),
        ("Go to the bed without crossing the rug.", "go to the bed, avoiding the rug"),
        ("Stop! Don't go into the bedroom.", "stop"),
        ("Go to the door.", "go to the door"),
        ("Go to the sofa. No wait, the kitchen.", "go to the kitchen"),
        ("turn left, sorry, right", "turn 90 degrees right"),
        (
            "Go to the piano and then the lab, I mean the lobby",
            "go to the piano, then go to the lobby",
        ),
        ("Avoid the rug. Go to the bed, no, the desk.", "go to the desk, avoiding the rug"),
        ("go to the sofa, actually don't", "stop"),
        ("Go to the bedroom. On second thought, stay here.", "stop"),
        ("go to the sofa... wait, stop", "stop"),
        ("head to the office, actually go to the lobby instead", "go to the lobby"),
        ("Go to the kitchen or the bathroom", "go to the kitchen"),
        (
            "Avoid the kitchen or the lab. Find the tv.",
            "go to the tv, avoiding the kitchen and the lab",
        ),
        ("Go to the blue sofa, not the red one.", "go to the blue sofa"),
    ],
)
def test_plan_has_the_requested_steps_in_order(parser, text, expected):
    assert str(parser.parse_text(text)) == expected


@pytest.mark.parametrize(
    ("text", "landmark"),
    [
        ("Leave the room, turn left and stop by the white dresser.", "white dresser"),
        ("Go down the hall and turn right into the kitchen. Wait there.", "kitchen"),
        ("Turn left, walk past the piano and stop behind it.", "piano"),
        ("Walk past the piano and turn left.", None),
        ("Exit the bedroom and wait in the doorway.", None),
        (LONG_ROUTE, "upright piano"),
    ],
    ids=range(6),
)
def test_route_stays_whole_and_has_its_final_landmark(parser, text, landmark):
    (step,) = parser.parse_text(text).steps
    assert (step.kind, step.text) == ("follow_route", text)
    assert (step.goal and step.goal.phrase) == landmark


@pytest.mark.parametrize(
    ("text", "anchors"),
    [
        ("Go down the hall, turn into the study and stop by the desk.", ("study",)),
        ("Leave the study, turn left and stop by the desk.", ()),
        ("Turn into the study, take the door on the left and stop by the desk.", ()),
    ],
)
def test_room_that_a_route_enters_last_is_an_anchor(parser, text, anchors):
    assert parser.parse_text(text).steps[0].goal == GoalDescription("desk", anchors)


def test_word_that_resembles_a_negation_excludes_no_colour(parser):
    (step,) = parser.parse_text("Go to the lamp by the walnut brown table.").steps
    assert step.goal.phrase == "lamp"


def test_policy_does_not_read_a_corrected_goal(parser):
    (step,) = parser.parse_text("Go to the fridge, I mean the oven").steps
    assert step.text == "Go to the oven."


def test_route_text_omits_the_avoidance_clause(parser):
    route = "Leave the kitchen, turn left and stop at the sofa."
    plan = parser.parse_text(f"Stay out of the nursery. {route}")
    assert ([step.text for step in plan.steps], plan.avoid) == ([route], ["nursery"])


def test_shipped_policy_reads_a_route_of_150_words():
    assert len(LONG_ROUTE.split()) >= 150
    policy = vil_nav.load_policy()
    (episode,) = generate_episodes("tune", 1)
    panorama = load_scene(episode.scene_id).render_panorama(
        episode.start, Viewpoint(height_m=1.25), policy.contract
    )
    decision = policy.start(LONG_ROUTE).step(panorama, episode.start)
    assert sum(option.probability for option in decision.options) == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("what's the weather", "not a navigation task"),
        ("follow me", "not a navigation task"),
        ("qwfp zxcv mnbv", "not"),
        ("go to the kitchen and bring me a cup", '^"bring me a cup" is not'),
        ("Fahr bitte in die Küche", "not in English"),
        ("don't go into the bedroom", "what to avoid"),
        ("Avoid the rug.", "what to avoid"),
        ("I went to the kitchen yesterday.", "no motion"),
        ("go to the sink in ten minutes", "in ten minutes"),
        ("come here", "names no goal"),
        ("Go anywhere but the kitchen", "not a navigation task"),
        ("get out of my way", "not a navigation task"),
        ("When I say go, drive to the sofa", "When I say go"),
        ("Go to the kitchen unless someone is there", "unless someone"),
        ("Go to the sofa, not the red one", "colour that the goal lacks"),
        ("go forward 100 metres", "limit of 10 m"),
        ("turn left 720 degrees", "limit of 360 degrees"),
        ("Go to the kitchen. Stay out of the kitchen.", "both"),
    ],
)
def test_refusal_states_the_cause_and_the_capabilities(parser, text, cause):
    with pytest.raises(UnsupportedInstructionError, match=cause) as caught:
        parser.parse_text(text)
    assert "The robot can" in caught.value.remedy


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" ", "empty"), ("?!", "no words"), ("go " * 600, "602 tokens"), ("a" * 10**5, "characters")],
    ids=range(4),
)
def test_empty_or_long_text_is_an_instruction_error(parser, text, cause):
    with pytest.raises(InstructionError, match=cause) as caught:
        parser.parse_text(text)
    assert not isinstance(caught.value, UnsupportedInstructionError)


@pytest.mark.parametrize(
    ("text", "distance_m", "angle_deg"),
    [
        ("forward 1.5m", 1.5, 0),
        ("move half a metre ahead", 0.5, 0),
        ("drive one and a half meters", 1.5, 0),
        ("go a metre and a half", 1.5, 0),
        ("go two point five metres", 2.5, 0),
        ("three quarters of a metre forward", 0.75, 0),
        ("go 1 m 20 cm", 1.2, 0),
        ("reverse twenty-five centimetres", -0.25, 0),
        ("take two steps back", -1.0, 0),
        ("go forwrad a bit right now", 0.25, 0),
        ("move two feet to the left", 0.6096, 90),
        ("shift 1 m to your right", 1.0, -90),
    ],
)
def test_move_amount(text, distance_m, angle_deg):
    step = create_move_step(text)
    assert (step.distance_m, math.degrees(step.angle_rad)) == pytest.approx((distance_m, angle_deg))


@pytest.mark.parametrize(
    ("text", "angle_deg"),
    [
        ("turn left", 90),
        ("turn rihgt", -90),
        ("turn right now", -90),
        ("turn left right now", 90),
        ("turn right around", 180),
        ("turn right around 30 degrees", -30),
        ("rotate forty-five degrees clockwise", -45),
        ("spin 30° counter-clockwise", 30),
        ("do a one eighty", 180),
        ("make a quarter turn to the right", -90),
        ("do a full turn", 360),
        ("turn a little to the right", -20),
    ],
)
def test_turn_amount(text, angle_deg):
    assert math.degrees(create_turn_step(text).angle_rad) == pytest.approx(angle_deg)


@pytest.mark.parametrize("text", ["go forward 2", "go forward for 3 seconds", "move", "go 1/0 m"])
def test_move_without_a_valid_distance_is_refused(text):
    with pytest.raises(UnsupportedInstructionError):
        create_move_step(text)


@pytest.mark.parametrize(
    ("text", "is_stop"),
    [
        ("Come to a stop by the sofa.", False),
        ("Step into the study and stay put.", False),
        ("come to a stop at once", True),
        ("stop, you will roll into the wall", True),
    ],
)
def test_stop_word_with_a_destination_is_not_a_stop_command(text, is_stop):
    assert is_stop_command(text) == is_stop


@pytest.mark.skipif("VIL_NAV_TEST_DATA" not in os.environ, reason="VIL_NAV_TEST_DATA is unset")
def test_public_commands_meet_their_thresholds(parser):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/commands.py"))
    command_sets = benchmark["load_command_sets"](Path(os.environ["VIL_NAV_TEST_DATA"]))
    for commands, threshold in zip(command_sets, (0.97, 0.90, 0.95, 0.98), strict=True):
        texts = commands.development + commands.held_out
        sample = texts[:: max(1, len(texts) // 200)]
        results = [benchmark["causes_motion"](parser, text) for text in sample]
        assert results.count(commands.expects_motion) / len(sample) >= threshold, commands.name


def test_training_writes_a_model_that_matches_the_torch_network(tmp_path):
    torch = pytest.importorskip("torch")
    from vil_nav.inference.auxiliary_models import open_auxiliary_model
    from vil_train.language import train

    examples = train.generate_examples(20, seed=0, clinc_path=None)
    assert examples == train.generate_examples(20, seed=0, clinc_path=None)
    tagger = train.train_tagger(train.encode_batches(examples), epoch_count=2, seed=0)
    (tmp_path / "language").mkdir()
    train.write_model(tagger, tmp_path / "language", provenance={})
    session = open_auxiliary_model("language", tmp_path).create_session("tagger")
    features = torch.randn(11, 1, 384)
    expected = tagger(features).detach().numpy()
    assert session(features=features.numpy()) == pytest.approx(expected, abs=1e-4)
