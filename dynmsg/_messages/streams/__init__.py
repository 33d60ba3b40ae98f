"""protobuf-java's coded streams and `UnknownFieldSet`, which need no schema."""
