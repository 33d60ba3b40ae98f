"""All that the layers above may use of messages, besides the public classes. Nothing above reads a message's storage.

It works like Go's protoreflect. `type_of` gives a message's `MessageType`, and that gives its fields. A `Field` reads
and writes its value in any message or builder (a `State`) of the type, and its class tells its shape. The values are
*stored* ones: scalars, messages, builders, `Items` and `Entries`.

`direct/` is the other part of the interface. Compiled modules import `Field` from `storage/core.py`, since Cython finds
a class's C declaration only in the module that defines it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast, overload

from dynmsg import _hooks
from dynmsg._descriptors.engine import Raw, RawMessage
from dynmsg._errors import ArgumentTypeError, described
from dynmsg._messages.classes.builder import Builder
from dynmsg._messages.classes.message import Message
from dynmsg._messages.content.equality import (
    equal,
    equal_ends,
    fields_that_may_differ,
    is_untouched,
    may_differ,
    same_scalar,
    stays_equal,
)
from dynmsg._messages.content.extensions import hidden_in
from dynmsg._messages.content.fold import to_bytes, to_pieces, to_ranges, to_raw, with_placeholders
from dynmsg._messages.content.lineage import edited_fields, origins_of
from dynmsg._messages.content.meeting import bytes_of, crossed, parsed_across, refuse_changes, taken
from dynmsg._messages.content.parsing import parse_partial
from dynmsg._messages.content.printing import to_string
from dynmsg._messages.content.required import missing, require
from dynmsg._messages.content.unknown_fields import add_unknown, unknown_of
from dynmsg._messages.storage.core import Field, MessageType, State, too_deep, wrap, wrong_message
from dynmsg._messages.storage.entries import Entries, Key
from dynmsg._messages.storage.fields import ListField, MapField, MessageField, ScalarField
from dynmsg._messages.storage.items import Items, items_of, portions_of
from dynmsg._messages.streams.unknown_field_set import UnknownFieldSet, WireField, records_as_written

if TYPE_CHECKING:
    from dynmsg._wire.lazy_bytes import LazyBytes, Piece

__all__ = [
    "Builder",
    "Entries",
    "Field",
    "Items",
    "Key",
    "ListField",
    "MapField",
    "Message",
    "MessageField",
    "MessageType",
    "ScalarField",
    "State",
    "UnknownFieldSet",
    "WireField",
    "add_unknown",
    "bytes_of",
    "checked_class",
    "checked_message",
    "compact",
    "crossed",
    "edited_fields",
    "equal",
    "equal_ends",
    "fields_that_may_differ",
    "frozen",
    "is_for_sidecar",
    "is_untouched",
    "items_of",
    "lazy_bytes_of",
    "length_of",
    "may_differ",
    "message_of_type",
    "missing",
    "origin_of",
    "origins_of",
    "parse_partial",
    "parsed_across",
    "portions_of",
    "records_as_written",
    "records_of",
    "refuse_changes",
    "require",
    "same_scalar",
    "skim",
    "stays_equal",
    "to_bytes",
    "to_pieces",
    "to_ranges",
    "to_raw",
    "to_string",
    "too_deep",
    "type_of",
    "unknown_of",
    "values_of",
    "with_lazy_bytes",
    "with_placeholders",
    "wrap",
    "wrong_message",
]  # fmt: skip

_M = TypeVar("_M", bound=Message)
_C = TypeVar("_C", Items, Entries)


def type_of(message: State | type[State]) -> MessageType:
    """Return the type of a message or a builder, or of its class."""
    return message._type


@overload
def frozen(stored: State) -> Message: ...
@overload
def frozen(stored: _C) -> _C: ...
def frozen(stored: State | Items | Entries) -> object:
    """Return a message, list or map that later edits of a builder do not change. It may be the one that was given."""
    return stored._frozen(0)


def origin_of(message: State) -> str | None:
    """Return the absolute path or the URL that a message was read from, if its type may refer to files beside that."""
    file = message._facts.file
    return file.path if file is not None and file.path else None


def skim(message: State) -> tuple[Raw, Callable[[bytes], int]]:
    """Return an engine message for a quick look at many fields, and what gives the length of a bytes value in it.

    It must not be changed. Bytes that were left in a file stay there, so the engine's value may be a placeholder.
    """
    raw, sources = with_placeholders(message)
    if not sources:
        return raw, len
    from dynmsg._wire.kept_file import by_mark, lazily_among

    files = by_mark(sources)
    return raw, lambda value: len(lazily_among(files, value))


def lazy_bytes_of(message: State, name: str) -> Piece:
    """Return the value of a bytes field. One that was left in its file is not read."""
    value: Piece = message._type.by_key[name].stored_lazily(message)
    return value


def length_of(message: State, name: str) -> int:
    return len(lazy_bytes_of(message, name))


def with_lazy_bytes(message: _M, name: str, value: LazyBytes, *, is_for_sidecar: bool = False) -> _M:
    """Return a message whose bytes field has a value that is read only when it is needed. See `HeldValue`."""
    from dynmsg._wire.kept_file import HeldValue

    held = HeldValue(value, is_for_sidecar)
    data = to_bytes(message.toBuilder().setField(name, held.placeholder(0, len(value))).buildPartial())
    return wrap(type(message), message._type.parse(data), len(data), held)


def is_for_sidecar(message: State) -> bool:
    """Say whether `with_lazy_bytes` has marked a message so."""
    return getattr(message._facts.file, "is_for_sidecar", False)


def records_of(fields: UnknownFieldSet) -> tuple[WireField, ...]:
    """Return each unknown value with its number and wire type, in their order. `UnknownFieldSet(records)` undoes it."""
    return tuple(fields._records)


def values_of(field: UnknownFieldSet.Field) -> tuple[tuple[int, object], ...]:
    """Return the values under one unknown number, each after its wire type."""
    return field._values


@overload
def checked_message(value: _M) -> _M: ...
@overload
def checked_message(value: Message | RawMessage) -> Message: ...
def checked_message(value: Message | RawMessage) -> Message:
    """Return the argument of a public function if it is a message, or for one of google.protobuf, a copy that is."""
    if isinstance(value, Message):
        return value
    if isinstance(value, RawMessage):
        return cast(Message, _hooks.from_protobuf(value))
    remedy = ": call build() first" if hasattr(value, "buildPartial") else ""
    raise ArgumentTypeError(f"expected a dynmsg message, got {described(value)}{remedy}")


def message_of_type(value: _M, message_type: MessageType) -> _M:
    """Do the same for a message that must be of a type, in any schema. The result is of that type's own class."""
    message = value if isinstance(value, RawMessage) else checked_message(value)
    return cast(_M, taken(message_type, message, message_type.name))


def checked_class(cls: type[_M]) -> type[_M]:
    """Return the argument of a public function if it is the class of a message type."""
    if isinstance(cls, type) and issubclass(cls, Message) and hasattr(cls, "_type"):
        return cls
    got = f"the class {cls.__qualname__}" if isinstance(cls, type) else described(cls)
    raise ArgumentTypeError(f"expected a message class of a dynmsg schema, got {got}")


def compact(message: _M) -> _M:
    """Return an equal message that shares no memory. A small part of a large parsed message keeps all of it alive."""
    message = checked_message(message)
    return message._unpickled(message.toByteArray(), *hidden_in(message))
