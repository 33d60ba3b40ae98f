"""Keeping the values of fields that are marked `debug_redact` out of what a program may log."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from dynmsg._descriptors.engine import all_fields, reachable
from dynmsg._errors import Error

if TYPE_CHECKING:
    from dynmsg._descriptors.model import FieldModel, TypeModel

REDACTED = "[REDACTED]"

_E = TypeVar("_E", bound=Error)


def may_hold_secrets(model: TypeModel) -> bool:
    """Say whether a type can have a redacted field at some depth, which it can inside any Any."""
    types = reachable(model.descriptor)
    if "google.protobuf.Any" in types:
        return True
    return any(field.GetOptions().debug_redact for holder in types.values() for field in all_fields(holder))


def may_pack_secrets(holder: TypeModel, type_url: str | bytes) -> bool:
    """Say whether the bytes of an Any may have a redacted field, as far as the schema tells."""
    content = holder.packed_type(type_url)
    return content is not None and content.may_hold_secrets


def without_value(error: _E, field: FieldModel) -> _E:
    """Take out of an error all that it may quote of a redacted field's value, such as a key in its path."""
    error.reason = f"the value {REDACTED} does not fit this field of type {field.type_name}"
    error.args = (error.reason,)
    error.path = error.suggestion = error.__cause__ = error.__context__ = None
    return error
