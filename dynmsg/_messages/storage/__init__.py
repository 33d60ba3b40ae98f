"""How a message holds its values, and each operation on one field."""
