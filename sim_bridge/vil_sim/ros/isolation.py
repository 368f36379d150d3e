"""A ROS domain for a simulation alone, so that it can never command a real robot."""

import os
import socket
from functools import cache

from vil_nav.errors import SimulatorError

_DOMAINS = range(1, 100)


def isolate_ros() -> None:
    """Keep this process and its children off the network, and out of the user's ROS domain."""
    _, domain = _claim_domain()
    os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":  # It knows no discovery range.
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ.pop("ROS_DISCOVERY_SERVER", None)


@cache
def _claim_domain() -> tuple[socket.socket, int]:
    """The socket's name holds the domain against other simulations until this process ends."""
    claim = socket.socket(socket.AF_UNIX)
    for domain in sorted(_DOMAINS, key=lambda each: (each - os.getpid()) % len(_DOMAINS)):
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        try:
            claim.bind(f"\0vil_nav_domain_{domain}")
        except OSError:
            continue
        return claim, domain
    raise SimulatorError("Other simulations hold every ROS domain.", "End some of them.")
