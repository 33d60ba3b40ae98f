"""What a message and a builder are made of: a frozen engine message and the changes to it.

Nothing ever writes into a `_base`, so any number of messages and builders can share one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from google.protobuf.internal import api_implementation

from dynmsg._errors import EncodeError
from dynmsg._formats.descriptors import Raw
from dynmsg._formats.wire import MAX_DEPTH

if TYPE_CHECKING:
    from dynmsg._messages.layout import MessageType

PURE_PYTHON = api_implementation.Type() == "python"  # The engine, if PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION says so.
UNKNOWN = "?"  # The key of changed unknown fields. While it is there, the base has none of its own.
UNCHANGED: dict[str, Any] = {}  # Shared by all messages without changes.

new = object.__new__


class State:
    """The storage of one message or builder.

    Attributes:
        _base: The engine's message.
        _changes: By field key: None for a cleared field, else a scalar, a message, a child builder,
            `Items` or `Entries`. Only a builder's may change, and only a builder's holds builders.
        _extent: How many levels `_base` can have below it at most. For a parsed message that is half its
            size in bytes (a level takes two), so it also tells whether the message is large.
    """

    __slots__ = ("_base", "_changes", "_extent")

    _type: ClassVar[MessageType]
    _base: Raw
    _changes: dict[str, Any]
    _extent: int

    def _frozen(self, depth: int = 0) -> Any:
        """Return the content as an immutable message."""
        raise NotImplementedError

    def _thawed(self) -> Any:
        """Return a builder: this one, or a new one with this message's content."""
        raise NotImplementedError


def wrapped(cls: Any, base: Raw, extent: int, changes: dict[str, Any] = UNCHANGED) -> Any:
    """Make a message of class `cls` over an engine message that never changes again."""
    message = new(cls)
    message._base = base
    message._changes = changes
    message._extent = extent
    return message


def inner_extent(owner: State, levels: int = 1) -> int:
    """Return the extent of what lies so many levels below the owner's base."""
    extent = owner._extent
    return (extent if extent < MAX_DEPTH else MAX_DEPTH) - levels


def too_deep(node: State) -> EncodeError:
    reason = f"nesting is deeper than the limit of {MAX_DEPTH} levels, so the message could not be read back"
    return EncodeError(reason, path=node._type.name)
