"""Merging two versions of a message, given the one that both came from. `_formats/layout/` does so for their texts."""
