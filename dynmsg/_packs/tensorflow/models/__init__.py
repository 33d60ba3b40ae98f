"""Looking at a whole model, with its checkpoint: what it is, whether it is sound, and how two differ."""
