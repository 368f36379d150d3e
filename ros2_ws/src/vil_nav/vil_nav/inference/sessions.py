"""ONNX Runtime sessions, and the choice of device."""

import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from vil_nav.errors import BundleError, DeviceError
from vil_nav.geometry import Array
from vil_nav.inference.gpus import select_gpu_index
from vil_nav.inference.providers import PROVIDERS, ProviderOptions, select_providers
from vil_nav.perception.panorama import VIEW_COUNT

T = TypeVar("T")
# TensorRT is opt-in: it is a separate install, and builds its engines at the first load.
_AUTO_DEVICES = ("cuda", "cpu")
_GPU_REMEDY = "Install vil_nav's gpu extra with its NVIDIA libraries, or use device cpu."
# More threads gain little on networks this small, and the robot's other nodes need the CPU.
_MAX_DEFAULT_THREADS = 4


def get_default_thread_count(reserved_core_count: int = 0) -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    core_count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min(_MAX_DEFAULT_THREADS, max(core_count - reserved_core_count, 1))


def _import_runtime() -> Any:
    try:
        import onnxruntime  # Optional, so that a robot installs only one build.
    except ImportError:
        raise DeviceError(
            "ONNX Runtime is not installed.", "Install vil_nav with its cpu or its gpu extra."
        ) from None
    return onnxruntime


@cache
def _preload_gpu_libraries() -> None:
    """The CUDA and cuDNN wheels are not on the dynamic loader's search path."""
    if hasattr(runtime := _import_runtime(), "preload_dlls"):  # Since ONNX Runtime 1.21.
        runtime.preload_dlls()


def list_candidate_devices(device: str) -> list[str]:
    """Return the devices to try, in order: several for `auto`, otherwise only `device`."""
    device = device.strip().lower()
    if device != "auto" and device not in PROVIDERS:
        raise DeviceError(f"Unknown device {device!r}.", "Use auto, cpu, cuda or tensorrt.")
    available_providers = _import_runtime().get_available_providers()
    requested = _AUTO_DEVICES if device == "auto" else (device,)
    candidates = [name for name in requested if PROVIDERS[name] in available_providers]
    if not candidates:
        raise DeviceError(f"This ONNX Runtime has no support for device {device}.", _GPU_REMEDY)
    return candidates


def load_on_first_device(load: Callable[[str], T], device: str) -> T:
    """Call `load` with each candidate for `device` until one raises no DeviceError."""
    *preferred_devices, fallback_device = list_candidate_devices(device)
    for name in preferred_devices:
        try:
            return load(name)
        except DeviceError as error:
            logging.getLogger(__name__).warning("%s Trying the next device.", error.cause)
    return load(fallback_device)


def _create_session(graph: Path, options: Any, providers: ProviderOptions) -> Any:
    primary_provider = next(iter(providers))
    try:
        session = _import_runtime().InferenceSession(
            str(graph), options, list(providers), list(providers.values()), enable_fallback=False
        )
    except Exception as error:  # ONNX Runtime's errors share no base class.
        if primary_provider == PROVIDERS["cpu"]:
            raise BundleError(f"{graph} cannot be run: {error}", "Export it again.") from error
        if "trt_profile_min_shapes" not in providers[primary_provider]:
            raise DeviceError(f"{primary_provider} did not start: {error}", _GPU_REMEDY) from error
        # If TensorRT takes only parts of the graph, the profile lacks the inputs of those parts.
        logging.getLogger(__name__).warning("%s runs on CUDA: %s", graph.name, error)
        return _create_session(graph, options, dict(list(providers.items())[1:]))
    if session.get_providers()[0] != primary_provider:
        raise DeviceError(f"{primary_provider} did not start.", _GPU_REMEDY)
    return session


class OnnxSession:
    """One graph, called with named inputs. It returns its output, or a tuple of its outputs."""

    def __init__(
        self, graph: Path, device: str, threads: int, disable_prepacking: bool = False
    ) -> None:
        self._gpu_index = None if device == "cpu" else select_gpu_index()
        if device != "cpu":
            _preload_gpu_libraries()
        options = _import_runtime().SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Threads that spin between runs would starve the control loop and the other sessions.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Prepacking speeds up each run slightly, but copies the weights during loading.
        options.add_session_config_entry("session.disable_prepacking", str(int(disable_prepacking)))
        providers = select_providers(graph, device, self._gpu_index or 0)
        self._session = _create_session(graph, options, providers)
        self._input_names = [value.name for value in self._session.get_inputs()]
        self.has_fixed_batch_size = isinstance(self._session.get_inputs()[0].shape[0], int)
        if self._session.get_providers()[0] == PROVIDERS["tensorrt"]:
            self._build_engines()

    def _build_engines(self) -> None:
        """TensorRT defers a subgraph whose shapes it cannot infer until the first run."""
        inputs = {}
        for value in self._session.get_inputs():
            element_type = value.type.removeprefix("tensor(").removesuffix(")")
            shape = [size if isinstance(size, int) else VIEW_COUNT for size in value.shape]
            inputs[value.name] = np.zeros(shape, "f4" if element_type == "float" else element_type)
        try:
            self._session.run(None, inputs)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise DeviceError(f"TensorRT built no engine: {error}", "Use device cuda.") from error

    def bind_inputs(self, values: Array) -> Any:
        """Prepare `values` as an input of many calls, by copying them to the GPU, if any, once."""
        if self._gpu_index is None:
            return values
        return _import_runtime().OrtValue.ortvalue_from_numpy(values, "cuda", self._gpu_index)

    def __call__(self, **inputs: Any) -> Any:
        # The exporter drops the inputs that a network never reads.
        graph_inputs = {name: inputs[name] for name in self._input_names}
        outputs = (
            self._session.run(None, graph_inputs)
            if self._gpu_index is None
            else self._run_with_io_binding(graph_inputs)
        )
        return tuple(outputs) if len(outputs) > 1 else outputs[0]

    def _run_with_io_binding(self, inputs: dict[str, Any]) -> list[Array]:
        binding = self._session.io_binding()
        for name, values in inputs.items():
            if isinstance(values, np.ndarray):
                inputs[name] = np.ascontiguousarray(values)  # The binding borrows its memory.
                binding.bind_cpu_input(name, inputs[name])
            else:
                binding.bind_ortvalue_input(name, values)
        for output in self._session.get_outputs():
            binding.bind_output(output.name, "cuda", self._gpu_index)
        self._session.run_with_iobinding(binding)
        return list(binding.copy_outputs_to_cpu())
