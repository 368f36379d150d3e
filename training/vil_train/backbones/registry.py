"""Files from Hugging Face: the tokenizers, and the compact size's frozen backbones.

On a CPU, training runs the same int8 graphs as the robot. A GPU runs the modules in fp16.
"""

import json
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from vil_nav.geometry import Array
from vil_nav.inference.backbones import download_file
from vil_nav.inference.manifest import HubFile
from vil_nav.inference.precision import get_cached_graph
from vil_nav.inference.sessions import OnnxSession
from vil_nav.inference.tokenizer import InstructionTokenizer
from vil_train import distributed
from vil_train.export.graph_cache import load_or_export_graph
from vil_train.export.onnx_export import Tensors, export_without_weights
from vil_train.networks.config import XLM_VOCABULARY, NetworkConfig
from vil_train.networks.text import MiniLmBackbone

DINO_WEIGHTS = HubFile(
    repository="facebook/dinov2-small",
    filename="model.safetensors",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    licence="Apache-2.0",
)
MINILM_WEIGHTS = HubFile(
    repository="sentence-transformers/all-MiniLM-L6-v2",
    filename="model.safetensors",
    sha256="53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    licence="Apache-2.0",
)
DETR_WEIGHTS = HubFile(
    repository="facebook/detr-resnet-50",
    filename="model.safetensors",
    sha256="830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    licence="Apache-2.0",
)
_DETR_CONFIG = HubFile(
    repository=DETR_WEIGHTS.repository,
    filename="config.json",
    sha256="e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6",
)
_MINILM_TOKENIZER = HubFile(
    repository=MINILM_WEIGHTS.repository,
    filename="tokenizer.json",
    sha256="be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    licence="Apache-2.0",
)
_BERT_TOKENIZER = HubFile(
    repository="google-bert/bert-base-uncased",
    filename="tokenizer.json",
    sha256="ce64fce797c24f68df90b40a3f74f579b336a493db14bd583fd520ea0d8c9a98",
    licence="Apache-2.0",
)
_XLM_TOKENIZER = HubFile(
    repository="FacebookAI/xlm-roberta-base",
    filename="tokenizer.json",
    sha256="a898ea75433890f6610f4e470b8ebeb0c21dce5c8dd61f892eb09eb5919d2e2c",
    licence="MIT",
)


def get_tokenizer_file(config: NetworkConfig) -> HubFile:
    if config.text_backbone == "minilm":
        return _MINILM_TOKENIZER
    return _XLM_TOKENIZER if config.vocabulary == XLM_VOCABULARY else _BERT_TOKENIZER


def create_tokenizer(config: NetworkConfig) -> InstructionTokenizer:
    return InstructionTokenizer(
        download_file(get_tokenizer_file(config)), config.conventions.max_tokens
    )


@dataclass
class Backbone:
    """A frozen network. `create_module` runs only if torch needs it: a cached graph does not.

    A module whose state dict differs from the tensors of `weights` has a `convert_weights` method.
    """

    create_module: Callable[[], nn.Module]
    weights: HubFile
    example_input: Tensor
    dynamic_axes: dict[int, str]
    _session_by_thread_count: dict[int, OnnxSession] = field(default_factory=dict, init=False)

    @cached_property
    def graph(self) -> bytes:
        """The ONNX graph, whose weights are inputs that have the names in the file of `weights`."""
        cache_key = [self.weights.sha256, self.example_input.shape, self.dynamic_axes]
        return load_or_export_graph(cache_key, self._export_graph)

    def _export_graph(self) -> bytes:
        module, tensors = self.pretrained_module, load_file(download_file(self.weights))
        inputs, axes = {"input": self.example_input}, {"input": self.dynamic_axes}
        return export_without_weights(
            module, inputs, axes, tensors, partial(_build_state_dict, module)
        )

    @cached_property
    def pretrained_module(self) -> nn.Module:
        with torch.random.fork_rng(devices=[]):  # Seeded runs must not depend on the cache.
            module = self.create_module()
        module.load_state_dict(_build_state_dict(module, load_file(download_file(self.weights))))
        return module.eval()

    def _get_session(self, thread_count: int) -> OnnxSession:
        if thread_count not in self._session_by_thread_count:
            with TemporaryDirectory() as directory:
                path = Path(directory) / "backbone.onnx"
                path.write_bytes(self.graph)
                model_path = get_cached_graph(path, self.weights, "int8")
            session = OnnxSession(model_path, "cpu", thread_count)
            self._session_by_thread_count[thread_count] = session
        return self._session_by_thread_count[thread_count]

    @cached_property
    def _gpu_module(self) -> nn.Module:
        return deepcopy(self.pretrained_module).requires_grad_(False).to(distributed.get_device())

    def __call__(self, values: Array) -> Array:
        if distributed.get_device().type == "cpu":
            return self._get_session(torch.get_num_threads())(input=values)
        with torch.autocast("cuda", torch.float16):
            return self._gpu_module(distributed.as_tensor(values)).float().cpu().numpy()


def _build_state_dict(module: nn.Module, file_tensors: Tensors) -> Tensors:
    tensors = getattr(module, "convert_weights", dict)(file_tensors)
    # `module.state_dict()` would run operators on the real weights, which breaks the exporter.
    state = (*module.named_parameters(), *module.named_buffers())
    return {name: tensors[name] for name, _ in state if name in tensors}


def _create_image_backbone(
    create_module: Callable[[], nn.Module], weights: HubFile, size_px: int
) -> Backbone:
    example_input = torch.zeros(1, size_px, size_px, 3, dtype=torch.uint8)
    return Backbone(create_module, weights, example_input, {0: "views"})


@cache
def get_rgb_backbone(size_px: int) -> Backbone:
    def create_module() -> nn.Module:
        from vil_train.backbones.dinov2 import DinoBackbone  # timm is slow to import.

        return DinoBackbone(size_px)

    return _create_image_backbone(create_module, DINO_WEIGHTS, size_px)


@cache
def get_detector_backbone(size_px: int) -> Backbone:
    def create_module() -> nn.Module:
        from vil_train.backbones.detr import Detector  # timm is slow to import.

        return Detector()

    return _create_image_backbone(create_module, DETR_WEIGHTS, size_px)


def load_detector_labels() -> list[str]:
    names = json.loads(download_file(_DETR_CONFIG).read_bytes())["id2label"]
    return [names[str(index)] for index in range(len(names))]


@cache
def get_text_backbone() -> Backbone:
    example_input = torch.ones(2, 9, dtype=torch.int64)
    return Backbone(MiniLmBackbone, MINILM_WEIGHTS, example_input, {0: "batch", 1: "tokens"})
