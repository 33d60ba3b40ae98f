"""Statements as they are written, in an edit or in a patch, and how they are read."""
