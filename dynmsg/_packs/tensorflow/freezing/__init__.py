"""Freezing: making one graph of a signature, with constants in the place of its variables."""
