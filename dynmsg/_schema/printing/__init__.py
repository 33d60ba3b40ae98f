"""Schemas printed back: as .proto source, as a YAML skeleton and as a JSON Schema."""
