"""Binding a path to a type, and reading its matches."""
