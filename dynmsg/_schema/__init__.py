"""Schemas: their sources, their pool, the modules that they install, pickles and stubs."""
