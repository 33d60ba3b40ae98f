"""Between our messages and the engine's, for the layers that parse and print."""

from __future__ import annotations

from typing import Any, TypeVar

from dynmsg._errors import ArgumentTypeError, described
from dynmsg._formats.descriptors import Raw
from dynmsg._formats.wire import MAX_DEPTH
from dynmsg._messages.extensions import hidden_in
from dynmsg._messages.fold import to_bytes, to_pieces, to_raw
from dynmsg._messages.message import Message
from dynmsg._messages.state import facts_of, wrapped

__all__ = ["checked_message", "compact", "raw_class", "to_bytes", "to_pieces", "to_raw", "wrap"]

_M = TypeVar("_M", bound=Message)


def raw_class(cls: type[Message]) -> Any:
    return cls._type.raw_class


def wrap(cls: type[_M], raw: Raw, size: int = 2 * MAX_DEPTH) -> _M:
    """Adopt a parsed engine message, which nobody may change again. `size` is that of its binary form, if known."""
    message: _M = wrapped(cls, raw, facts_of(size))
    return message


def checked_message(value: _M) -> _M:
    """Return the argument of a public function if it is a message."""
    if isinstance(value, Message):
        return value
    if hasattr(value, "buildPartial"):
        remedy = ": call build() first"
    else:
        remedy = ": convert it with from_protobuf()" if hasattr(type(value), "ListFields") else ""
    raise ArgumentTypeError(f"expected a dynmsg message, got {described(value)}{remedy}")


def compact(message: _M) -> _M:
    """Return an equal message that shares no memory. A small part of a large parsed message keeps all of it alive."""
    return checked_message(message)._unpickled(message.toByteArray(), *hidden_in(message))
