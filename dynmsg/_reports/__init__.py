"""What `show`, `info`, `diff` and `check` say about a dataset."""
