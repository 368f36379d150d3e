"""The models that accompany every policy: the instruction parser's, and the image-text model."""

from dataclasses import dataclass
from pathlib import Path

from vil_nav.inference.manifest import BaseManifest, get_default_bundle, read_any_manifest
from vil_nav.inference.precision import get_runnable_file
from vil_nav.inference.sessions import OnnxSession

AUXILIARY_MODEL_NAMES = ("language", "semantic")


@dataclass(frozen=True)
class AuxiliaryModel:
    directory: Path
    manifest: BaseManifest

    def create_session(self, name: str, threads: int = 1, device: str = "cpu") -> OnnxSession:
        """Load the graph `name`, in int8 on a CPU and otherwise in fp16, where it allows that."""
        graph = self.manifest.graphs[name]
        path = get_runnable_file(self.directory, graph, "int8" if device == "cpu" else "fp16")
        return OnnxSession(path, device, threads)


def open_auxiliary_model(name: str, bundle: str | Path | None = None) -> AuxiliaryModel:
    """Open the copy that `vil-nav fetch --out` wrote into `bundle`, or else the built-in one."""
    directory = Path(bundle or get_default_bundle()).expanduser() / name
    if not directory.is_dir():
        directory = get_default_bundle().with_name(name)
    return AuxiliaryModel(directory, read_any_manifest(directory, BaseManifest))
