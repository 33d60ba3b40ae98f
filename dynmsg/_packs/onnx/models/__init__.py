"""A whole model: what it is, how two differ, and its weights going out and in."""
