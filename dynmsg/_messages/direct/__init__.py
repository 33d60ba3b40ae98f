"""Reading and writing the engine's messages directly, for paths that visit more values than are worth wrapping."""
