"""Carrying an edit into a text, so that its comments and layout stay."""
