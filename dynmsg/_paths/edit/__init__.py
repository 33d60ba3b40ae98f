"""Statements and patches."""
