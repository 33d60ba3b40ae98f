"""Messages in files: detection, record streams, compression and atomic writes."""
