"""The message packages that are built for simulated robots."""

from pathlib import Path

import pytest
from rclpy.serialization import deserialize_message, serialize_message

from vil_nav.ros.interfaces import import_interface
from vil_sim.ros.vendor_types import DEFINITIONS, build_packages

PACKAGES = [
    *sorted(DEFINITIONS.iterdir()),
    Path(__file__).parents[2] / "ros2_ws/src/vil_nav_interfaces",
]


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_every_built_type_can_be_serialized(package):
    build_packages([package])
    definitions = [*package.glob("msg/*.msg"), *package.glob("action/*.action")]
    assert definitions
    for path in definitions:
        interface = import_interface(f"{package.name}/{path.parent.name}/{path.stem}")
        message_type = interface.Goal if path.suffix == ".action" else interface
        message = message_type()
        assert deserialize_message(serialize_message(message), message_type) == message
