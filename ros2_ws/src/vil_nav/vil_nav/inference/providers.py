"""The execution providers, with their options, that run a graph on a device."""

from pathlib import Path

from vil_nav.inference.backbones import get_cache_directory
from vil_nav.perception.panorama import VIEW_COUNT

PROVIDERS = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
# The defaults double the memory arena as it grows, and reserve cuDNN's largest workspace. Both
# take memory that a second process on the GPU needs.
_CUDA_OPTIONS = {
    "arena_extend_strategy": "kSameAsRequested",
    "cudnn_conv_algo_search": "HEURISTIC",
    "cudnn_conv_use_max_workspace": "0",
}
ProviderOptions = dict[str, dict[str, str]]


def select_providers(graph: Path, device: str, gpu_index: int) -> ProviderOptions:
    """Return options by provider, in priority order. A later one runs what an earlier lacks.

    TensorRT rebuilds its engine during inference whenever an input exceeds the shapes of
    earlier calls, so a graph whose shapes have no known bounds runs on CUDA.
    """
    providers: ProviderOptions = {PROVIDERS["cpu"]: {}}
    if device == "cpu":
        return providers
    device_options = {"device_id": str(gpu_index)}
    providers = {PROVIDERS["cuda"]: device_options | _CUDA_OPTIONS} | providers
    if device == "cuda" or (profile := _create_shape_profile(graph)) is None:
        return providers
    cache_options = {
        "trt_engine_cache_enable": "True",
        "trt_engine_cache_path": str(get_cache_directory()),
    }
    return {PROVIDERS["tensorrt"]: device_options | cache_options | profile} | providers


def _create_shape_profile(graph: Path) -> dict[str, str] | None:
    """Empty for static shapes, 1 to 12 views for an image encoder, and otherwise None."""
    import onnx

    model = onnx.load(graph, load_external_data=False).graph
    constants = {initializer.name for initializer in model.initializer}
    # A symbolic dimension has dim_value 0.
    shapes = {
        value.name: [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
        for value in model.input
        if value.name not in constants
    }
    if all(size > 0 for shape in shapes.values() for size in shape):
        return {}
    view_shape = shapes.get("input", [])[1:]
    if len(shapes) > 1 or len(view_shape) < 2 or min(view_shape) <= 0:
        return None
    view_counts = {"min": 1, "opt": VIEW_COUNT, "max": VIEW_COUNT}
    return {
        f"trt_profile_{bound}_shapes": "input:" + "x".join(map(str, [count, *view_shape]))
        for bound, count in view_counts.items()
    }
