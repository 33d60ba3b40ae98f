"""Paths and statements: their grammar, binding to a type, selecting, editing, diffs and patches."""
