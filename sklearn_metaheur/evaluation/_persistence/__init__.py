"""Saved studies and checkpoints."""
