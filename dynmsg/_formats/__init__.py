"""Text, JSON, YAML and the wire format, over plain google.protobuf messages."""
