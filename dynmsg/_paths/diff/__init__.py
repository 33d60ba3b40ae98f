"""Comparing two messages by meaning."""
