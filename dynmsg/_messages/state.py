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

_LARGE = 8192  # A smaller base's size is not worth knowing.


class BaseFacts:
    """What is known about a base without looking into it. Small bases share these objects.

    Attributes:
        depth: How many levels it can have below it at most.
        size: The bytes that it was parsed from, if it is a large one that was parsed by itself; else 0.
        is_complete: Whether it is known to have all its required fields.
        below: The facts of its children.
    """

    __slots__ = ("below", "depth", "is_complete", "size")

    def __init__(self, depth: int, size: int, is_complete: bool) -> None:
        self.depth = depth
        self.size = size
        self.is_complete = is_complete
        self.below: BaseFacts = _SHARED[is_complete][depth - 1] if depth else self

    def completed(self) -> BaseFacts:
        return BaseFacts(self.depth, self.size, True) if self.size else _SHARED[True][self.depth]


_SHARED: tuple[list[BaseFacts], list[BaseFacts]] = [], []  # By `is_complete`, and then by depth.
for _is_complete in (False, True):
    _SHARED[_is_complete].extend(BaseFacts(depth, 0, _is_complete) for depth in range(MAX_DEPTH + 1))
NO_BASE = _SHARED[False][0]


def facts_of(size: int) -> BaseFacts:
    """Return the facts of a base that was parsed from so many bytes. Each level takes two bytes or more."""
    if size > _LARGE:
        return BaseFacts(MAX_DEPTH, size, False)
    return _SHARED[False][size // 2 if size < 2 * MAX_DEPTH else MAX_DEPTH]


class Watch:
    """How the child builders in a list or a map report their edits, so that `build()` visits only the edited ones.

    It refers to no builder, so builders form no cycles and a large message is freed as soon as it is dropped.

    Attributes:
        edited: The container's set of watches that have reported.
        place: The child's key among the container's attached builders.
        above: The watch of the builder that has the container.
    """

    __slots__ = ("above", "edited", "place")

    def __init__(self, edited: set[Watch], place: object, above: Watch | None) -> None:
        self.edited = edited
        self.place = place
        self.above = above

    def report(self) -> None:
        watch: Watch | None = self
        while watch is not None:
            watch.edited.add(watch)
            watch = watch.above


class State:
    """The storage of one message or builder.

    Attributes:
        _base: The engine's message.
        _changes: By field key: None for a cleared field, else a scalar, a message, a child builder,
            `Items` or `Entries`. Only a builder's may change, and only a builder's holds builders.
        _facts: What is known about `_base`.
        _watch: Only a builder has it: where to report an edit, or None if it is not inside a list or a map.
    """

    __slots__ = ("_base", "_changes", "_facts", "_watch")

    _type: ClassVar[MessageType]
    _base: Raw
    _changes: dict[str, Any]
    _facts: BaseFacts
    _watch: Any

    def _frozen(self, depth: int = 0) -> Any:
        """Return the content as an immutable message."""
        raise NotImplementedError

    def _thawed(self) -> Any:
        """Return a builder: this one, or a new one with this message's content."""
        raise NotImplementedError


def wrapped(cls: Any, base: Raw, facts: BaseFacts, changes: dict[str, Any] = UNCHANGED) -> Any:
    """Make a message of class `cls` over an engine message that never changes again."""
    message = new(cls)
    message._base = base
    message._changes = changes
    message._facts = facts
    return message


def changing(builder: State) -> dict[str, Any]:
    """Return a builder's changes, to be written into. Every edit starts here."""
    if builder._watch is not None:
        builder._watch.report()
    return builder._changes


def too_deep(node: State) -> EncodeError:
    reason = f"nesting is deeper than the limit of {MAX_DEPTH} levels, so the message could not be read back"
    return EncodeError(reason, path=node._type.name)
