"""The GPU options passed to ONNX Runtime. A mock records them, and runs graphs on the CPU."""

from types import SimpleNamespace

import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

from vil_nav.errors import ConfigError, DeviceError
from vil_nav.inference import gpus, sessions
from vil_nav.inference.sessions import PROVIDERS, OnnxSession, list_candidate_devices

TENSORRT, CUDA, CPU = PROVIDERS.values()


@pytest.fixture
def runtime(monkeypatch):
    state = SimpleNamespace(events=[], providers={}, failing_provider=None)

    class RecordingSession(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers, provider_options, **keywords):
            state.events.append("create")
            if providers[0] == state.failing_provider:
                raise RuntimeError("provider failure")
            state.providers = dict(zip(providers, provider_options, strict=True))
            super().__init__(graph, options, [CPU], **keywords)

        def get_providers(self):
            return list(state.providers)

        def run(self, *arguments):
            state.events.append("run")
            return super().run(*arguments)

    monkeypatch.setattr(onnxruntime, "InferenceSession", RecordingSession)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [TENSORRT, CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: state.events.append("preload"))
    sessions._preload_gpu_libraries.cache_clear()
    yield state
    sessions._preload_gpu_libraries.cache_clear()


def write_graph(directory, shape):
    values = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in ("input", "y")
    ]
    node = helper.make_node("Relu", ["input"], ["y"])
    graph = helper.make_graph([node], "graph", values[:1], values[1:])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, directory / "graph.onnx")
    return directory / "graph.onnx"


def test_auto_is_cuda_and_then_the_cpu(runtime):
    assert list_candidate_devices("auto") == ["cuda", "cpu"]
    assert list_candidate_devices("TensorRT") == ["tensorrt"]


def test_libraries_are_preloaded_once_before_the_first_gpu_session(runtime, tmp_path):
    for device in ("cpu", "cuda", "cuda"):
        OnnxSession(write_graph(tmp_path, [1]), device, 1)
    assert runtime.events == ["create", "preload", "create", "create"]
    assert list(runtime.providers) == [CUDA, CPU]


@pytest.mark.parametrize(
    ("shape", "provider", "max_shape"),
    [
        ([12, 8, 8], TENSORRT, None),
        (["views", 8, 8, 3], TENSORRT, "input:12x8x8x3"),
        ([1, "words", 8], CUDA, None),
        (["nodes", 8], CUDA, None),
    ],
)
def test_tensorrt_gets_only_bounded_shapes_and_runs_them_at_load(
    runtime, tmp_path, shape, provider, max_shape
):
    OnnxSession(write_graph(tmp_path, shape), "tensorrt", 1)
    assert next(iter(runtime.providers)) == provider
    assert runtime.providers[provider].get("trt_profile_max_shapes") == max_shape
    assert ("run" in runtime.events) == (provider == TENSORRT)


def test_only_a_graph_with_a_rejected_profile_falls_back_to_cuda(runtime, tmp_path):
    runtime.failing_provider = TENSORRT
    OnnxSession(write_graph(tmp_path, ["views", 8, 8]), "tensorrt", 1)
    assert list(runtime.providers) == [CUDA, CPU]
    with pytest.raises(DeviceError, match="provider failure"):
        OnnxSession(write_graph(tmp_path, [12, 8, 8]), "tensorrt", 1)


@pytest.mark.parametrize(("gpu_count", "expected"), [(1, "0000"), (2, "0101"), (4, "0123")])
def test_processes_share_the_gpus(runtime, tmp_path, monkeypatch, gpu_count, expected):
    monkeypatch.setattr(gpus, "count_gpus", lambda: gpu_count)
    for local_rank, device_id in enumerate(expected):
        monkeypatch.setenv("LOCAL_RANK", str(local_rank))
        OnnxSession(write_graph(tmp_path, [1]), "cuda", 1)
        assert runtime.providers[CUDA]["device_id"] == device_id


def test_invalid_local_rank_error_states_the_value(monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "first")
    with pytest.raises(ConfigError, match="LOCAL_RANK is 'first'"):
        gpus.select_gpu_index()
