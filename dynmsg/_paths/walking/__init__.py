"""Running a path that is bound to a type, step by step, over a message."""
