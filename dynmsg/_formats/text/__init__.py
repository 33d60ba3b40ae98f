"""protobuf's text format: parsing, printing, and edits that keep a file's layout."""
