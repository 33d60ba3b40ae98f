"""Reading from `bytes` and appending to a `bytearray`, without making an object for each piece.

Compiled code inlines the C bodies in the `.pxd` file, each of which checks its bounds. The bodies here do the same
through the standard library, and `tests/project/test_compiled.py` holds the two together.
"""

from __future__ import annotations

import re
from binascii import b2a_base64
from collections.abc import Callable
from functools import cache

append: Callable[[bytearray, bytes], None] = bytearray.extend
append_byte: Callable[[bytearray, int], None] = bytearray.append

ESCAPE_SIZE = 8  # A table of escapes has so many bytes for each byte: the escape, zeros, and last the escape's length.


def append_range(out: bytearray, data: bytes, start: int, stop: int) -> None:
    out += data[start:stop]


def append_varint(out: bytearray, number: int) -> None:
    """Append a number from 0 to 2**64 - 1."""
    while number >= 0x80:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)


def append_fixed(out: bytearray, number: int, size: int) -> None:
    """Append a number in up to 8 bytes, the lowest first."""
    out += number.to_bytes(size, "little")


def fixed_at(data: bytes, start: int, size: int) -> int:
    """Read what `append_fixed` writes."""
    return int.from_bytes(data[start : start + size], "little")


def part(data: bytes, start: int, stop: int) -> bytes:
    return data[start:stop]


def digest(data: bytes, start: int, stop: int) -> int:
    """Return a number below 65,536 that is the same for equal ranges, within one process."""
    return hash(data[start:stop]) & 0xFFFF


def same_ranges(one: bytes, start: int, stop: int, other: bytes, other_start: int, other_stop: int) -> bool:
    return stop - start == other_stop - other_start and one[start:stop] == other[other_start:other_stop]


def append_base64(out: bytearray, data: bytes, start: int, stop: int) -> None:
    out += b2a_base64(data[start:stop], newline=False)


def append_decimal(out: bytearray, number: int) -> None:
    """Append the digits of a number from 0 to 2**64 - 1."""
    out += b"%d" % number


def escape_table(escapes: list[str]) -> bytes:
    """Pack the spellings of the 256 bytes for `append_quoted`."""
    return b"".join(text.encode("latin-1").ljust(ESCAPE_SIZE - 1, b"\0") + bytes([len(text)]) for text in escapes)


def append_quoted(out: bytearray, data: bytes, start: int, stop: int, table: bytes) -> bool:
    """Append a range between double quotes, each byte as a table spells it. Say whether all of it was ASCII."""
    piece = data[start:stop]
    find_escaped, columns = _unpacked(table)
    if not find_escaped(piece):
        out += b'"%b"' % piece
        return piece.isascii()
    # Without a Python loop over the bytes: all escapes are padded to one length, and the padding is then dropped.
    padded = bytearray(len(columns) * len(piece))
    for index, column in enumerate(columns):
        padded[index :: len(columns)] = piece.translate(column)
    out += b'"' + padded.translate(None, b"\0") + b'"'
    return piece.isascii()


@cache
def _unpacked(table: bytes) -> tuple[Callable[[bytes], object], list[bytes]]:
    """Return a search for the bytes that a table changes, and a translation for each position in their escapes."""
    lengths = table[ESCAPE_SIZE - 1 :: ESCAPE_SIZE]
    escaped = bytes(byte for byte in range(256) if lengths[byte] > 1)
    return re.compile(b"[%b]" % re.escape(escaped)).search, [table[n::ESCAPE_SIZE] for n in range(max(lengths))]
