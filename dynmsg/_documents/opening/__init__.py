"""Opening: from what a user names to files whose schema, type and format are settled."""
