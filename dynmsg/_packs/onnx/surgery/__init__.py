"""The recipes that change a graph."""
