"""A loaded model bundle, which starts a session for each instruction."""

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import cast, get_args

from vil_nav.config.policy_config import MAX_STEP_ID
from vil_nav.errors import ConfigError
from vil_nav.inference.manifest import TOKENIZER_NAME, get_default_bundle, read_manifest
from vil_nav.inference.precision import Precision, get_runnable_file
from vil_nav.inference.sessions import OnnxSession, get_default_thread_count, load_on_first_device
from vil_nav.inference.tokenizer import InstructionTokenizer
from vil_nav.perception.panorama import VIEW_COUNT, SensorSpec
from vil_nav.policy.observation_encoder import MODALITIES, ObservationEncoder
from vil_nav.policy.session import PolicySession
from vil_nav.policy.view_cache import ViewMap

PRECISIONS = ("auto", *get_args(Precision))
MAX_THREADS = 256


class Policy:
    """`description` names the model, the device and the precision, for logs and results."""

    def __init__(self, encoder: ObservationEncoder, description: str) -> None:
        self._encoder, self.reader = encoder, encoder.reader
        self.contract, self.description = encoder.contract, description

    def start(
        self, instruction: str | Iterable[int], *, max_decisions: int | None = None
    ) -> PolicySession:
        """Start a session for `instruction`, as text or token ids. Sessions are independent."""
        config = self._encoder.conventions
        if max_decisions is not None:
            if not 1 <= max_decisions <= MAX_STEP_ID:
                raise ConfigError(f"max_decisions is {max_decisions}.", f"Use 1 to {MAX_STEP_ID}.")
            config = config.model_copy(update={"max_decisions": max_decisions})
        return PolicySession(self._encoder, config, self.reader.encode_text(instruction))

    def without(self, *modalities: str) -> "Policy":
        """The planner gets zeros for `colour`, `depth` or `objects`. Waypoints are unaffected."""
        if unknown := set(modalities) - set(MODALITIES):
            raise ConfigError(
                f"Unknown modality {unknown.pop()!r}.", "Use colour, depth or objects."
            )
        return Policy(self._encoder.without_modalities(modalities), self.description)

    def without_reprojection(self) -> "Policy":
        """Return a policy that does not reproject views, even at tilts it was not trained on."""
        return Policy(self._encoder.without_reprojection(), self.description)


def load_policy(
    path: str | Path | None = None,
    *,
    precision: str = "auto",
    device: str = "auto",
    threads: int | None = None,
) -> Policy:
    """Load a bundle, by default the built-in one. `auto` precision is int8 on a CPU, else fp16."""
    precision = precision.strip().lower()
    if precision not in PRECISIONS:
        raise ConfigError(f"Unknown precision {precision!r}.", "Use auto, fp32, fp16 or int8.")
    if threads is None:
        threads = get_default_thread_count()
    if not 1 <= threads <= MAX_THREADS:
        raise ConfigError(f"Cannot use {threads} threads.", f"Use 1 to {MAX_THREADS}.")
    directory = Path(path).expanduser() if path else get_default_bundle()
    manifest = read_manifest(directory)
    tokenizer = InstructionTokenizer(directory / TOKENIZER_NAME, manifest.conventions.max_tokens)

    def load_on_device(device: str) -> Policy:
        default_precision = "int8" if device == "cpu" else "fp16"
        selected_precision = cast(
            Precision, default_precision if precision == "auto" else precision
        )
        files = {
            name: get_runnable_file(directory, graph, selected_precision)
            for name, graph in manifest.graphs.items()
        }
        graphs, view_map = _create_sessions(files, device, threads, manifest.contract)
        description = f"{manifest.name} ({manifest.model_hash}) on {device}, {selected_precision}"
        encoder = ObservationEncoder(
            graphs,
            manifest.contract,
            manifest.conventions,
            tokenizer,
            manifest.other_experts,
            manifest.detector_labels,
            view_map,
        )
        return Policy(encoder, description)

    return load_on_first_device(load_on_device, device)


def _create_sessions(
    files: dict[str, Path], device: str, threads: int, sensor_spec: SensorSpec
) -> tuple[dict[str, OnnxSession], ViewMap | None]:
    """On a CPU, the slow graphs take one view per call, and `threads` are split among the views."""
    thread_counts, view_map = dict.fromkeys(files, threads), None
    if device == "cpu":
        worker_count = math.gcd(threads, VIEW_COUNT // sensor_spec.rgb_view_stride)
        slow_graphs = ["rgb_backbone"] if "rgb_backbone" in files else ["rgb", "depth"]
        thread_counts |= dict.fromkeys(slow_graphs, threads // worker_count)
        view_map = ThreadPoolExecutor(worker_count, "view").map
    # Loading a graph briefly takes twice its size, so the largest goes first.
    load_order = sorted(files, key=lambda name: -files[name].stat().st_size)
    return {
        name: OnnxSession(
            files[name], device, thread_counts[name], disable_prepacking=name == "text"
        )
        for name in load_order
    }, view_map
