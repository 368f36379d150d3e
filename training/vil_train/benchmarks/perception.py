"""Timings of reprojection and of collision checking, on VGA frames from a stereo camera."""

import math
import time
from types import SimpleNamespace

import numpy as np

from vil_nav.control.velocity import Velocity
from vil_nav.geometry import Array, Pose
from vil_nav.messages.decoding import to_depth_m
from vil_nav.navigation.components import NavigationComponents
from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.jobs import InlineExecutor
from vil_nav.navigation.observation import RobotObservation
from vil_nav.perception.frames import RgbdFrame
from vil_nav.perception.reprojection import reproject_frames
from vil_nav.perception.self_filter import mask_robot_body
from vil_nav.robots.profile import Profile
from vil_nav.robots.registry import load_profile
from vil_sim.datasets.episodes import Episode
from vil_sim.scenes import load_scene
from vil_sim.worlds.simulated_robot import SimulatedRobot
from vil_train.benchmarks.context import BenchmarkContext, Row, compare_timings, elapsed_ms

_FRAME_COUNT, _SWEEP_COUNT = 12, 8
_RATE_HZ, _DRIVEN_FRAME_COUNT = 30, 90


def _build_vga_profile() -> Profile:
    """One fixed camera, 1 m high and tilted down, on a base that turns for a panorama."""
    profile = load_profile("turtlebot4")
    sizes = {"colour_size_px": (640, 480), "depth_size_px": (640, 480), "colour_hfov_deg": None}
    sections = {
        "simulation": profile.simulation.model_copy(update=sizes),
        "rig": profile.rig.model_copy(update={"height_m": 1.0, "tilt_deg": -20.0}),
    }
    return profile.model_copy(update=sections | {"laser": None})


def _create_robot(task: Episode, pose: Pose, seed: int) -> SimulatedRobot:
    return SimulatedRobot(load_scene(task.scene_id), _build_vga_profile(), pose, seed)


def measure_reprojection(context: BenchmarkContext) -> Row:
    """No two sweeps capture their frames at the same headings."""
    rng, pairs = np.random.default_rng(context.seed), []
    iter_decision_times_ms = context.iter_decision_times_ms(context.compact)
    for sample in context.samples[:_SWEEP_COUNT]:
        robot, frames = _create_robot(sample.task, sample.pose, context.seed), []
        for fraction in (
            np.arange(_FRAME_COUNT) + rng.uniform(-0.2, 0.2, _FRAME_COUNT)
        ) / _FRAME_COUNT:
            robot.pose = Pose(*sample.pose.xy, math.tau * fraction)
            images = robot.capture_colour(0), robot.capture_depth_m(0)
            frames.append(
                RgbdFrame.from_images(*images, robot.depth_camera, robot.mounts[0], robot.pose)
            )

        def reproject_sweep(frames: list[RgbdFrame], profile: Profile, pose: Pose) -> None:
            reproject_frames(
                [mask_robot_body(frame, profile.body) for frame in frames],
                context.compact.contract,
                pose,
            )

        pairs.append(
            (
                elapsed_ms(reproject_sweep, frames, robot.profile, sample.pose),
                next(iter_decision_times_ms),
            )
        )
    measured_ms, baseline_ms = np.transpose(pairs[1:])
    return compare_timings(measured_ms, baseline_ms, "a compact decision", target=3)


def measure_safety_path(context: BenchmarkContext) -> Row:
    """Processor time, from an image message's bytes to the velocity that may be sent."""
    task, times_ms = context.samples[0].task, []
    robot = _create_robot(task, task.start, context.seed)
    config = NavigationConfig()
    components = NavigationComponents(context.compact, robot.profile, InlineExecutor(), config)
    observation = RobotObservation.from_profile(robot.profile, config)
    requested = Velocity(0.3, 0.4)
    for frame_index in range(_DRIVEN_FRAME_COUNT):
        robot.set_velocity(requested)
        robot.advance_time(1 / _RATE_HZ)
        message, stamp_s = _make_depth_message(robot.capture_depth_m(0)), frame_index / _RATE_HZ
        started_s = time.process_time()
        observation.sensor_buffer.add_odometry(stamp_s, robot.odometry)
        observation.sensor_buffer.add_depth(0, stamp_s, to_depth_m(message), robot.depth_camera)
        components.context.begin_step(observation, stamp_s)
        components.obstacle_mapper.update_map()
        components.base_controller.command_velocity(requested)
        times_ms.append(1000 * (time.process_time() - started_s))
    return compare_timings(times_ms, 1000 / _RATE_HZ, "the time between frames at 30 Hz", target=5)


def _make_depth_message(depth_m: Array) -> SimpleNamespace:
    """The fields of a sensor_msgs/Image."""
    (height, width), data = depth_m.shape, np.rint(1000 * depth_m).astype("<u2").tobytes()
    return SimpleNamespace(
        encoding="16UC1", is_bigendian=0, height=height, width=width, step=2 * width, data=data
    )
