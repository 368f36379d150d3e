"""Feeds a bag's messages to a ReplayRunner."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from vil_nav.config.yaml_loader import validate_config
from vil_nav.errors import ConfigError
from vil_nav.language.parser import InstructionParser
from vil_nav.messages import decoding
from vil_nav.messages.dispatcher import MessageDispatcher
from vil_nav.messages.status_values import to_status
from vil_nav.messages.task_messages import EventMessage, PlanMessage
from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.observation import RobotObservation
from vil_nav.recording.bag_reader import BagReader
from vil_nav.recording.plan_tracker import PlanTracker, ReplayedTask, plan_instruction
from vil_nav.recording.replay_runner import ReplayDecision, ReplayRunner
from vil_nav.robots.profile import Profile
from vil_nav.robots.registry import recognise_robot
from vil_nav.ros.node_parameters import SIM_PREFIX, NodeParameters

if TYPE_CHECKING:
    from vil_nav.policy.policy import Policy

_STEP_S = 0.05
_NODE_TOPIC_TYPES = {
    "instruction": "std_msgs/msg/String",
    "place": "geometry_msgs/msg/PoseStamped",
    "plan": "std_msgs/msg/String",
    "events": "std_msgs/msg/String",
    "status": "diagnostic_msgs/msg/DiagnosticStatus",
}


def read_robot_config(
    bag: BagReader, parameters: NodeParameters, namespace: str
) -> tuple[Profile, NavigationConfig]:
    """Use the robot that `parameters` names, else the bag's metadata, else the bag's topics."""
    if "profile" in bag.metadata and not parameters.robot_name:
        try:
            stored, options = (json.loads(bag.metadata[key]) for key in ("profile", "options"))
            profile = validate_config(Profile, stored, str(bag.path))
            return profile.with_camera(*parameters.camera_override), NavigationConfig(**options)
        except (ValueError, KeyError, TypeError):
            raise ConfigError(f"The settings in {bag.path} are damaged.", "Give --robot.") from None
    if any(topic.startswith(f"{SIM_PREFIX}/") for topic in bag.types):
        parameters = parameters.model_copy(update={"sim": "builtin"})
    name = parameters.robot
    if name.strip().lower() == "auto":
        try:
            name = recognise_robot(bag.types, parameters.make_topic_resolver(namespace))
        except ConfigError:
            message = f"The topics of {bag.path} are not those of one known robot."
            raise ConfigError(message, "Give --robot with its profile, or --namespace.") from None
    # Nothing is commanded, so assuming a clear start area is harmless.
    config = replace(parameters.build_navigation_config(), start_area_clear=True)
    return parameters.build_profile(namespace, name), config


def replay_bag(
    bag: BagReader,
    policy: "Policy",
    profile: Profile,
    config: NavigationConfig,
    instruction: str | None,
    on_decision: Callable[[ReplayedTask, ReplayDecision], None],
    load_parser: Callable[[], InstructionParser] = InstructionParser,
) -> list[ReplayedTask]:
    """`instruction` replaces every recorded one. In a bag with none, it applies from the start.

    A recorded plan is used as it is, so `load_parser` is called only for a text that has none.
    """
    names = _find_node_topics(bag)
    recorded_names = set(names.values())
    if "instruction" not in recorded_names and instruction is None:
        raise ConfigError(f"{bag.path} holds no instruction.", "Give one with --instruction.")
    create_plan = None
    if instruction is not None or not {"plan", "events"} <= recorded_names:
        # A node that published decisions and no plan took every text as one route.
        is_route_only = "place" in recorded_names and "plan" not in recorded_names
        create_plan = partial(plan_instruction, parser=None if is_route_only else load_parser())
        names = {topic: name for topic, name in names.items() if name in ("instruction", "place")}
        # Rejects an invalid instruction before the bag is read.
        for step in create_plan(instruction).steps if instruction is not None else ():
            if step.uses_policy:
                policy.start(step.text)
    has_decision_poses = "place" in recorded_names or create_plan is None

    def handle_decision(decision: ReplayDecision) -> None:
        on_decision(tracker.tasks[-1], decision)
        if decision.record.decision.stop:
            tracker.handle_policy_stop()

    config = replace(config, dry_run=False)
    runner = ReplayRunner(policy, profile, config, has_decision_poses, handle_decision)
    tracker = PlanTracker(policy, runner, create_plan)
    observation = RobotObservation.from_profile(profile, config)
    dispatcher = MessageDispatcher(profile, observation.sensor_buffer, observation.interlocks)
    sensor_topics = {
        topic
        for topic, handler in dispatcher.handlers.items()
        if bag.types.get(topic) == handler.message_type
    }
    last_step_s = -math.inf
    for topic, received_s, message in bag.read_messages(sensor_topics | names.keys()):
        name = names.get(topic)
        if instruction is not None and "instruction" not in recorded_names and not tracker.tasks:
            tracker.start_task(instruction, received_s)
        if name is None:
            dispatcher.handle_message(topic, message)
        elif name == "place":
            runner.set_decision_pose(decoding.to_pose(message.pose))
        elif name == "instruction":
            text = message.data if instruction is None else instruction
            # A bag of `ros2 topic pub` also holds its repeats.
            if has_decision_poses or not (runner.is_busy and tracker.tasks[-1].instruction == text):
                tracker.start_task(text, received_s)
        else:
            try:
                _add_task_message(tracker, name, message, received_s)
            except (ValueError, KeyError):
                bag.report_undecodable_message(topic)
        if received_s - last_step_s >= _STEP_S or name in ("instruction", "place"):
            last_step_s = received_s
            runner.step(observation, received_s)
    has_only_task_logic = "place" not in recorded_names and create_plan is None
    if not (runner.decision_count or has_only_task_logic):
        raise ConfigError(f"{bag.path} gave no decision.", _explain_no_decision(bag, runner))
    return tracker.tasks


def _add_task_message(tracker: PlanTracker, name: str, message: Any, time_s: float) -> None:
    if name == "plan":
        tracker.add_recorded_plan(PlanMessage.model_validate_json(message.data))
    elif name == "events":
        tracker.add_recorded_event(EventMessage.model_validate_json(message.data), time_s)
    else:
        tracker.add_recorded_status(to_status(message))


def _find_node_topics(bag: BagReader) -> dict[str, str]:
    """Map each of the navigator's topics, in any namespace, to its name in _NODE_TOPIC_TYPES."""
    return {
        topic: name
        for topic, recorded_type in bag.types.items()
        for name, message_type in _NODE_TOPIC_TYPES.items()
        if topic.endswith(f"vil_nav/{name}") and recorded_type == message_type
    }


def _explain_no_decision(bag: BagReader, runner: ReplayRunner) -> str:
    messages = [str(runner.failure)] if runner.failure else []
    if runner.fault:
        messages.append(str(runner.fault))
    if not messages and runner.has_keyframes:
        messages = ["The bag ends before the robot completes a panorama, stops or departs."]
    messages = messages or ["No colour and depth follow the instruction."]
    messages += [
        f"{count} messages on {topic} cannot be decoded as {bag.types[topic]}."
        for topic, count in bag.undecodable_counts.items()
    ]
    if bag.is_truncated:
        messages.append("The bag is truncated or corrupt, so only a part of it was read.")
    return " ".join(messages)
