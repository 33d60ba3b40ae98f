"""Finding out what is wrong with an input, beyond what its parser says."""
