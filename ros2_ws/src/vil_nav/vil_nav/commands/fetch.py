"""`vil-nav fetch`."""

import shutil
from pathlib import Path
from typing import Annotated, Any

import typer

from vil_nav.atomic_write import check_unused, create_directory_atomically
from vil_nav.inference.auxiliary_models import AUXILIARY_MODEL_NAMES, open_auxiliary_model
from vil_nav.inference.backbones import get_cache_directory
from vil_nav.inference.manifest import (
    BaseManifest,
    OnnxGraphSpec,
    compute_file_sha256,
    get_default_bundle,
    read_manifest,
)
from vil_nav.inference.precision import Precision, get_runnable_file


def main(
    model: Annotated[
        Path | None, typer.Option(help="A bundle [default: the built-in model].")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Also write a self-contained bundle to this new directory.")
    ] = None,
) -> dict[str, Any]:
    """Download the backbones of all models, so that they start without a network from now on."""
    if out is not None:
        check_unused(out)
    source_directory = model or get_default_bundle()
    manifest = read_manifest(source_directory)
    copies = {".": _ModelCopy(source_directory, manifest, "fp32")}
    for name in AUXILIARY_MODEL_NAMES:
        auxiliary = open_auxiliary_model(name, model)
        # A CPU runs these only in int8, and their fp32 graphs would add 0.9 GB.
        copies[name] = _ModelCopy(auxiliary.directory, auxiliary.manifest, "int8")
    result = {"model": manifest.name, "cache": get_cache_directory()}
    if out is None:
        return result
    with create_directory_atomically(out) as directory:
        for name, copy in copies.items():
            copy.write_files(directory / name)
    return result | {"bundle": out}


class _ModelCopy:
    """Construction downloads and caches each graph, in `precision` and in int8."""

    def __init__(self, source: Path, manifest: BaseManifest, precision: Precision) -> None:
        self._manifest = manifest
        self._source_by_name = {name: source / name for name in manifest.sha256}
        self._graphs: dict[str, OnnxGraphSpec] = {}
        for name, graph in manifest.graphs.items():
            file = get_runnable_file(source, graph, precision)
            int8_file = get_runnable_file(source, graph, "int8")
            int8_name = None if int8_file == file else f"{name}.int8.onnx"
            self._graphs[name] = OnnxGraphSpec(file=graph.file, int8_file=int8_name)
            self._source_by_name[graph.file] = file
            if int8_name:
                self._source_by_name[int8_name] = int8_file

    def write_files(self, directory: Path) -> None:
        directory.mkdir(exist_ok=True)
        sha256 = {
            name: compute_file_sha256(shutil.copyfile(source, directory / name))
            for name, source in sorted(self._source_by_name.items())
        }
        update = {"graphs": self._graphs, "sha256": sha256}
        self._manifest.model_copy(update=update).write_file(directory)
