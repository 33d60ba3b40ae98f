"""Running: a dataset, its steps, and the passes over it, here or in workers."""
