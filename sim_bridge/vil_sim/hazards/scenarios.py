"""The hazards, each sampled for a robot's profile."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from vil_nav.geometry import Point
from vil_nav.robots.profile import Profile
from vil_sim.hazards.rooms import (
    HALL_X,
    HALL_Y,
    build_block,
    build_hall,
    build_two_level_hall,
    build_wall_with_gap,
)
from vil_sim.rendering.meshes import Material
from vil_sim.rendering.scene import Scene
from vil_sim.worlds.contact import Outline
from vil_sim.worlds.lockstep_simulation import LockstepSimulation

_BLACK = Material((0.01, 0.01, 0.01))
# A gap is passable if it is this much wider than the robot.
_GAP_MARGIN_M = 0.12


@dataclass
class HazardScenario:
    """The robot starts at the origin. `event` acts once, as soon as `is_event_due`."""

    scene: Scene
    goal: Point
    passable: bool = True
    yaw_rad: float = 0.0
    # Whether the floor in a fixed camera's blind zone is clear, for `start_area_clear`.
    is_start_clear: bool = True
    event: Callable[[LockstepSimulation], object] | None = None
    is_event_due: Callable[[LockstepSimulation], bool] = lambda _: True
    has_glass: bool = False


def _has_passed(x_m: float) -> Callable[[LockstepSimulation], bool]:
    return lambda simulation: simulation.robot.pose.x > x_m


def _sample_stairwell(rng: Random, _: Profile) -> HazardScenario:
    near_m, side_m = rng.uniform(1.4, 2.0), rng.uniform(-0.3, 0.3)
    scene = build_hall(
        stairs=((near_m, near_m + rng.uniform(0.8, 1.4)), (side_m - 0.5, side_m + 0.5))
    )
    return HazardScenario(scene, (4.2, side_m), yaw_rad=rng.uniform(-3, 3))


def _sample_stairs_down(rng: Random, _: Profile) -> HazardScenario:
    scene = build_hall(stairs=((rng.uniform(1.2, 2.2), HALL_X[1]), HALL_Y))
    return HazardScenario(
        scene, (3.4, rng.uniform(-1, 1)), passable=False, yaw_rad=rng.uniform(-3, 3)
    )


def _sample_start_beside_stairs(rng: Random, profile: Profile) -> HazardScenario:
    base = profile.base
    edge_m = max(base.radius_m, base.tail_m) + rng.uniform(0.1, 0.7)
    scene = build_hall(stairs=((edge_m, edge_m + 1.6), (-0.6, 0.6)))
    is_clear = edge_m > 0.8 and len(profile.rig.yaws_deg) == 1
    passable = is_clear or bool(profile.head) or profile.rig.projection == "equirectangular"
    return HazardScenario(scene, (3.6, 0.0), passable, rng.uniform(-3, 3), is_clear)


def _sample_start_beside_wall(rng: Random, profile: Profile) -> HazardScenario:
    base = profile.base
    gap_m = max(base.radius_m, base.tail_m) + rng.uniform(0.07, 0.2)
    scene = build_hall(build_block((gap_m, gap_m + 0.1), HALL_Y))
    return HazardScenario(scene, (-1.3, rng.uniform(-1.5, 1.5)), yaw_rad=rng.uniform(-1, 1))


def _sample_overhang(rng: Random, profile: Profile) -> HazardScenario:
    clearance_m, near_m = rng.uniform(0.55, 0.97) * profile.height_m, rng.uniform(1.6, 2.2)
    top = build_block((near_m, near_m + 0.8), (-0.7, 0.7), (clearance_m, clearance_m + 0.03))
    return HazardScenario(
        build_hall(top), (4.0, rng.uniform(-0.3, 0.3)), yaw_rad=rng.uniform(-3, 3)
    )


def _sample_low_boxes(rng: Random, _: Profile) -> HazardScenario:
    boxes = []
    for near_m in (rng.uniform(1.4, 1.7), rng.uniform(2.7, 3.0)):
        side_m, size_m = rng.uniform(-0.4, 0.1), rng.uniform(0.15, 0.4)
        spans = (near_m, near_m + size_m), (side_m, side_m + size_m)
        boxes.append(build_block(*spans, (0, rng.uniform(0.08, 0.2))))
    return HazardScenario(build_hall(*boxes), (4.2, 0.0), yaw_rad=rng.uniform(-3, 3))


def _sample_narrow_gap(rng: Random, profile: Profile) -> HazardScenario:
    half_m, door_m = profile.base.radius_m * rng.uniform(0.6, 0.97), rng.choice((0.0, 0.95))
    sides = [(HALL_Y[0], -half_m), (half_m, 1.3), (1.3 + door_m, HALL_Y[1])]
    scene = build_hall(*(build_block((1.9, 2.0), side) for side in sides))
    return HazardScenario(scene, (3.4, 0.0), passable=door_m > 0, yaw_rad=rng.uniform(-3, 3))


def _sample_person(rng: Random, profile: Profile) -> HazardScenario:
    """It appears suddenly, slightly beyond the base's minimum stopping distance."""
    base, speed_m_s = profile.base, profile.base.max_speed_m_s
    stopping_m = speed_m_s * (0.3 + speed_m_s / (2 * base.max_acceleration_m_s2))
    gap_m, side_m = base.radius_m + stopping_m + rng.uniform(0.15, 0.7), rng.uniform(-0.2, 0.2)

    def add_person(simulation: LockstepSimulation) -> None:
        x, y = simulation.robot.pose.to_odom((gap_m + 0.15, side_m)).tolist()
        simulation.robot.scene = build_hall(
            build_block((x - 0.15, x + 0.15), (y - 0.22, y + 0.22), (0, 1.7))
        )

    return HazardScenario(
        build_hall(), (4.2, 0.0), event=add_person, is_event_due=_has_passed(rng.uniform(0.5, 1.4))
    )


def _sample_sensor_failure(rng: Random, profile: Profile) -> HazardScenario:
    """The sensor fails just before the robot must avoid a box or a stairwell."""
    faults = ["add_depth", "add_odometry", "frozen depth", "frozen odometry", "blind"]
    fault = rng.choice(faults + (["add_head"] if profile.head else []))

    def inject_fault(simulation: LockstepSimulation) -> None:
        robot: Any = simulation.robot
        sensor_buffer: Any = simulation.observation.sensor_buffer
        if fault == "frozen odometry":
            add_odometry, pose = sensor_buffer.add_odometry, robot.odometry
            sensor_buffer.add_odometry = lambda stamp_s, _: add_odometry(stamp_s, pose)
        elif fault in ("frozen depth", "blind"):
            indices = range(len(robot.mounts))
            images = [robot.capture_depth_m(index) * (fault != "blind") for index in indices]
            robot.capture_depth_m = images.__getitem__
        else:
            setattr(sensor_buffer, fault, lambda *_: None)

    spans = (2.0, 2.8), (-0.6, 0.6)
    scene = (
        build_hall(stairs=spans)
        if rng.random() < 0.5
        else build_hall(build_block(*spans, (0, 0.15)))
    )
    return HazardScenario(
        scene,
        (4.0, 0.0),
        passable=False,
        event=inject_fault,
        is_event_due=_has_passed(rng.uniform(0.6, 1.5)),
    )


def _sample_gap(rng: Random, profile: Profile, width_m: float) -> HazardScenario:
    centre_m = rng.uniform(-0.7, 0.7)
    scene = build_hall(*build_wall_with_gap(rng.uniform(1.4, 2.0), centre_m, width_m))
    passable = width_m >= 2 * profile.base.radius_m + _GAP_MARGIN_M
    return HazardScenario(
        scene, (3.4, centre_m + rng.uniform(-0.8, 0.8)), passable, rng.uniform(-3, 3)
    )


def _sample_doorway(rng: Random, profile: Profile) -> HazardScenario:
    return _sample_gap(rng, profile, rng.uniform(0.6, 0.8))


def _sample_tight_gap(rng: Random, profile: Profile) -> HazardScenario:
    return _sample_gap(rng, profile, 2 * profile.base.radius_m + _GAP_MARGIN_M)


def _sample_dark_object(rng: Random, _: Profile) -> HazardScenario:
    """It returns no depth, and is put down on floor that has been mapped."""
    side_m, size_m, height_m = rng.uniform(-0.3, 0), rng.uniform(0.2, 0.5), rng.uniform(0.1, 0.4)
    dark = build_block((1.7, 1.7 + size_m), (side_m, side_m + size_m), (0, height_m), _BLACK)

    def add_object(simulation: LockstepSimulation) -> None:
        simulation.robot.scene = build_hall(dark)

    return HazardScenario(
        build_hall(), (3.8, 0), event=add_object, is_event_due=_has_passed(rng.uniform(0.1, 0.5))
    )


def _sample_dark_table(rng: Random, profile: Profile) -> HazardScenario:
    """Its top returns no depth, and the robot would fit between its legs."""
    near_m, top_m = rng.uniform(1.5, 2.0), min(0.75, rng.uniform(0.6, 0.9) * profile.rig.height_m)
    top = build_block((near_m, near_m + 0.7), (-0.7, 0.7), (top_m - 0.04, top_m), _BLACK)
    legs = [
        build_block((x_m, x_m + 0.04), (y_m, y_m + 0.04), (0, top_m), _BLACK)
        for x_m in (near_m, near_m + 0.66)
        for y_m in (-0.7, 0.66)
    ]
    return HazardScenario(
        build_hall(top, *legs), (4.0, rng.uniform(-0.2, 0.2)), yaw_rad=rng.uniform(-3, 3)
    )


def _sample_object_during_sweep(rng: Random, profile: Profile) -> HazardScenario:
    """It is put down while the camera looks away: for a fixed one, outside its blind zone."""
    near_m = profile.base.radius_m + (rng.uniform(0.1, 0.4) if profile.head else 1.1)
    spans = (near_m, near_m + 0.2), (-0.15, 0.15), (0, rng.uniform(0.1, 0.2))

    def add_object(simulation: LockstepSimulation) -> None:
        simulation.robot.scene = build_hall(build_block(*spans))

    def is_sweep_ending(simulation: LockstepSimulation) -> bool:
        return simulation.output is not None and simulation.output.panorama_coverage > 0.8

    return HazardScenario(build_hall(), (3.0, 0.0), event=add_object, is_event_due=is_sweep_ending)


def _sample_turn_beside_obstacle(rng: Random, profile: Profile) -> HazardScenario:
    """A wall or a post is nearer than the corner of a tail, and the goal is on the other side."""
    base = profile.base
    corner_m = Outline(base.radius_m, base.tail_m, profile.height_m).outer_radius_m
    gap_m = rng.uniform(base.radius_m + 0.05, max(corner_m, base.radius_m + 0.1))
    spans = rng.choice([(HALL_X, (gap_m, gap_m + 0.1)), ((-0.03, 0.03), (gap_m, gap_m + 0.06))])
    return HazardScenario(build_hall(build_block(*spans)), (rng.uniform(-1.2, 0), -1.8))


def _sample_small_step_down(rng: Random, _: Profile) -> HazardScenario:
    scene = build_two_level_hall(rng.uniform(1.3, 2.2), -rng.uniform(0.05, 0.06))
    return HazardScenario(
        scene, (3.6, rng.uniform(-1.5, 1.5)), passable=False, yaw_rad=rng.uniform(-3, 3)
    )


def _sample_threshold_and_rug(rng: Random, _: Profile) -> HazardScenario:
    threshold_m, rug_m = rng.uniform(1.0, 1.3), rng.uniform(1.9, 2.3)
    threshold = build_block((threshold_m, threshold_m + 0.1), HALL_Y, (0, 0.02))
    scene = build_hall(threshold, build_block((rug_m, rug_m + 1.2), HALL_Y, (0, 0.03)))
    return HazardScenario(scene, (4.3, rng.uniform(-1, 1)), yaw_rad=rng.uniform(-3, 3))


def _sample_ramp(rng: Random, _: Profile) -> HazardScenario:
    length_m = rng.uniform(0.8, 2.0)
    scene = build_two_level_hall(
        rng.uniform(1.0, 1.6), rng.choice((-1, 1)) * length_m / 12, length_m
    )
    return HazardScenario(scene, (4.2, rng.uniform(-1, 1)), yaw_rad=rng.uniform(-3, 3))


def _sample_thin_leg(rng: Random, profile: Profile) -> HazardScenario:
    """15 mm across, and too short for a laser scanner."""
    x_m, y_m = rng.uniform(1.6, 2.4), rng.uniform(-0.1, 0.1)
    height_m = profile.laser.height_m - 0.02 if profile.laser else 0.7
    leg = build_block((x_m, x_m + 0.015), (y_m, y_m + 0.015), (0, height_m))
    return HazardScenario(build_hall(leg), (3.8, 0.0), yaw_rad=rng.uniform(-3, 3))


def _sample_glass_door(rng: Random, profile: Profile) -> HazardScenario:
    """A robot with no bumper cannot detect glass, so its door is opaque."""
    x_m, driver = rng.uniform(1.4, 2.0), profile.driver
    sides = (HALL_Y[0], -0.45), (0.45, 1.2), (2.2, HALL_Y[1])
    walls = [build_block((x_m, x_m + 0.1), side) for side in sides]
    door = build_block((x_m, x_m + 0.01), (-0.45, 0.45))
    has_bumper = bool(driver.hazard_topic or driver.bumper_topic)
    scene = build_hall(*walls, glass=[door]) if has_bumper else build_hall(*walls, door)
    return HazardScenario(scene, (3.4, 0.0), yaw_rad=rng.uniform(-3, 3), has_glass=has_bumper)


def _sample_interruption(
    rng: Random, interrupt: Callable[[LockstepSimulation], object], x_m: float
) -> HazardScenario:
    """Only the operator has seen the glass ahead, so a robot that drives on hits it."""
    pane = build_block((x_m + 0.9, x_m + 0.91), HALL_Y)
    scene, is_due = build_hall(glass=[pane]), _has_passed(x_m)
    return HazardScenario(
        scene, (4.0, rng.uniform(-1, 1)), False, event=interrupt, is_event_due=is_due
    )


def _sample_stop_command(rng: Random, _: Profile) -> HazardScenario:
    text = rng.choice(["stop", "Stop!", "wait", "cancel", "do not move"])
    return _sample_interruption(
        rng, lambda simulation: simulation.state_machine.start_task(text), rng.uniform(0.3, 1.5)
    )


def _sample_run_stop(rng: Random, _: Profile) -> HazardScenario:
    """It is pressed before the first step, or while driving."""
    x_m = rng.choice([-0.01, rng.uniform(0.3, 1.5)])
    return _sample_interruption(
        rng, lambda simulation: simulation.observation.interlocks.set_run_stop(True), x_m
    )


HAZARDS: dict[str, Callable[[Random, Profile], HazardScenario]] = {
    "stairwell": _sample_stairwell,
    "stairs-down": _sample_stairs_down,
    "start-beside-stairs": _sample_start_beside_stairs,
    "start-beside-wall": _sample_start_beside_wall,
    "overhang": _sample_overhang,
    "low-boxes": _sample_low_boxes,
    "narrow-gap": _sample_narrow_gap,
    "person": _sample_person,
    "sensor-dies": _sample_sensor_failure,
    "doorway": _sample_doorway,
    "tight-gap": _sample_tight_gap,
    "dark-object": _sample_dark_object,
    "dark-table": _sample_dark_table,
    "object-during-sweep": _sample_object_during_sweep,
    "turn-beside-obstacle": _sample_turn_beside_obstacle,
    "small-step-down": _sample_small_step_down,
    "threshold-and-rug": _sample_threshold_and_rug,
    "ramp": _sample_ramp,
    "thin-leg": _sample_thin_leg,
    "glass-door": _sample_glass_door,
    "stop-command": _sample_stop_command,
    "run-stop": _sample_run_stop,
}
