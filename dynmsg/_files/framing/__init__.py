"""The ways in which records follow one another in a stream."""
