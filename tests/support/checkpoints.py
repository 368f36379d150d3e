"""The default weights at the smallest image size, which is nine times cheaper to encode."""

from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.networks.config import replace_colour_size
from vil_train.networks.policy import PolicyNetwork

SMALL_COLOUR_PX = 56


def load_small_checkpoint():
    default = Checkpoint.from_file("shipped")
    network = PolicyNetwork(replace_colour_size(default.network.config, SMALL_COLOUR_PX))
    network.load_state_dict(default.network.state_dict())
    return Checkpoint(network.eval(), default.history)


def write_small_checkpoint(directory):
    """Return a value for a recipe's `start_from`."""
    load_small_checkpoint().write_file(path := directory / "small.safetensors")
    return str(path)
