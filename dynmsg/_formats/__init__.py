"""Reading and writing text, JSON, YAML and binary data, as plain google.protobuf messages."""
