"""Habitat as a world. The engine runs in a worker, which may use another Python."""
