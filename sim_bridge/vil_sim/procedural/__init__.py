"""Generation of furnished homes."""
