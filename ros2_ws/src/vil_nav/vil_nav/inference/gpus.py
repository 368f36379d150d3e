"""Selection of the GPU that a process uses."""

import ctypes
import os
from functools import cache

from vil_nav.errors import ConfigError


@cache
def count_gpus() -> int:
    """Query the NVIDIA driver, which applies CUDA_VISIBLE_DEVICES. Return 0 without a driver."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


def select_gpu_index() -> int:
    """Assign GPUs round-robin by LOCAL_RANK, so processes share them if there are too few."""
    local_rank = os.environ.get("LOCAL_RANK", "0")
    if not local_rank.isdecimal():
        raise ConfigError(f"LOCAL_RANK is {local_rank!r}.", "Set it to an index, or unset it.")
    return int(local_rank) and int(local_rank) % max(count_gpus(), 1)
