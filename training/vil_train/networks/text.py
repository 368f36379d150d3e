"""Text embeddings, and the frozen MiniLM layers that the compact size starts from."""

import torch
from torch import Tensor, nn

from vil_train.networks.blocks import BertStack, build_key_mask
from vil_train.networks.config import BlockSize

MINILM = BlockSize(width=384, heads=12, feed_forward=1536)
# Later layers mix the whole sentence into every token, and double the cost.
MINILM_LAYERS = 3


class TextEmbeddings(nn.Module):
    def __init__(self, words: nn.Module, size: BlockSize, positions: int) -> None:
        super().__init__()
        self.word_embeddings = words
        self.position_embeddings = nn.Embedding(positions, size.width)
        self.token_type_embeddings = nn.Embedding(2, size.width)
        self.LayerNorm = nn.LayerNorm(size.width, size.eps)

    def forward(self, words: Tensor) -> Tensor:
        positions = self.position_embeddings.weight[: words.shape[1]]
        token_type = self.token_type_embeddings.weight[0]
        return self.LayerNorm(self.word_embeddings(words) + positions + token_type)


class MiniLmBackbone(nn.Module):
    """all-MiniLM-L6-v2 under its Hugging Face names: ids [B, T], 0 for padding, to [B, T, 384]."""

    def __init__(self) -> None:
        super().__init__()
        self.embeddings = TextEmbeddings(nn.Embedding(30522, MINILM.width), MINILM, 512)
        self.encoder = BertStack(MINILM, MINILM_LAYERS)

    def forward(self, token_ids: Tensor) -> Tensor:
        return self.encoder(self.embeddings(token_ids), build_key_mask(torch.ne(token_ids, 0)))
