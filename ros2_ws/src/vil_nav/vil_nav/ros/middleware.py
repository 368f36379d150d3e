"""Fast DDS settings, which it reads from the environment when a ROS context starts."""

import atexit
import os
import re
import tempfile
from pathlib import Path

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_CLIENT_PROTOCOL = re.compile(rb"(<discoveryProtocol>\s*)CLIENT(?=\s*<)")


def enable_graph_discovery() -> None:
    """Make this process and its children super clients, if they use a Discovery Server.

    A plain client is told only of topics for which it has an endpoint, and the robot, its base
    and its publishers' QoS are all found in the ROS graph before any endpoint exists.
    """
    if os.environ.get("ROS_DISCOVERY_SERVER"):
        os.environ["ROS_SUPER_CLIENT"] = "TRUE"
    for variable in _PROFILE_VARIABLES:
        try:
            profile = Path(os.environ[variable]).read_bytes()
        except (KeyError, OSError):  # Fast DDS itself reports a file that it cannot read.
            continue
        profile, client_count = _CLIENT_PROTOCOL.subn(rb"\1SUPER_CLIENT", profile)
        if client_count:
            with tempfile.NamedTemporaryFile(
                prefix="vil_nav_", suffix=".xml", delete=False
            ) as copy:
                copy.write(profile)
            atexit.register(Path(copy.name).unlink, missing_ok=True)
            os.environ[variable] = copy.name
