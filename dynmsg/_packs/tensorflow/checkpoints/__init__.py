"""Checkpoints, which TensorFlow calls tensor bundles: an index of entries, and data files with their bytes."""
