"""Getting descriptors out of what `load` is given."""
