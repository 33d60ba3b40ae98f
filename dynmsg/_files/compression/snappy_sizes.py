"""Telling a plain snappy block, which has no magic bytes, without decompressing it."""

from __future__ import annotations

from dynmsg._wire.faults import WireFault
from dynmsg._wire.wire import read_varint

_LITERAL, _NEAR_COPY = 0, 1
_ENOUGH = 200  # So many sound elements do not come about by chance.


def size_of_block(head: bytes, *, is_cut: bool) -> int | None:
    """Return the decompressed size, if data starts as a block does or, unless it `is_cut`, is a whole one.

    A block is that size and then elements: some literal bytes, or a copy of what has come before.
    """
    try:
        size, position = read_varint(head, 0)
    except WireFault:
        return None
    made = 0
    for _ in range(_ENOUGH):
        if position >= len(head):
            return size if is_cut or (made, position) == (size, len(head)) else None
        tag, position = head[position], position + 1
        kind, length = tag & 3, (tag >> 2) + 1
        if kind == _LITERAL:
            width = max(length - 60, 0)
            if width:
                length = int.from_bytes(head[position : position + width], "little") + 1
            position += width + length
        else:
            width = 1 << kind - 1
            distance = int.from_bytes(head[position : position + width], "little")
            if kind == _NEAR_COPY:
                length, distance = (tag >> 2 & 7) + 4, tag >> 5 << 8 | distance
            position += width
            if not 0 < distance <= made:
                return None
        made += length
        if made > size:
            return None
    return size
