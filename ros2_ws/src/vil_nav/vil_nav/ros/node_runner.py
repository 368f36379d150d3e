"""Start-up and shutdown of a node's process."""

import signal
import sys
from collections.abc import Callable
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from vil_nav.blas_threads import limit_blas_threads
from vil_nav.config.yaml_loader import validate_config
from vil_nav.errors import VilNavError
from vil_nav.extras import missing_extra_as_error
from vil_nav.ros.node_parameters import NodeParameters
from vil_nav.ros.supervisor import watch_supervisor


def read_parameters(node: Node) -> NodeParameters:
    """Validate the provided parameters, declare the others, and reject later changes."""
    provided = {name: node.get_parameter(name).value for name in node.get_parameters_by_prefix("")}
    provided.pop("start_type_description_service", None)  # rclpy's own, from Iron on.
    parameters = validate_config(NodeParameters, provided, "Parameters")
    for name, value in parameters.as_parameters().items():
        if name not in provided:
            description = NodeParameters.model_fields[name].description
            node.declare_parameter(name, value, ParameterDescriptor(description=description))
    rejection = SetParametersResult(successful=False, reason="Restart the node to change this.")
    node.add_on_set_parameters_callback(lambda _: rejection)
    return parameters


def run_node(name: str, build: Callable[[Node, NodeParameters], Any]) -> None:
    """Spin until a termination signal, or until the supervising process exits.

    What `build` returns is closed while it can still publish.
    """
    is_stopping = is_building = False

    def handle_signal(*_: Any) -> None:
        nonlocal is_stopping, is_building
        is_stopping = True
        if is_building:  # Nothing moves yet, and a model download can take minutes.
            is_building = False
            sys.exit(0)

    signal.signal(signal.SIGINT, handle_signal)
    signal.signal(signal.SIGTERM, handle_signal)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # nohup sets SIG_IGN.
        signal.signal(signal.SIGHUP, handle_signal)
    # rclpy's own handlers would shut the context down before a last zero velocity went out.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name, automatically_declare_parameters_from_overrides=True)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        is_building = True
        watch_supervisor()
        with missing_extra_as_error():
            application = build(node, read_parameters(node))
        is_building = False
        limit_blas_threads()  # By now the application has loaded its libraries.
        try:
            while not is_stopping:
                executor.spin_once(timeout_sec=0.1)
        finally:
            application.close()
            for _ in range(5):  # Sends any pending action result.
                executor.spin_once(timeout_sec=0.02)
    except VilNavError as error:
        node.get_logger().fatal(str(error))
        sys.exit(1)
    finally:
        is_building = False
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
