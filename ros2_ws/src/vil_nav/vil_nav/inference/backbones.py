"""Frozen pretrained backbones: ONNX graphs whose weights are downloaded from Hugging Face."""

import os
from pathlib import Path

import platformdirs

from vil_nav.errors import BundleError, is_disk_full
from vil_nav.inference.manifest import HubFile, compute_file_sha256

CACHE_VARIABLE = "VIL_NAV_CACHE"


def get_cache_directory() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("vil_nav"))


def download_file(source: HubFile) -> Path:
    from huggingface_hub import hf_hub_download  # Slow to import, and rarely needed.

    try:
        path = Path(hf_hub_download(source.repository, source.filename))
    except Exception as error:  # The client raises its own errors and its HTTP library's.
        if is_disk_full(error):
            raise BundleError(
                f"{source.repository} does not fit in the Hugging Face cache: {error}.",
                "Free disk space, or set HF_HOME to a directory that has enough.",
            ) from error
        raise BundleError(
            f"{source.repository} could not be downloaded from Hugging Face "
            f"({type(error).__name__}).",
            "Connect once, or run `vil-nav fetch --out DIR` on a machine with a network and "
            "use that directory as the model.",
        ) from error
    if compute_file_sha256(path) != source.sha256:
        raise BundleError(
            f"{path} is not the file of {source.repository} that this model was trained on.",
            "Delete it to download it again, or use a bundle written by `vil-nav fetch`.",
        )
    return path


def insert_weights(graph_path: Path, weights_path: Path, output_path: Path) -> None:
    """Replace each graph input that has a tensor of its name in `weights_path` by that tensor."""
    import onnx
    import onnxruntime
    from safetensors import safe_open

    model = onnx.load(graph_path, load_external_data=False)
    with safe_open(weights_path, "numpy") as weights:
        tensor_names = set(weights.keys())
        for value in [value for value in model.graph.input if value.name in tensor_names]:
            tensor = onnx.numpy_helper.from_array(weights.get_tensor(value.name), value.name)
            model.graph.initializer.append(tensor)
            model.graph.input.remove(value)
    # Constant folding removes the transposes of the weights, which allows their quantisation.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(output_path)
    options.log_severity_level = 4
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class, and carry no errno.
        # If its write failed, this write fails too, and raises the OSError with the cause.
        with output_path.open("ab") as file:
            file.write(bytes(2**20))
        raise BundleError(f"{graph_path} cannot be built: {error}", "Export it again.") from error
