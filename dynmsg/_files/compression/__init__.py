"""The compressions."""
