"""Finding the changes from one message to another."""
