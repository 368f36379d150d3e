"""The state machine's input."""

from dataclasses import dataclass

from vil_nav.navigation.config import NavigationConfig
from vil_nav.navigation.interlocks import Interlocks
from vil_nav.perception.frames import CameraExtrinsics
from vil_nav.robots.profile import Profile
from vil_nav.sensors.extrinsics_estimator import ExtrinsicsEstimator
from vil_nav.sensors.sensor_buffer import SensorBuffer


class CalibratingSensorBuffer(SensorBuffer):
    """A sensor buffer whose `correction` follows its own estimate of the camera extrinsics."""

    def __init__(self, profile: Profile, config: NavigationConfig) -> None:
        super().__init__(profile, config.sensor_timeout_s)
        self.extrinsics_estimator = ExtrinsicsEstimator(profile, config.fit_height, config.fit_tilt)

    def update_correction(self) -> bool:
        """Apply the current estimate to later images. Return whether `correction` changed."""
        correction = self.extrinsics_estimator.correction or CameraExtrinsics(0.0)
        has_changed, self.correction = correction != self.correction, correction
        return has_changed


@dataclass(frozen=True)
class RobotObservation:
    """The caller creates one for each robot, and fills it from messages or from a simulator.

    A step consumes its new depth images, contacts and takeovers.
    """

    sensor_buffer: CalibratingSensorBuffer
    interlocks: Interlocks

    @classmethod
    def from_profile(cls, profile: Profile, config: NavigationConfig) -> "RobotObservation":
        return cls(CalibratingSensorBuffer(profile, config), Interlocks(profile.driver))
