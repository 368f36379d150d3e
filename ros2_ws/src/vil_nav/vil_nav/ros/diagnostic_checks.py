"""The checks of `vil-nav doctor`. Each result that is not `ok` has a remedy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from rclpy.qos import ReliabilityPolicy

from vil_nav.errors import ConfigError
from vil_nav.navigation.context import StepContext
from vil_nav.navigation.head_controller import HeadController
from vil_nav.navigation.obstacle_mapper import ObstacleMapper
from vil_nav.navigation.rig_validator import RigValidator
from vil_nav.perception.cameras import get_pixel_rays
from vil_nav.perception.coverage import compute_fov_rad
from vil_nav.perception.frames import ORIGIN, PosedImage, is_measured
from vil_nav.perception.panorama import SensorSpec
from vil_nav.ros.interfaces import HEAD_TYPES, import_interface
from vil_nav.ros.ownership import get_claim_topic
from vil_nav.ros.topic_monitor import TopicMonitor
from vil_nav.ros.velocity_publisher import find_base
from vil_nav.sensors.extrinsics_estimator import measure_extrinsics_error
from vil_nav.sensors.sensor_buffer import COLOUR_TIMEOUT_S, PAIRING_TOLERANCE_S
from vil_nav.sensors.staleness import CLOCK_REMEDY, CPU_REMEDY, OVERLOADED_CPU_FRACTION
from vil_nav.status import NavigationFault

_MAX_CLOCK_SKEW_S = 0.05
_BELOW_FLOOR_M, _MAX_BELOW_FLOOR_FRACTION = 0.15, 0.1
_HEIGHT_TOLERANCE_M, _TILT_TOLERANCE_DEG = 0.05, 2.5


@dataclass(frozen=True)
class DiagnosticResult:
    check: str
    level: Literal["ok", "warning", "error"]
    message: str
    remedy: str = ""

    @classmethod
    def from_fault(
        cls, check: str, fault: NavigationFault | ConfigError | None, ok_message: str
    ) -> "DiagnosticResult":
        return (
            cls(check, "error", fault.cause, fault.remedy)
            if fault
            else cls(check, "ok", ok_message)
        )


def check_cpu(cpu_share: float) -> DiagnosticResult:
    message = f"A busy thread gets {cpu_share:.0%} of a core."
    if cpu_share >= OVERLOADED_CPU_FRACTION:
        return DiagnosticResult("cpu", "ok", message)
    return DiagnosticResult("cpu", "warning", f"The CPU is overloaded. {message}", CPU_REMEDY)


def check_topics(
    monitor: TopicMonitor, timeout_s: float, cpu: DiagnosticResult
) -> Iterator[DiagnosticResult]:
    colour_topics = {stream.topic for stream in monitor.sensor_buffer.colour}
    required_stamps = monitor.sensor_buffer.get_newest_stamps()
    handlers = {handler.topic: handler for handler in monitor.dispatcher.handlers.values()}
    for topic, handler in handlers.items():
        if topic in required_stamps or handler.message_type.endswith("CameraInfo"):
            max_age_s = max(COLOUR_TIMEOUT_S, timeout_s) if topic in colour_topics else timeout_s
            yield _check_topic(
                monitor, topic, max_age_s if topic in required_stamps else math.inf, cpu
            )
        elif handler.asserts_stop and topic not in monitor.receive_times_s:
            remedy = "If the robot has this emergency stop, start its driver or correct the name."
            yield DiagnosticResult("run-stop", "warning", f"Nothing arrives on {topic}.", remedy)
    laser = monitor.profile.laser
    if laser and laser.scan_topic not in required_stamps:
        remedy = "Start the laser scanner, if there is one: it detects obstacles at the side."
        yield DiagnosticResult(
            "laser", "warning", f"Nothing arrives on {laser.scan_topic}.", remedy
        )
    for fault in monitor.sensor_buffer.list_faults():
        yield DiagnosticResult.from_fault("data", fault, "")
    if monitor.sensor_buffer.jumps:
        message = f"The odometry jumped {monitor.sensor_buffer.jumps} times."
        remedy = "Use one continuous odometry source, not a localiser's pose."
        yield DiagnosticResult("odometry", "error", message, remedy)
    for stream in monitor.sensor_buffer.depth:
        if stream.is_frozen:
            message = f"The depth on {stream.topic} is frozen."
            yield DiagnosticResult("depth", "error", message, "Restart the camera's driver.")
    if None not in required_stamps.values():
        yield from _check_pairing(monitor)


def _check_pairing(monitor: TopicMonitor) -> Iterator[DiagnosticResult]:
    """Each topic can be fresh by itself, and yet too far from another to be combined with it."""
    ages_s = {topic: np.median(ages) for topic, ages in monitor.ages_s.items() if ages}
    if monitor.depth_images and monitor.sensor_buffer.get_frames_since(-math.inf):
        return
    if not monitor.depth_images:
        problem = "no depth image gets a pose"
        topics = monitor.sensor_buffer.get_newest_stamps(with_colour=False)
    else:
        problem = f"no colour image has depth within {PAIRING_TOLERANCE_S:g} s of its stamp"
        topics = monitor.sensor_buffer.get_newest_stamps()
    earliest, *_, latest = sorted(topics, key=lambda topic: -ages_s.get(topic, 0.0))
    if (offset_s := ages_s.get(earliest, 0.0) - ages_s.get(latest, 0.0)) > PAIRING_TOLERANCE_S:
        message = f"Clock skew: {latest} is stamped {offset_s:.2f} s ahead of {earliest}, and"
        yield DiagnosticResult("stamps", "error", f"{message} {problem}.", CLOCK_REMEDY)


def _check_topic(
    monitor: TopicMonitor, topic: str, max_age_s: float, cpu: DiagnosticResult
) -> DiagnosticResult:
    expected = monitor.dispatcher.handlers[topic].message_type
    names = monitor.profile.list_topic_names(topic)
    publishers = [p for name in names for p in monitor.node.get_publishers_info_by_topic(name)]
    remedy = "Start its driver, or correct the name in the robot's profile."
    if any(stream.topic == topic for stream in monitor.sensor_buffer.depth):
        remedy = monitor.profile.rig.no_depth_remedy
    if not publishers:
        return DiagnosticResult(topic, "error", "Nothing publishes it.", remedy)
    if expected not in (types := {publisher.topic_type for publisher in publishers}):
        return DiagnosticResult(topic, "error", f"It carries {min(types)}, not {expected}.", remedy)
    receive_times_s = monitor.receive_times_s[topic]
    if len(receive_times_s) < (1 if max_age_s == math.inf else 2):
        return DiagnosticResult(topic, "error", "It is advertised, but silent.", remedy)
    if max_age_s == math.inf:
        return DiagnosticResult(topic, "ok", "It arrives.")
    gaps_s, age_s = np.diff(receive_times_s), float(np.median(monitor.ages_s[topic]))
    is_reliable = publishers[0].qos_profile.reliability == ReliabilityPolicy.RELIABLE
    qos = "reliable" if is_reliable else "best effort"
    message = f"{1 / gaps_s.mean():.0f} Hz used, {qos}, stamped {age_s:.2f} s before arrival."
    if age_s < -_MAX_CLOCK_SKEW_S:
        skew = f"Clock skew: its stamps are {-age_s:.2f} s ahead of this computer's clock."
        return DiagnosticResult(topic, "error", f"{message} {skew}", CLOCK_REMEDY)
    cause, remedy = "", "Raise its rate or lower its resolution, and keep images off Wi-Fi."
    if cpu.level != "ok":
        cause, remedy = f" {cpu.message}", cpu.remedy
    elif monitor.dispatcher.handlers[topic].is_image and not is_reliable:
        remedy = f"Make its publisher reliable: best effort loses images over 512 KiB. {remedy}"
    if (min_age_s := min(monitor.ages_s[topic])) >= max_age_s:
        skew = (
            f"Clock skew or transport delay: its stamps are at least {min_age_s:.2f} s behind "
            f"this computer's clock, which exceeds the timeout of {max_age_s:g} s."
        )
        return DiagnosticResult(topic, "error", f"{message} {skew}{cause}", CLOCK_REMEDY)
    gaps_s = np.append(gaps_s, silence_s := monitor.end_time_s - receive_times_s[-1])
    if gaps_s.max() + age_s > max_age_s:
        is_stale = np.median(gaps_s) + age_s > max_age_s or silence_s > 2 * max_age_s
        return DiagnosticResult(
            topic,
            "error" if is_stale else "warning",
            f"{message} With gaps of up to {gaps_s.max():.2f} s and a timeout of {max_age_s:g} s, "
            f"the robot would stop repeatedly.{cause}",
            remedy,
        )
    return DiagnosticResult(topic, "ok", message)


def check_commands(monitor: TopicMonitor) -> Iterator[DiagnosticResult]:
    profile = monitor.profile
    if endpoint := find_base(monitor.node, profile):
        message = f"It subscribes to {endpoint.message_class.__name__} on {endpoint.topic}."
        yield DiagnosticResult("base", "ok", message)
        for owner in monitor.node.get_publishers_info_by_topic(get_claim_topic(endpoint.topic)):
            name = f"{owner.node_namespace.rstrip('/')}/{owner.node_name}"
            message = f"The navigator {name} drives it, so another would refuse to start."
            yield DiagnosticResult(
                "base owner", "warning", message, "Use that navigator, or end it."
            )
    else:
        message = f"Nothing listens for Twist or TwistStamped on {profile.base.velocity_topic}."
        yield DiagnosticResult(
            "base", "error", message, "Start the base's driver, or correct the profile."
        )
    fault = monitor.subscriber.get_fault() or monitor.subscriber.check_stop_topics()
    fault = fault or monitor.interlocks.get_fault(is_task_active=False)
    yield DiagnosticResult.from_fault("driver", fault, "Nothing that it reports forbids driving.")
    if contacts := monitor.sensor_buffer.pop_contacts():
        message = f"Triggered now: {', '.join(sorted({contact.sensor for contact in contacts}))}."
        yield DiagnosticResult("contact sensors", "error", message, "Move the robot into the open.")
    service = profile.driver.mode_service
    if service and monitor.interlocks.may_switch_mode and service not in _list_services(monitor):
        message = f"The driver is in its resting mode, and does not offer {service}."
        yield DiagnosticResult(
            "mode", "error", message, "Correct driver.mode_service in the profile."
        )
    if not (head := profile.head):
        return
    try:
        import_interface(HEAD_TYPES[head.interface])
    except ConfigError as error:
        yield DiagnosticResult.from_fault("head", error, "")
        return
    node, topic = monitor.node, head.command_topic
    if node.count_subscribers(topic) or node.count_publishers(f"{topic}/_action/status"):
        yield DiagnosticResult("head", "ok", f"It accepts commands on {topic}.")
    else:
        yield DiagnosticResult(
            "head", "error", f"Nothing listens on {topic}.", "Start the robot's driver."
        )


def _list_services(monitor: TopicMonitor) -> list[str]:
    return [name for name, _ in monitor.node.get_service_names_and_types()]


def check_camera(
    monitor: TopicMonitor, sensor_spec: SensorSpec | None
) -> Iterator[DiagnosticResult]:
    sensor_buffer, profile = monitor.sensor_buffer, monitor.profile
    if not (monitor.depth_images and all(stream.images for stream in sensor_buffer.depth)):
        return
    context = StepContext(profile)
    context.begin_step(monitor.observation, now_s=0.0)
    head_controller = HeadController(context)
    rig_validator = RigValidator(context, head_controller)
    obstacle_mapper = ObstacleMapper(context, rig_validator, start_area_clear=False)
    if fault := obstacle_mapper.get_fault():
        yield DiagnosticResult.from_fault("depth", fault, "")
    yield _check_floor(monitor)
    sensor_buffer.update_correction()
    try:
        rig_validator.check_rig()
    except NavigationFault as fault:
        yield DiagnosticResult.from_fault("blind radius", fault, "")
    else:
        blind_radius_m = rig_validator.compute_floor_blind_radius_m()
        message = f"While driving, the floor is in view from {blind_radius_m:.1f} m."
        if profile.head or blind_radius_m <= profile.base.radius_m:
            yield DiagnosticResult("blind radius", "ok", message)
        else:
            yield DiagnosticResult(
                "blind radius", "warning", message, obstacle_mapper.get_blocked_fault().remedy
            )
    if sensor_spec:
        yield _check_coverage(monitor, head_controller, sensor_spec)
        min_m, max_m = sensor_spec.height_range_m
        message = (
            f"It is {profile.rig.height_m:g} m; the model's range is {min_m:g} to {max_m:g} m."
        )
        if min_m <= profile.rig.height_m <= max_m:
            yield DiagnosticResult("camera height", "ok", message)
        else:
            yield DiagnosticResult(
                "camera height", "warning", message, "Post-train the model for it."
            )


def _check_floor(monitor: TopicMonitor) -> DiagnosticResult:
    """Apply the node's extrinsics estimator to the one heading that is in view."""
    estimator = monitor.sensor_buffer.extrinsics_estimator
    errors = [
        error
        for error in map(measure_extrinsics_error, monitor.depth_images[-12:])
        if error is not None
    ]
    if (
        not errors
        and (fraction := _measure_below_floor_fraction(monitor.depth_images[-1]))
        > _MAX_BELOW_FLOOR_FRACTION
    ):
        rig = monitor.profile.rig
        return DiagnosticResult(
            "floor",
            "error",
            f"With the camera set as {rig.height_m:g} m and {rig.tilt_deg:g} degrees, "
            f"{fraction:.0%} of the depth image lies under the floor, and no floor is in view.",
            "Measure camera_height and camera_tilt (positive up), and tilt the camera down.",
        )
    if not errors:
        remedy = "Face the camera toward open floor, and run this again."
        message = "No floor is in view to check the pose against."
        # A head can look down, and a base can turn, so the node may still observe floor.
        return DiagnosticResult("floor", "warning", message, remedy)
    estimator.apply_error(error := np.median(errors, axis=0))
    if fault := estimator.fault:
        remedy = f"{fault.remedy} If furniture fills the view, face open floor and run this again."
        return DiagnosticResult("floor", "error", fault.cause, remedy)
    rig, height_m, tilt_deg = monitor.profile.rig, error[0], math.degrees(error[1])
    message = (
        f"The camera is set as {rig.height_m:g} m and {rig.tilt_deg:g} degrees; the floor gives "
        f"{rig.height_m + height_m:.2f} m and {rig.tilt_deg + tilt_deg:.1f}."
    )
    if estimator.is_fitting or (
        abs(height_m) < _HEIGHT_TOLERANCE_M and abs(tilt_deg) < _TILT_TOLERANCE_DEG
    ):
        return DiagnosticResult("floor", "ok", message)
    return DiagnosticResult(
        "floor", "warning", message, "Use camera_height:=auto camera_tilt:=auto."
    )


def _measure_below_floor_fraction(image: PosedImage) -> float:
    """The fraction of pixels that the stated camera pose puts well under the floor."""
    position, rotation = image.mount.compute_pose(ORIGIN)
    depth_m = np.where(is_measured(image.pixels), image.pixels, 0)
    heights_m = position[2] + (get_pixel_rays(image.camera) @ rotation[2]) * depth_m
    return float(np.mean(heights_m < -_BELOW_FLOOR_M))


def _check_coverage(
    monitor: TopicMonitor, head_controller: HeadController, sensor_spec: SensorSpec
) -> DiagnosticResult:
    hfov_deg, vfov_deg = np.degrees(compute_fov_rad(*monitor.sensor_buffer.list_cameras()[0]))
    rows_deg = np.degrees(head_controller.compute_row_tilts_rad(sensor_spec))
    band_deg = vfov_deg + np.ptp(rows_deg)
    required_deg = math.degrees(sensor_spec.narrowest_view_rad or sensor_spec.hfov_rad)
    message = (
        f"Each camera sees {hfov_deg:.0f} by {vfov_deg:.0f} degrees. A panorama covers a band of "
        f"{band_deg:.0f}, and the model was trained on {required_deg:.0f} or more."
    )
    if band_deg >= 0.85 * required_deg:
        return DiagnosticResult("view coverage", "ok", message)
    remedy = "The rest is inpainted. Use the default model, or a wider camera."
    return DiagnosticResult("view coverage", "warning", message, remedy)
