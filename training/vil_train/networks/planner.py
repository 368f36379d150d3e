"""The interface that training and export use for every planner type."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor, nn


class PlannerOutput(NamedTuple):
    """For STOP, each visited node and each ghost node: a score [B, N] and a state [B, N, S].

    A recurrent planner's state is the one that follows that action. `progress` [B] is None for a
    planner that does not estimate it.
    """

    scores: Tensor
    states: Tensor
    progress: Tensor | None = None


@dataclass(frozen=True)
class PlannerContext:
    """What a planner keeps between decisions. The first axis of every tensor is the batch.

    Only the planner that encoded `text` interprets it. `state` is None for a stateless planner.
    """

    text: Sequence[Tensor]
    text_mask: Tensor | None = None
    state: Tensor | None = None

    def apply_actions(self, output: PlannerOutput, actions: Tensor) -> "PlannerContext":
        """The context after `actions` [B], which index the tokens of `output`."""
        if self.state is None:
            return self
        return replace(self, state=output.states[torch.arange(len(actions)), actions])

    def select_episodes(self, indices: Tensor) -> "PlannerContext":
        return PlannerContext(
            [tensor.index_select(0, indices) for tensor in self.text],
            None if self.text_mask is None else self.text_mask.index_select(0, indices),
            None if self.state is None else self.state.index_select(0, indices),
        )


class Planner(nn.Module, ABC):
    """Scores the actions of a topological map. All masks are additive, from `build_key_mask`."""

    # The variable-length axes of the exported planner graph, apart from those of the map.
    export_dynamic_axes: Mapping[str, dict[int, str]]

    @abstractmethod
    def encode_text(self, words: Tensor, mask: Tensor | None = None) -> PlannerContext:
        """The context of an episode's first decision, from token ids or embeddings [B, T, ...]."""

    @abstractmethod
    def encode_panorama(
        self,
        rgb: Tensor,
        depth: Tensor,
        angle: Tensor,
        is_waypoint: Tensor,
        mask: Tensor | None,
        objects: Tensor | float,
    ) -> Tensor:
        """One output [B, T, width] for each panorama token."""

    @abstractmethod
    def score_actions(self, context: PlannerContext, inputs: Mapping[str, Tensor]) -> PlannerOutput:
        """Each planner reads the entries of `inputs` that it needs. The keys are ONNX input names.

        `features` holds the pooled panorama tokens of each map node, and `views` the current
        panorama's. `local_features` is the local map, if any, and `describe_map` supplies the
        rest. A padded batch adds `node_mask` and `view_mask`.
        """

    @abstractmethod
    def run_text_graph(self, words: Tensor) -> Tensor | tuple[Tensor, ...]:
        """`encode_text` for one episode, with the outputs of a bundle's text graph."""

    @abstractmethod
    def run_planner_graph(self, text: Tensor, **inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        """`score_actions` for one episode, with the signature of a bundle's planner graph."""
