"""Transformer blocks. Masks are additive and broadcast over [batch, heads, queries, keys]."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vil_train.networks.config import BlockSize

MASKED = -10000.0


def make_container_module(**children: nn.Module | nn.Parameter) -> nn.Module:
    """Create a module whose only purpose is a level of nesting in state-dict keys."""
    module = nn.Module()
    for name, child in children.items():
        setattr(module, name, child)
    return module


def add_batch_axis(inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: values[None] for name, values in inputs.items()}


def build_key_mask(is_present: Tensor) -> Tensor:
    return (~is_present)[:, None, None, :] * MASKED


def drop_features(tokens: Tensor, probability: float, training: bool = True) -> Tensor:
    """Dropout on `tokens` [B, T, F] with one mask per sequence, which is faster to sample."""
    return (
        tokens * F.dropout(torch.ones_like(tokens[:, :1]), probability)
        if training and probability
        else tokens
    )


def build_sinusoidal_encoding(count: int, width: int) -> Tensor:
    phase = torch.arange(count)[:, None] * 200.0 ** -torch.linspace(0, 1, width // 2)
    return torch.cat([phase.sin(), phase.cos()], dim=1)


def split_heads(tokens: Tensor, heads: int) -> Tensor:
    return tokens.unflatten(-1, (heads, -1)).transpose(1, 2)


def apply_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    mask = None if mask is None else mask.to(query.dtype)
    return F.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)


class Attention(nn.Module):
    def __init__(self, size: BlockSize) -> None:
        super().__init__()
        self.heads = size.heads
        self.query, self.key, self.value = (nn.Linear(size.width, size.width) for _ in range(3))

    def project_keys_and_values(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return split_heads(self.key(tokens), self.heads), split_heads(
            self.value(tokens), self.heads
        )

    def forward(
        self, tokens: Tensor, mask: Tensor | None, memory: tuple[Tensor, Tensor] | None = None
    ) -> Tensor:
        query = split_heads(self.query(tokens), self.heads)
        return apply_attention(query, *(memory or self.project_keys_and_values(tokens)), mask)


class AddAndNorm(nn.Module):
    def __init__(self, input_width: int, size: BlockSize) -> None:
        super().__init__()
        self.dense = nn.Linear(input_width, size.width)
        self.LayerNorm = nn.LayerNorm(size.width, size.eps)

    def forward(self, update: Tensor, tokens: Tensor) -> Tensor:
        return self.LayerNorm(self.dense(update) + tokens)


class SelfAttention(nn.Module):
    def __init__(self, size: BlockSize) -> None:
        super().__init__()
        self.self = Attention(size)
        self.output = AddAndNorm(size.width, size)

    def forward(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        return self.output(self.self(tokens, mask), tokens)


class FeedForwardProjection(nn.Module):
    def __init__(self, size: BlockSize) -> None:
        super().__init__()
        self.dense = nn.Linear(size.width, size.feed_forward)

    def forward(self, tokens: Tensor) -> Tensor:
        return F.gelu(self.dense(tokens))


class BertBlock(nn.Module):
    def __init__(self, size: BlockSize) -> None:
        super().__init__()
        self.attention = SelfAttention(size)
        self.intermediate = FeedForwardProjection(size)
        self.output = AddAndNorm(size.feed_forward, size)

    def forward(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        tokens = self.attention(tokens, mask)
        return self.output(self.intermediate(tokens), tokens)


class BertStack(nn.Module):
    def __init__(self, size: BlockSize, layers: int) -> None:
        super().__init__()
        self.layer = nn.ModuleList(BertBlock(size) for _ in range(layers))

    def forward(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        for block in self.layer:
            tokens = block(tokens, mask)
        return tokens


class PackedAttention(nn.Module):
    """Self-attention with one matrix for queries, keys and values."""

    def __init__(self, size: BlockSize) -> None:
        super().__init__()
        self.heads = size.heads
        packed = nn.Linear(size.width, 3 * size.width)
        self.in_proj_weight, self.in_proj_bias = packed.weight, packed.bias
        self.out_proj = nn.Linear(size.width, size.width)

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        packed = F.linear(tokens, self.in_proj_weight, self.in_proj_bias)
        query, key, value = (
            split_heads(projection, self.heads) for projection in packed.chunk(3, dim=-1)
        )
        return self.out_proj(apply_attention(query, key, value, mask))


class Activation(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, values: Tensor) -> Tensor:
        return self.function(values)
