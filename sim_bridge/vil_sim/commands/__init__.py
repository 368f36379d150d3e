"""Subcommands that need the simulator."""
