"""setuptools' build backend, with the build isolation that old versions of pip lack.

In an environment with system site packages, pip 22.0 leaves those ahead of the build requirements
on sys.path. Ubuntu 22.04's setuptools 59.6 is then imported, ignores the [project] table, and
builds an empty UNKNOWN-0.0.0.
"""

import sys
from pathlib import Path

_MINIMUM_SETUPTOOLS_MAJOR = 77


def _remove_leaked_site_packages() -> None:
    isolated = [entry for entry in sys.path if "pip-build-env-" in entry]
    if isolated:
        sys.path[:] = [
            entry
            for entry in sys.path
            if entry in isolated or Path(entry).name not in ("site-packages", "dist-packages")
        ]


_remove_leaked_site_packages()

import setuptools  # noqa: E402

if int(setuptools.__version__.partition(".")[0]) < _MINIMUM_SETUPTOOLS_MAJOR:
    raise RuntimeError(
        f"vil_nav needs setuptools>={_MINIMUM_SETUPTOOLS_MAJOR} to build, but {setuptools.__file__}"
        f" is version {setuptools.__version__}. Run pip without --no-build-isolation, or run "
        "pip install --upgrade pip setuptools packaging."
    )

from setuptools.build_meta import *  # noqa: E402, F403
