"""Saving, loading, importing and resuming checkpoints."""
