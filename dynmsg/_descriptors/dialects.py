"""Where a protocol's own specification departs from ProtoJSON. It holds in any schema with the protocol's types."""

from __future__ import annotations

from google.protobuf.descriptor import FieldDescriptor

# By a package and those inside it: the bytes fields that are hex in JSON, each with the size of its values.
_HEX_FIELDS = {"opentelemetry.proto.": {"trace_id": 16, "span_id": 8, "parent_span_id": 8}}


def hex_size(field: FieldDescriptor) -> int:
    """Return how many bytes a field's values have if they are written in hex, or else 0."""
    for package, sizes in _HEX_FIELDS.items():
        if field.full_name.startswith(package):
            return sizes.get(field.name, 0)
    return 0
