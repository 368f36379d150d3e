"""Errors for optional dependencies that are not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from vil_nav.errors import ConfigError

_MODULES_BY_EXTRA = {
    "cpu": ("onnxruntime",),
    "sim": ("embreex", "trimesh", "PIL", "tqdm", "av", "jinja2"),
    "ros": ("rclpy", "std_msgs", "std_srvs", "sensor_msgs", "nav_msgs", "visualization_msgs"),
    "train": ("torch", "timm", "onnxscript", "onnx_ir", "psutil", "tensorboard", "vil_train"),
}


@contextmanager
def missing_extra_as_error() -> Iterator[None]:
    """Convert a ModuleNotFoundError to a ConfigError that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        for extra, modules in _MODULES_BY_EXTRA.items():
            if error.name in modules:
                raise ConfigError(
                    f"This needs {error.name}, which is not installed.",
                    f"Install vil-nav with its '{extra}' extra: pip install '.[{extra}]' in a "
                    "checkout.",
                ) from error
        raise
