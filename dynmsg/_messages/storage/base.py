"""A message's base: the frozen content that it was parsed from, which all of its later versions share."""

from __future__ import annotations

from typing import Any, Protocol

from dynmsg._descriptors.engine import FieldDescriptor
from dynmsg._wire.wire import MAX_DEPTH

_LARGE = 8192  # Only a base of more bytes than this records its size, which decides how it is serialized.


class Base(Protocol):
    """All that storage asks of a base, besides an attribute for each field. The engine's messages are such.

    The methods are called through the base's class, since a field of the same name hides one on the instance.
    """

    def HasField(self, name: str, /) -> bool: ...
    def HasExtension(self, extension: FieldDescriptor, /) -> bool: ...
    def WhichOneof(self, name: str, /) -> str | None: ...
    def ListFields(self) -> list[tuple[FieldDescriptor, Any]]: ...
    def IsInitialized(self) -> bool: ...
    def SerializePartialToString(self, *, deterministic: bool = ...) -> bytes: ...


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
