"""YAML text."""
