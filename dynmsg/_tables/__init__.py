"""What `get` writes: exact values, and rows as text, Arrow, Parquet or an array."""
