"""ETPNav with View Invariant Learning. Attribute names follow the published checkpoints."""
