"""Exceptions for failures that a user can correct. Each has a cause and a remedy."""

import errno
import os

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_disk_full(error: BaseException) -> bool:
    """Whether `error` reports a full disk, an exceeded quota or the file size limit."""
    # Match the text, because the exceptions of native libraries have no errno.
    return any(os.strerror(code) in str(error) for code in _DISK_FULL_ERRNOS)


class VilNavError(Exception):
    """Shown to the user as one message, without a traceback."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


class InstructionError(VilNavError):
    """The instruction cannot be followed as written."""


class UnsupportedInstructionError(InstructionError):
    """The text asks for nothing that the robot can do."""


class UnsupportedLanguageError(UnsupportedInstructionError):
    """The text is not in English."""


class BundleError(VilNavError):
    """A model bundle is missing, corrupt or of an unknown format."""


class DeviceError(VilNavError):
    """The requested inference device is not available."""


class SensorError(VilNavError):
    """An image or a pose cannot be used."""


class ConfigError(VilNavError):
    """An option, a parameter or a configuration file is invalid."""


class SimulatorError(VilNavError):
    """A simulator is missing, hung or crashed."""
