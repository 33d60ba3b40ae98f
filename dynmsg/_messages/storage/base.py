"""A message's base: the frozen content that it was parsed from, which all of its later versions share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from dynmsg._descriptors.engine import FieldDescriptor
from dynmsg._wire.wire import MAX_DEPTH

if TYPE_CHECKING:
    from dynmsg._wire.kept_file import SourceFile

SMALL = 8192  # Only a base of more bytes than this records its size, which decides how it is serialized.


class Base(Protocol):
    """All that storage asks of a base, besides an attribute for each field. The engine's messages are such.

    The methods are called through the base's class, since a field of the same name hides one on the instance.
    """

    def HasField(self, name: str, /) -> bool: ...
    def HasExtension(self, extension: FieldDescriptor, /) -> bool: ...
    def WhichOneof(self, name: str, /) -> str | None: ...
    def ListFields(self) -> list[tuple[FieldDescriptor, object]]: ...
    def IsInitialized(self) -> bool: ...
    def FindInitializationErrors(self) -> list[str]: ...
    def SerializePartialToString(self, *, deterministic: bool = ...) -> bytes: ...


class BaseFacts:
    """What is known about a base without looking into it. Small bases share these objects.

    Attributes:
        depth: How many levels it can have below it at most.
        size: The bytes that it was parsed from, if it is a large one that was parsed by itself; else mostly 0.
        most: How many bytes it has at most, roughly: the size of the whole that it was parsed in.
        is_complete: Whether it is known to have all its required fields.
        file: The file that it was read from, if that is still needed. The base has placeholders for bytes left there.
        below: The facts of its children.
    """

    __slots__ = ("below", "depth", "file", "is_complete", "most", "size")

    def __init__(
        self, below: BaseFacts | None, size: int, most: int, is_complete: bool, file: SourceFile | None
    ) -> None:
        if below is None:
            self.below: BaseFacts = self if file is None else NO_BASE  # No cycle may keep a file open.
            self.depth: int = 0
        else:
            self.below = below
            self.depth = below.depth + 1
        self.size = size
        self.most = most
        self.is_complete = is_complete
        self.file = file

    def completed(self) -> BaseFacts:
        """Return these facts for a base that has all its required fields."""
        return _sized(_by_depth(self.most, True, self.file)[self.depth], self.size)


def _by_depth(most: int, is_complete: bool, file: SourceFile | None) -> list[BaseFacts]:
    """Return the facts of bases that do not record their size. Those without a file are shared."""
    levels = _SHARED.get((most, is_complete)) if file is None else None
    if levels is None:
        levels = [BaseFacts(None, 0, most, is_complete, file)]
        for _ in range(MAX_DEPTH):
            levels.append(BaseFacts(levels[-1], 0, most, is_complete, file))
        if file is None:
            _SHARED[most, is_complete] = levels
    return levels


def _sized(facts: BaseFacts, size: int) -> BaseFacts:
    return BaseFacts(facts.below, size, facts.most, facts.is_complete, facts.file) if size > SMALL else facts


_SHARED: dict[tuple[int, bool], list[BaseFacts]] = {}
_OF_SMALL = _by_depth(SMALL, False, None)
NO_BASE = _OF_SMALL[0]


def facts_of(size: int, file: SourceFile | None = None) -> BaseFacts:
    """Return the facts of a base that was parsed from so many bytes. Each level takes two bytes or more."""
    if size <= SMALL and file is None:
        return _OF_SMALL[size // 2 if size < 2 * MAX_DEPTH else MAX_DEPTH]
    return _sized(_by_depth(1 << size.bit_length(), False, file)[MAX_DEPTH], size)


def of_copy(size: int, file: SourceFile | None) -> BaseFacts:
    """Return the facts of an edited copy. Even a small one records its size, since more edits may let it grow."""
    facts = facts_of(max(size, 2 * MAX_DEPTH), file)
    return BaseFacts(facts.below, size, facts.most, False, file)
