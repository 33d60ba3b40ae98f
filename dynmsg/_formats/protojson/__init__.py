"""ProtoJSON's mapping between messages and untyped trees, which JSON, YAML and statements share."""
