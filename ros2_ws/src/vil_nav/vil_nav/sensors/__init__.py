"""Buffers of a robot's sensor streams, and the checks of them against its profile."""
