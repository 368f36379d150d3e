"""Subcommands that need only the robot install."""
