"""Subcommands that need PyTorch."""
