"""Loads an untrusted PyTorch file without running any code that it references."""

import pickle
import re
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch

from vil_nav.errors import BundleError

_DOWNLOAD_AGAIN = "Download it again, and compare its size with the original's."
_LEGACY_MAGIC = torch.serialization.MAGIC_NUMBER.to_bytes(10, "little")


class _IgnoredValue:
    """A placeholder for the NumPy values of a training configuration, which are not needed."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


def _list_safe_globals() -> list[Any]:
    configs = ("habitat.config.default.Config", "yacs.config.CfgNode")
    values = [
        f"numpy.{package}.multiarray.{function}"
        for package in ("core", "_core")
        for function in ("scalar", "_reconstruct")
    ]
    ignored = (*values, "numpy.dtype", "numpy.ndarray")
    return [
        *((OrderedDict, name) for name in configs),
        *((_IgnoredValue, name) for name in ignored),
    ]


def load_tensors(path: Path) -> dict[str, Any]:
    """The file's dictionary of tensors and plain values."""
    try:
        with path.open("rb") as file:
            header = file.read(512)
    except OSError as error:
        raise BundleError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    if re.match(rb"(\xef\xbb\xbf)?\s*<", header):
        raise BundleError(
            f"{path} is a saved web page, not a checkpoint.",
            "Google Drive asks before it sends a large file: download it in a browser.",
        )
    if header.startswith(b"version https://git-lfs"):
        raise BundleError(f"{path} is a Git LFS pointer, not a checkpoint.", "Run `git lfs pull`.")
    is_archive = zipfile.is_zipfile(path)
    if not header or (header.startswith(b"PK") and not is_archive):
        raise BundleError(f"{path} is truncated.", _DOWNLOAD_AGAIN)
    try:
        with torch.serialization.safe_globals(_list_safe_globals()):
            content = torch.load(path, "cpu", weights_only=True, mmap=is_archive)
    except Exception as error:  # A damaged pickle can raise almost anything.
        global_match = re.search(r"GLOBAL (\S+)", str(error))
        if global_match and isinstance(error, pickle.UnpicklingError):
            raise BundleError(
                f"{path} references the callable {global_match[1]}, and was refused.",
                "Published checkpoints hold only tensors and settings. Do not trust this file.",
            ) from None
        if not is_archive and _LEGACY_MAGIC in header:
            raise BundleError(
                f"{path} is truncated, or its format, of PyTorch before 1.6, is unsafe to read.",
                "If the file is complete and you trust it, load it in PyTorch and save it again.",
            ) from None
        raise BundleError(
            f"{path} is truncated, or is not a PyTorch checkpoint.", _DOWNLOAD_AGAIN
        ) from None
    if not isinstance(content, dict):
        raise BundleError(f"{path} holds no named tensors.", "Give a published checkpoint.")
    return content
