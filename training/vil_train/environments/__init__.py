"""Training episodes, and their samplers."""
