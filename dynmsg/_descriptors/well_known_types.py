"""Recognising protobuf's well-known types, which have forms of their own in JSON, YAML, merges and `show`."""

from __future__ import annotations

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from dynmsg._descriptors.engine import is_repeated, type_name

TYPE_URL_PREFIX = "type.googleapis.com/"
_PACKAGE = "google.protobuf."

# A type is well known only if it has these fields: a schema is free to use the name for something else.
_WELL_KNOWN = {
    "Any": "string type_url, bytes value",
    "Timestamp": "int64 seconds, int32 nanos",
    "Duration": "int64 seconds, int32 nanos",
    "FieldMask": "repeated string paths",
    "Struct": "repeated map<string, Value> fields",
    "ListValue": "repeated Value values",
    "Value": "NullValue null_value, double number_value, string string_value, bool bool_value, "
    "Struct struct_value, ListValue list_value",
    **{
        f"{name}Value": f"{name.lower()} value"
        for name in ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
    },
}


def well_known_name(descriptor: Descriptor) -> str:
    """Return the short name of a well-known type that has a form of its own, such as "Any", or else ""."""
    short = descriptor.full_name.removeprefix(_PACKAGE)
    if short not in _WELL_KNOWN or short == descriptor.full_name:
        return ""
    fields = sorted(descriptor.fields, key=lambda field: field.number)
    declared = ", ".join(map(_declared, fields))
    return short if _WELL_KNOWN[short] == declared.replace(_PACKAGE, "") else ""


def is_any(descriptor: Descriptor) -> bool:
    return well_known_name(descriptor) == "Any"


def _declared(field: FieldDescriptor) -> str:
    label = "repeated " if is_repeated(field) else ""
    return f"{label}{type_name(field)} {field.name}"


def packed_descriptor(holder: Descriptor, type_url: str | bytes) -> Descriptor | None:
    """Return the message type that an Any's URL names after its last slash, if the pool of `holder` has it."""
    if not isinstance(type_url, str):  # The engine gives bytes for a URL that is not UTF-8.
        return None
    name = type_url.rpartition("/")[2]
    if not (name.isascii() and name.isprintable()):
        return None
    try:
        return holder.file.pool.FindMessageTypeByName(name)
    except KeyError:
        return None
