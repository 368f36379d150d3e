"""Generation of instructions."""
