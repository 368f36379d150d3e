"""Meshes, ray casting and simulated cameras."""
