"""Atomic writes: after a kill or a power failure, a path has its old or its new content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from vil_nav.errors import ConfigError, is_disk_full


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        # Report `path` instead of `temporary_path`, which the user never gave.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def check_unused(path: Path) -> None:
    """Raise ConfigError unless `path` is absent or an empty directory."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ConfigError(f"{path} exists and is not empty.", "Remove it, or choose another --out.")


@contextmanager
def create_directory_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary directory, and rename it to `path` if the block succeeds.

    `path` must be absent or an empty directory.
    """
    check_unused(path)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as temporary_directory:
        temporary_path = Path(temporary_directory) / "partial"
        temporary_path.mkdir()
        try:
            yield temporary_path
        except OSError as error:
            if is_disk_full(error):
                raise OSError(error.errno, error.strerror, str(path)) from error
            raise
        temporary_path.replace(path)
