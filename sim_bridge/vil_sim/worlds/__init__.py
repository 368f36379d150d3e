"""The interface of simulated worlds, and the agents and robots that move in them."""
