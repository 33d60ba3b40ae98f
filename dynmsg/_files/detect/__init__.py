"""Telling a file's compression, format and type from its content and its name."""
