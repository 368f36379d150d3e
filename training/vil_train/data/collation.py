"""Pads arrays of different sizes into one batch on the training device."""

from collections.abc import Mapping, Sequence

import numpy as np
from torch import Tensor

from vil_nav.geometry import Array
from vil_train.distributed import as_tensor


def stack_arrays(arrays: Sequence[Array]) -> Array:
    """Each is padded with zeros at the end of every axis."""
    shape = np.max([array.shape for array in arrays], axis=0)
    batch = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for row, array in zip(batch, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return batch


def pad_arrays(arrays: Sequence[Array]) -> Tensor:
    return as_tensor(stack_arrays(arrays))


def pad_by_key(items: Sequence[Mapping[str, Array]]) -> dict[str, Tensor]:
    return {key: pad_arrays([item[key] for item in items]) for key in items[0]}


def build_presence_mask(counts: Sequence[int]) -> Tensor:
    """A mask [B, max(counts)] that is False at padding."""
    return as_tensor(np.arange(max(counts)) < np.array(counts)[:, None])
