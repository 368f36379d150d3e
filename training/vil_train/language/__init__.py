"""Training data and training of the instruction parser's tagger."""
