"""Speaker-Follower's speaker, which generates a route's instruction. It is not exported."""

import torch
from torch import Tensor, nn

from vil_train.networks.config import NetworkConfig
from vil_train.networks.recurrent import (
    DROPOUT,
    HIDDEN_SIZE,
    LstmCell,
    ViewEncoder,
    apply_dot_attention,
)

VOCABULARY_SIZE = 1500
# Reserved word indices: padding or out of vocabulary, start of text, and end of text.
UNKNOWN_WORD, START_WORD, END_WORD = 0, 1, 2
_TEMPERATURE = 0.6


class Speaker(nn.Module):
    """`token_ids` maps each word index to the tokenizer's id."""

    token_ids: Tensor

    def __init__(self, config: NetworkConfig, rgb_features: int) -> None:
        super().__init__()
        width = config.block.width
        # Attribute names are state-dict keys: `walker` encodes the route, and `writer` decodes.
        self.views = ViewEncoder(config, rgb_features)
        self.view_query, self.walker = nn.Linear(HIDDEN_SIZE, width), LstmCell(2 * width)
        self.words, self.dropout = nn.Embedding(VOCABULARY_SIZE, width), nn.Dropout(DROPOUT)
        self.writer = nn.LSTM(width, HIDDEN_SIZE, batch_first=True)
        self.route_query = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE)
        self.head = nn.Sequential(
            nn.Linear(2 * HIDDEN_SIZE, HIDDEN_SIZE),
            nn.Tanh(),
            self.dropout,
            nn.Linear(HIDDEN_SIZE, VOCABULARY_SIZE),
        )
        self.register_buffer("token_ids", torch.zeros(VOCABULARY_SIZE, dtype=torch.int64))

    @property
    def has_vocabulary(self) -> bool:
        """False until the first speaker stage."""
        return bool(self.token_ids.any())

    def encode_route_step(
        self, views: Tensor, mask: Tensor, action: Tensor, state: Tensor
    ) -> Tensor:
        """Return the next `state` [B, 2, HIDDEN_SIZE]: the hidden state and the cell state."""
        hidden, cell = state.unbind(1)
        attended, _ = apply_dot_attention(self.view_query(hidden), views, mask)
        return torch.stack(self.walker(torch.cat([action, attended], -1), hidden, cell), dim=1)

    def _compute_logits(self, decoded: Tensor, route: Tensor, mask: Tensor) -> Tensor:
        scores = self.route_query(decoded) @ route.transpose(1, 2) * HIDDEN_SIZE**-0.25
        return self.head(torch.cat([(scores + mask[:, 0]).softmax(-1) @ route, decoded], -1))

    def forward(self, words: Tensor, route: Tensor, mask: Tensor) -> Tensor:
        """Next-word logits for `words` [B, T], given `route` [B, steps, HIDDEN_SIZE]."""
        return self._compute_logits(self.writer(self.dropout(self.words(words)))[0], route, mask)

    def sample_token_ids(self, route: Tensor, mask: Tensor, max_tokens: int) -> list[list[int]]:
        """Sample an instruction for each route, without the start and end tokens."""
        word, state = route.new_full((len(route), 1), START_WORD, dtype=torch.int64), None
        sampled: list[Tensor] = []
        is_finished = torch.zeros_like(word, dtype=torch.bool)
        while len(sampled) < max_tokens and not is_finished.all():
            decoded, state = self.writer(self.words(word), state)
            logits = self._compute_logits(decoded, route, mask)[:, 0].float()
            logits[:, self.token_ids == 0] = logits[:, START_WORD] = -torch.inf
            word = torch.multinomial((logits / _TEMPERATURE).softmax(-1), 1)
            is_finished |= word == END_WORD
            sampled.append(self.token_ids[word] * ~is_finished)
        return [[token for token in row if token] for row in torch.cat(sampled, dim=1).tolist()]
