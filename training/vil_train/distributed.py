"""Training on one process, or on several under torchrun, each on a CPU or a GPU."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed, nn

from vil_nav.errors import DeviceError
from vil_nav.geometry import Array

_device = torch.device("cpu")


def get_rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def get_world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def get_device() -> torch.device:
    return _device


def as_tensor(values: Array) -> Tensor:
    return torch.from_numpy(values).to(_device)


def enable_mixed_precision() -> AbstractContextManager[Any]:
    """Autocast to bfloat16 on a GPU that supports it. A CPU gains no speed from it."""
    has_native_bfloat16 = _device.type == "cuda" and torch.cuda.is_bf16_supported(
        including_emulation=False
    )
    return torch.autocast(_device.type, torch.bfloat16, enabled=has_native_bfloat16)


def _select_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise DeviceError(f"Unknown device {name!r}.", "Use auto, cpu or cuda.")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise DeviceError(
            "PyTorch sees no CUDA device.", "Install its CUDA build, or use --device cpu."
        )
    # Rollouts spend most of their time on the CPU, so several processes may share a GPU.
    index = int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count()
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


@contextmanager
def open_process_group(device_name: str = "auto") -> Iterator[None]:
    global _device
    _device = _select_device(device_name.strip().lower())
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        is_gpu_shared = int(os.environ.get("LOCAL_WORLD_SIZE", "1")) > torch.cuda.device_count()
        # NCCL refuses two processes on one GPU.
        backend = "gloo" if _device.type == "cpu" or is_gpu_shared else "cpu:gloo,cuda:nccl"
        # The timeout covers the wait for another process to fill its shard of a cache.
        distributed.init_process_group(backend, timeout=timedelta(hours=6))
    try:
        yield
    finally:
        _device = torch.device("cpu")
        if distributed.is_initialized():
            distributed.destroy_process_group()


def wait_for_all_ranks() -> None:
    if get_world_size() > 1:
        distributed.all_reduce(torch.zeros(1))


def sum_gradients(parameters: Sequence[nn.Parameter]) -> None:
    """All-reduce the gradients. Missing ones become zero, so the world size changes no update."""
    for parameter in parameters:
        if parameter.grad is None:
            parameter.grad = torch.zeros_like(parameter)
    if get_world_size() == 1:
        return
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    flat_gradients = torch.cat([gradient.reshape(-1) for gradient in gradients])
    distributed.all_reduce(flat_gradients)
    for parameter, part in zip(
        parameters, flat_gradients.split([gradient.numel() for gradient in gradients]), strict=True
    ):
        parameter.grad = part.view_as(parameter)
