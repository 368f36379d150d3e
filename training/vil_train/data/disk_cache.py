"""A disk cache of training data, one file per home. Missing files are regenerated."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save
from torch import nn
from tqdm import tqdm

from vil_nav.atomic_write import write_atomically
from vil_nav.geometry import Array
from vil_nav.inference.backbones import get_cache_directory
from vil_train import distributed

# Increment this whenever homes, renders or targets change, to invalidate old entries.
DATA_VERSION = 1
Arrays = Mapping[str, Array]


def hash_weights(*modules: nn.Module) -> str:
    digest = hashlib.sha256()
    for module in modules:
        for tensor in module.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()


def load_or_compute_per_home(
    name: str, cache_key: object, home_ids: Sequence[str], compute_arrays: Callable[[str], Arrays]
) -> list[Arrays]:
    """Return `compute_arrays(home_id)` for each home, from the cache where possible.

    `cache_key` is JSON-serialisable, and holds every other value that the result depends on.
    """
    key = hashlib.sha256(json.dumps([DATA_VERSION, cache_key]).encode()).hexdigest()[:12]
    directory = get_cache_directory() / "training" / f"{name}-{key}"
    paths = {
        home_id: directory / f"{home_id.replace('/', '-')}.safetensors" for home_id in home_ids
    }

    def is_cached(home_id: str) -> bool:
        try:
            with safe_open(paths[home_id], "numpy"):
                return True
        except (OSError, SafetensorError):
            return False

    missing = [home_id for home_id in home_ids if not is_cached(home_id)]
    distributed.wait_for_all_ranks()
    # Contiguous shards balance the load: mixed furniture alternates, and catalogue homes cost more.
    shard = np.array_split(missing, distributed.get_world_size())[distributed.get_rank()].tolist()
    for home_id in tqdm(
        shard, f"Caching {name}", unit="home", disable=not shard or distributed.get_rank() > 0
    ):
        arrays = {
            key: np.ascontiguousarray(values) for key, values in compute_arrays(home_id).items()
        }
        write_atomically(paths[home_id], save(arrays))
    distributed.wait_for_all_ranks()
    return [load_file(path) for path in paths.values()]
