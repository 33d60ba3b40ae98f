"""Tables: the rows that a path gives, as Arrow, Parquet, CSV, JSON Lines or text."""
