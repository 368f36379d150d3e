"""Encoding of a panorama one view at a time.

In int8, a batch of views shares one activation scale, which reduces accuracy. One thread per view
also scales better than several threads on one view.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from vil_nav.geometry import Array

# A view, and the output of its first graph.
CachedViewFeatures = tuple[Array, Any]
ViewMap = Callable[[Callable[[Array], Any], Array], Iterable[Any]]


def encode_each_view(
    graph: Callable[..., Any],
    views: Array,
    cached_views: Sequence[CachedViewFeatures] = (),
    map_views: ViewMap = map,
) -> Any:
    """Run `graph` on each of `views` that is not in `cached_views`, and concatenate the outputs."""
    outputs_by_view = {
        view.tobytes(): output for view, output in cached_views if view.ndim == views.ndim - 1
    }

    def encode_view(view: Array) -> Any:
        return (
            outputs_by_view[key]
            if outputs_by_view and (key := view.tobytes()) in outputs_by_view
            else graph(input=view[None])
        )

    outputs = list(map_views(encode_view, views))
    if isinstance(outputs[0], tuple):
        return tuple(map(np.concatenate, zip(*outputs, strict=True)))
    return np.concatenate(outputs)
