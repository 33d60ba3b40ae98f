"""Putting the statements of a file or a message in an order that compiles to the order of its descriptor.

A map or a group declares a type where its field stands, so fields and nested messages must be interleaved.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from dynmsg._schema.printing.spelling import Unprintable


@dataclass(eq=False)
class SourcePart:
    """A statement or a block, printed.

    Attributes:
        start: Its line and column in the original source, or nothing if they are not known.
        types: The indexes of the message types that it declares in its scope.
        names: The names that it declares there.
        uses: The file's top-level declarations that it refers to.
    """

    lines: list[str]
    start: tuple[int, ...]
    types: list[int] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)


def in_order(kinds: Sequence[Sequence[SourcePart]], type_count: int, scope: str) -> list[SourcePart]:
    """Join lists of parts, each of which keeps its order. They go as in the original source, where that is known."""
    parts = [part for kind in kinds for part in kind]
    if all(part.start for part in parts) and all(_ascends([part.start for part in kind]) for kind in kinds):
        parts.sort(key=lambda part: part.start)
    if not _has_types_in_order(parts, type_count):
        parts = _interleaved(kinds)
    if not _has_types_in_order(parts, type_count):
        raise Unprintable(f"the types of the maps and groups in {scope} do not follow their fields one for one")
    return parts


def _ascends(starts: list[tuple[int, ...]]) -> bool:
    return starts == sorted(starts)


def _has_types_in_order(parts: list[SourcePart], count: int) -> bool:
    return [index for part in parts for index in part.types] == list(range(count))


def _interleaved(kinds: Sequence[Sequence[SourcePart]]) -> list[SourcePart]:
    queues = [deque(kind) for kind in kinds]
    declaring = sorted((part.types[0], rank) for rank, kind in enumerate(kinds) for part in kind if part.types)
    parts = []
    for _, rank in declaring:
        while not queues[rank][0].types:
            parts.append(queues[rank].popleft())
        parts.append(queues[rank].popleft())
    return parts + [part for queue in queues for part in queue]


def lines_of(parts: Sequence[SourcePart]) -> list[str]:
    """Return the parts' lines, with a blank one on each side of a block."""
    lines: list[str] = []
    for part in parts:
        is_block = part.lines[-1].endswith("}")
        for line in ["", *part.lines, ""] if is_block else part.lines:
            if line or not lines or lines[-1]:
                lines.append(line)
    return lines
