"""Documents of many files: reading them as one, a task for each, and splitting into shards."""
