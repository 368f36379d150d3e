"""Episodes: generated, from public datasets, or from a routes file."""
