"""Open-vocabulary perception: image-text embeddings, and the map that phrases query."""
