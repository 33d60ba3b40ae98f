"""Binding a path to a type, and finding its matches."""
