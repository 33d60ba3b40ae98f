"""Keeping the values of fields that are marked `debug_redact` out of what a program may log."""

from __future__ import annotations

from typing import TypeVar

from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._errors import Error

REDACTED = "[REDACTED]"

_E = TypeVar("_E", bound=Error)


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
