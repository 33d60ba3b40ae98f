"""Keeping the layout of JSON and YAML, which are both trees of mappings, lists and scalars."""
