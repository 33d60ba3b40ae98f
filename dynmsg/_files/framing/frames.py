"""What the module of a framing provides, and the errors that framings share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from dynmsg._errors import ParseError
from dynmsg._files.source import Source
from dynmsg._formats.faults.other_files import line_end_follows

if TYPE_CHECKING:
    from dynmsg._wire.blocks import Block, BlockBuilder

Place = int | tuple[int, int]  # A record's offset in a binary stream. In a text: its first line, or line and column.
# Takes a record's data, old or new, and returns it as the file had it, after all that lay between it and the last one.
Reframe = Callable[[bytes], bytes]
Frame = tuple[Place, bytes | ParseError, Reframe | None]  # In the middle is the data, or what is wrong with it.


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
        fill: For speed when compiled, between two sound frames: moves sound records from a source's buffer into a
            block, given the number of the block's first. It leaves all else, and what is not read yet, to `split`.
        join_block: For speed too: does for a block's records what `join` does.
        keeps_layout: Whether files differ in more than their records. Then each sound frame has a `Reframe`, and
            `split` sets the source's `tail`.
    """

    split: Callable[[Source], Iterator[Frame]]
    join: Callable[[Iterable[list[bytes]]], Iterator[bytes]]
    recognises: Callable[[Source, bool | None], bool] = lambda source, is_named: False
    has_header: Callable[[bytes], bool] = lambda head: False
    records_in: Callable[[bytes], list[tuple[bytes, bool]]] = lambda head: []
    fill: Callable[[Source, BlockBuilder, int], None] | None = None
    join_block: Callable[[Block], bytes] | None = None
    keeps_layout: bool = False


def cut_off(source: Source, where: str, rest: bytes = b"") -> ParseError:
    """Make the error for a stream that ends too soon. `rest` is all after the last whole record, if that is little.

    Damage to the compression is the better explanation.
    """
    if rest in (b"\n", b"\r\n") and source.offset > len(rest) and not source.damage:
        return ParseError(line_end_follows(rest))
    return ParseError(source.damage or source.damage_ahead or f"truncated {where}")


def oversized(length: int) -> ParseError:
    return ParseError(f"a record of {length} bytes is past the limit of 2 GiB")
