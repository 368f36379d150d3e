"""A disk cache of ONNX graphs without weights, since the exporter takes seconds for each graph."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from vil_nav.atomic_write import write_atomically
from vil_nav.inference.backbones import get_cache_directory

_LIBRARIES = ("onnx", "onnx-ir", "onnxscript", "timm", "torch")
_SOURCE_PACKAGES = ("backbones", "export", "networks")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def _hash_implementation() -> str:
    """Hash the library versions and the source files that a graph depends on."""
    digest = hashlib.sha256(json.dumps(list(map(version, _LIBRARIES))).encode())
    for package in _SOURCE_PACKAGES:
        for path in sorted((Path(__file__).parents[1] / package).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def load_or_export_graph(cache_key: object, export_graph: Callable[[], bytes]) -> bytes:
    """Return `export_graph()`, from the cache if it has an intact entry.

    `cache_key` is JSON-serialisable, and holds every run-time value that the graph depends on.
    """
    key = hashlib.sha256(json.dumps([_hash_implementation(), cache_key]).encode()).hexdigest()
    path = get_cache_directory() / "exports" / key[:32]
    with suppress(OSError):
        entry = path.read_bytes()
        checksum, graph = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        if checksum == hashlib.sha256(graph).digest():
            return graph
    graph = export_graph()
    with suppress(OSError):  # An unwritable cache only costs time.
        write_atomically(path, hashlib.sha256(graph).digest() + graph)
    return graph
