"""Reading a large JSON file, gzipped or not, into a model."""

import gzip
import hashlib
import os
import zlib
from io import BufferedReader
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from vil_nav.errors import ConfigError
from vil_nav.file_types import GZIP_SIGNATURE, SIGNATURE_BYTES, describe_file_type

MAX_JSON_BYTES = 4 * 2**30
_BLOCK_BYTES = 2**20
ModelT = TypeVar("ModelT", bound=BaseModel)


def read_json(path: Path, model: type[ModelT], remedy: str) -> tuple[ModelT, str]:
    """Return the content of `path` as a `model`, and the SHA-256 of its uncompressed bytes."""
    try:
        with path.open("rb") as file:
            content = _read_content(file)
        parsed = model.model_validate_json(content.decode("utf-8-sig"))
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"]))
        raise ConfigError(
            f"{path} cannot be read: {location} {first_error['msg']}.", remedy
        ) from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror or error}.", remedy) from None
    except (EOFError, ValueError, zlib.error) as error:
        raise ConfigError(f"{path} cannot be read: {error}.", remedy) from None
    except MemoryError:
        raise ConfigError(f"{path} does not fit in memory.", "Split it, or free memory.") from None
    return parsed, hashlib.sha256(content).hexdigest()


def _read_content(file: BufferedReader) -> bytearray:
    """A file of the wrong type, or over MAX_JSON_BYTES, is refused before it is held in memory."""
    # By content, because browsers unpack a download and keep its name.
    is_gzip = file.peek(SIGNATURE_BYTES).startswith(GZIP_SIGNATURE)
    source = gzip.GzipFile(fileobj=file) if is_gzip else file
    if file_type := describe_file_type(source.peek(SIGNATURE_BYTES)):
        raise ValueError(f"it is {file_type}")
    _check_size(os.fstat(file.fileno()).st_size)
    if is_gzip and file.seekable():
        # gzip stores the size only modulo 4 GiB, so a first pass has to count it.
        while source.read(_BLOCK_BYTES):
            _check_size(source.tell())
        source.seek(0)
    content = bytearray()
    while block := source.read(_BLOCK_BYTES):
        content += block
        _check_size(len(content))
    return content


def _check_size(byte_count: int) -> None:
    if byte_count > MAX_JSON_BYTES:
        raise ValueError(f"it holds more than {MAX_JSON_BYTES / 2**30:g} GiB")
