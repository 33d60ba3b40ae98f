"""What the module of a framing provides, and the errors that framings share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from dynmsg._errors import ParseError
from dynmsg._files.source import Source

# A record's place (its offset in a binary stream, its first line in a text), and its data or what is wrong with it.
Frame = tuple[int, bytes | ParseError]


class Framing(NamedTuple):
    """How to read, write and recognise one kind of stream. It needs only one of the ways to be recognised.

    Attributes:
        split: Yields the frames of a source.
        join: Yields the bytes of a stream, from records that each come as a list of pieces.
        recognises: Says whether a source surely has this framing, and takes nothing from it. The second argument
            is True if the file's name suggests the framing, False if it suggests one message, and otherwise None.
        has_header: Says whether there is a sound header anywhere in data whose start is damaged.
        records_in: For a framing that any bytes could have by chance: returns the first records in the start of a
            file, and whether each is whole. Detection then judges whether they are messages.
    """

    split: Callable[[Source], Iterator[Frame]]
    join: Callable[[Iterable[list[bytes]]], Iterator[bytes]]
    recognises: Callable[[Source, bool | None], bool] = lambda source, is_named: False
    has_header: Callable[[bytes], bool] = lambda head: False
    records_in: Callable[[bytes], list[tuple[bytes, bool]]] = lambda head: []


def cut_off(source: Source, where: str) -> ParseError:
    """Make the error for a stream that ends too soon. Damage to the compression is the better explanation."""
    return ParseError(source.damage or source.damage_ahead or f"truncated {where}")


def oversized(length: int) -> ParseError:
    return ParseError(f"a record of {length} bytes is past the limit of 2 GiB")
