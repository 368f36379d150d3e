"""The inputs from the robot's driver and its operator that permit or forbid driving."""

from collections.abc import Mapping

from vil_nav.robots.profile import DriverConfig
from vil_nav.status import NavigationFault, StatusReason


class Interlocks:
    """A takeover cancels the task. A fault only pauses it."""

    def __init__(self, driver: DriverConfig) -> None:
        self._driver = driver
        self._active_takeovers: dict[tuple[StatusReason, str], NavigationFault] = {}
        # A press that ends before the next step still counts.
        self._pending_takeover: NavigationFault | None = None
        self._joints: dict[str, float] = {}
        self._is_homed: bool | None = None
        self._mode: str | None = None

    def set_run_stop(self, pressed: bool, source: str = "") -> None:
        """Each `source` has its own state, so that one cannot release another."""
        remedy = "Release it, and give the instruction again."
        self._set_takeover(
            pressed,
            NavigationFault(StatusReason.RUN_STOP, "The run-stop was pressed.", remedy),
            source,
        )

    def set_wheel_drop(self, is_dropped: bool, source: str = "") -> None:
        message = "A wheel has dropped: the robot is lifted, or stands over an edge."
        remedy = "Put it on level floor, and give the instruction again."
        self._set_takeover(
            is_dropped, NavigationFault(StatusReason.WHEEL_DROP, message, remedy), source
        )

    def set_gamepad(self, pressed: bool) -> None:
        remedy = "Release its buttons, and give the instruction again."
        self._set_takeover(
            pressed, NavigationFault(StatusReason.GAMEPAD, "The gamepad took over.", remedy)
        )

    def set_homed(self, homed: bool) -> None:
        self._is_homed = homed

    def set_joints(self, positions: Mapping[str, float]) -> None:
        self._joints |= {name: positions[name] for name in self._driver.stowed.keys() & positions}

    def set_mode(self, mode: str) -> None:
        if self._mode == self._driver.driving_mode != mode and not self._pending_takeover:
            reason = StatusReason.RUN_STOP if "runstop" in mode else StatusReason.TAKEN_OVER
            remedy = "Give the instruction again when the robot is free."
            self._pending_takeover = NavigationFault(
                reason, f"The driver was put in {mode!r:.40} mode.", remedy
            )
        self._mode = mode

    @property
    def may_switch_mode(self) -> bool:
        is_in_resting_mode = self._mode == self._driver.resting_mode
        return is_in_resting_mode and not (self._active_takeovers or self._get_readiness_fault())

    def pop_takeover(self) -> NavigationFault | None:
        """Call this once per step."""
        pending, self._pending_takeover = self._pending_takeover, None
        return next(iter(self._active_takeovers.values()), pending)

    def get_fault(self, *, is_task_active: bool) -> NavigationFault | None:
        driver, mode = self._driver, self._mode
        if (
            fault := next(iter(self._active_takeovers.values()), None)
            or self._get_readiness_fault()
        ):
            return fault
        is_switchable = mode == driver.resting_mode and driver.mode_service and not is_task_active
        if not driver.mode_topic or mode == driver.driving_mode or is_switchable:
            return None
        if mode is None:
            return _make_no_data_fault(driver.mode_topic)
        command = f": `ros2 service call {driver.mode_service} std_srvs/srv/Trigger`"
        return NavigationFault(
            StatusReason.NOT_READY,
            f"The driver is in {mode!r:.40} mode, which ignores velocities.",
            f"Switch it to {driver.driving_mode} mode{command if driver.mode_service else ''}.",
        )

    def _get_readiness_fault(self) -> NavigationFault | None:
        if self._driver.homed_topic and self._is_homed is None:
            return _make_no_data_fault(self._driver.homed_topic)
        if self._is_homed is False:
            return NavigationFault(
                StatusReason.NOT_READY, "The robot is not homed.", "Home it, then stow it."
            )
        for name, position in self._joints.items():
            minimum, maximum = self._driver.stowed[name]
            if not minimum <= position <= maximum:
                message = (
                    f"The arm is out: {name} is {position:.2f}, outside {minimum:g} to {maximum:g}."
                )
                return NavigationFault(StatusReason.NOT_READY, message, self._driver.stow_remedy)
        return None

    def _set_takeover(self, is_active: bool, fault: NavigationFault, source: str = "") -> None:
        if is_active:
            self._active_takeovers[fault.reason, source] = self._pending_takeover = fault
        else:
            self._active_takeovers.pop((fault.reason, source), None)


def _make_no_data_fault(topic: str) -> NavigationFault:
    return NavigationFault(
        StatusReason.NO_DATA, f"Nothing has arrived on {topic}.", "Start the robot's driver."
    )
