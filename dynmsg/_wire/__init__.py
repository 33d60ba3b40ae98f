"""The binary format, without a schema: its limits, its scalar types, and the one reader of its fields."""
