"""Speaker-Follower's follower and the Self-Monitoring agent: LSTM encoder-decoder planners."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from vil_train.networks.blocks import (
    MASKED,
    add_batch_axis,
    build_sinusoidal_encoding,
    drop_features,
)
from vil_train.networks.config import NetworkConfig
from vil_train.networks.planner import Planner, PlannerContext, PlannerOutput
from vil_train.networks.text import MINILM

HIDDEN_SIZE = 256
DROPOUT = 0.3
# The leading position features: bearing, elevation and distance.
_DIRECTION_FEATURES = 5


def apply_dot_attention(query: Tensor, items: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """The weighted sum of `items` [B, T, W], and the weights. `mask` is from `build_key_mask`."""
    scores = (items @ query[..., None])[..., 0] * int(items.shape[-1]) ** -0.5
    weights = (scores if mask is None else scores + mask[:, 0, 0]).softmax(-1)
    return (weights[:, None] @ items)[:, 0], weights


class LstmCell(nn.Module):
    """`nn.LSTMCell` does not export to ONNX on every device."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.gates = nn.Linear(inputs + HIDDEN_SIZE, 4 * HIDDEN_SIZE)

    def forward(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        input_gate, forget_gate, output_gate, value = self.gates(
            torch.cat([inputs, hidden], -1)
        ).split(HIDDEN_SIZE, -1)
        cell = (forget_gate + 1).sigmoid() * cell + input_gate.sigmoid() * value.tanh()
        return output_gate.sigmoid() * cell.tanh(), cell


class ViewEncoder(nn.Module):
    """Embeds each token independently, from its appearance and its direction."""

    def __init__(self, config: NetworkConfig, rgb_features: int) -> None:
        super().__init__()
        self.appearance = nn.Linear(rgb_features + config.depth.features, config.block.width)
        self.direction = nn.Linear(5, config.block.width)

    def forward(self, rgb: Tensor, depth: Tensor, angle: Tensor, is_waypoint: Tensor) -> Tensor:
        direction = torch.cat([angle, is_waypoint[..., None].to(angle.dtype)], -1)
        return self.appearance(torch.cat([rgb, depth], -1)) + self.direction(direction)


class RecurrentPlanner(Planner):
    """A state concatenates the decoder's hidden state, its cell state and the previous action."""

    def __init__(self, config: NetworkConfig, rgb_features: int) -> None:
        super().__init__()
        width = self.width = config.block.width
        self.export_dynamic_axes = {"views": {0: "tokens"}, "text": {1: "words"}}
        self.dropout = nn.Dropout(DROPOUT)
        # Attribute names are state-dict keys: `reader` encodes the text, and `reach` a position.
        self.reader = nn.LSTM(MINILM.width, HIDDEN_SIZE, batch_first=True)
        self.first_hidden = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE)
        self.views = ViewEncoder(config, rgb_features)
        self.reach = nn.Linear(_DIRECTION_FEATURES, width)
        self.stop = nn.Parameter(torch.zeros(width))
        self.text_query = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE)
        self.view_query = nn.Linear(HIDDEN_SIZE, width)

    def encode_text(self, words: Tensor, mask: Tensor | None = None) -> PlannerContext:
        """Every word's state [B, T, HIDDEN_SIZE], and the decoder's initial state."""
        text = self.reader(drop_features(words, DROPOUT, self.training))[0]
        if mask is None:
            last = text[:, -1]
        else:
            last = text[torch.arange(len(text)), (mask[:, 0, 0] == 0).sum(-1) - 1]
        hidden = self.first_hidden(last).tanh()
        state = torch.cat([hidden, 0 * hidden, 0 * hidden[:, : self.width]], -1)
        return PlannerContext([text], mask, state)

    def run_text_graph(self, words: Tensor) -> tuple[Tensor, ...]:
        context = self.encode_text(words)
        assert context.state is not None
        return context.text[0], context.state[0]

    def run_planner_graph(self, text: Tensor, **inputs: Tensor) -> tuple[Tensor, ...]:
        context = PlannerContext([text], state=inputs.pop("state")[None])
        output = self.score_actions(context, add_batch_axis(inputs))
        return tuple(values[0] for values in output if values is not None)

    def encode_panorama(
        self,
        rgb: Tensor,
        depth: Tensor,
        angle: Tensor,
        is_waypoint: Tensor,
        mask: Tensor | None,
        objects: Tensor | float,
    ) -> Tensor:
        return self._refine_tokens(self.views(rgb, depth, angle, is_waypoint) + objects, mask)

    def _refine_tokens(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        return tokens

    def _split_state(self, context: PlannerContext) -> tuple[Tensor, ...]:
        assert context.state is not None
        return context.state.split([HIDDEN_SIZE, HIDDEN_SIZE, self.width], -1)

    def _encode_actions(self, inputs: Mapping[str, Tensor]) -> Tensor:
        features, position = inputs["features"], inputs["position"]
        nodes = features[:, 1:] + self.reach(position[:, 1:, :_DIRECTION_FEATURES])
        return torch.cat([self.stop + 0 * features[:, :1], nodes], dim=1)

    def _build_output(
        self, query: Tensor, actions: Tensor, hidden: Tensor, cell: Tensor, progress: Tensor | None
    ) -> PlannerOutput:
        scores = (actions @ query[..., None])[..., 0] * self.width**-0.5
        memory = torch.cat([hidden, cell], -1)[:, None].expand(-1, actions.shape[1], -1)
        return PlannerOutput(scores, torch.cat([memory, actions], -1), progress)


class Follower(RecurrentPlanner):
    """Visual attention feeds the decoder, and text attention follows from its new state."""

    def __init__(self, config: NetworkConfig, rgb_features: int) -> None:
        super().__init__(config, rgb_features)
        self.decoder = LstmCell(2 * self.width)
        self.action_query = nn.Sequential(
            nn.Linear(2 * HIDDEN_SIZE, HIDDEN_SIZE), nn.Tanh(), nn.Linear(HIDDEN_SIZE, self.width)
        )

    def score_actions(self, context: PlannerContext, inputs: Mapping[str, Tensor]) -> PlannerOutput:
        hidden, cell, previous_action = self._split_state(context)
        view_query = self.view_query(hidden)
        attended_view, _ = apply_dot_attention(view_query, inputs["views"], inputs.get("view_mask"))
        hidden, cell = self.decoder(torch.cat([previous_action, attended_view], -1), hidden, cell)
        text_query = 4 * self.text_query(self.dropout(hidden))
        attended_text, _ = apply_dot_attention(text_query, context.text[0], context.text_mask)
        query = self.action_query(torch.cat([attended_text, self.dropout(hidden)], -1))
        return self._build_output(query, self._encode_actions(inputs), hidden, cell, None)


class SelfMonitor(RecurrentPlanner):
    """Both attentions use the previous state and feed the decoder. It also estimates progress."""

    word_positions: Tensor

    def __init__(self, config: NetworkConfig, rgb_features: int) -> None:
        super().__init__(config, rgb_features)
        width, words = self.width, config.conventions.max_tokens
        self.view_mlp = nn.Sequential(
            nn.BatchNorm1d(width), nn.Linear(width, width), nn.BatchNorm1d(width), nn.ReLU()
        )
        self.decoder = LstmCell(HIDDEN_SIZE + 2 * width)
        self.action_query = nn.Linear(2 * HIDDEN_SIZE, width)
        self.monitor_gate = nn.Linear(HIDDEN_SIZE + width, HIDDEN_SIZE)
        self.monitor_state = nn.Linear(HIDDEN_SIZE, 1)
        self.monitor_words = nn.Parameter(torch.zeros(words))
        self.register_buffer(
            "word_positions", 0.25 * build_sinusoidal_encoding(words, HIDDEN_SIZE), persistent=False
        )

    def _refine_tokens(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        if mask is None:
            return self.view_mlp(tokens.flatten(0, 1)).view_as(tokens)
        is_present = mask[:, 0, 0] == 0  # Padding must not enter the batch's statistics.
        refined = self.view_mlp(tokens[is_present])
        return refined.new_zeros(tokens.shape).index_put((is_present,), refined)

    def score_actions(self, context: PlannerContext, inputs: Mapping[str, Tensor]) -> PlannerOutput:
        previous_hidden, cell, previous_action = self._split_state(context)
        actions, word_count = self._encode_actions(inputs), context.text[0].shape[1]
        text = context.text[0] + self.word_positions[:word_count]
        text_query = 4 * self.text_query(previous_hidden)
        attended_text, word_weights = apply_dot_attention(text_query, text, context.text_mask)
        action_mask = (inputs["step_id"] > 0)[:, None, None].to(actions.dtype) * MASKED
        if "node_mask" in inputs:
            action_mask = action_mask + inputs["node_mask"]
        view_query = self.view_query(previous_hidden)
        attended_view, _ = apply_dot_attention(view_query, actions, action_mask)
        decoder_input = torch.cat([attended_text, attended_view, previous_action], -1)
        hidden, cell = self.decoder(decoder_input, previous_hidden, cell)
        gate = self.monitor_gate(torch.cat([previous_hidden, attended_view], -1)).sigmoid()
        progress = self.monitor_state(gate * cell.tanh())[:, 0]
        progress = progress + word_weights @ self.monitor_words[:word_count]
        query = self.action_query(self.dropout(torch.cat([hidden, attended_text], -1)))
        return self._build_output(query, actions, hidden, cell, progress.tanh())


RECURRENT_PLANNERS: dict[str, Callable[[NetworkConfig, int], Planner]] = {
    "speaker_follower": Follower,
    "self_monitoring": SelfMonitor,
}
