"""What the module of a compression provides."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

PIECE = 1 << 18  # How many bytes are compressed or decompressed in one call.


class Decompressor(Iterator[bytes], Protocol):
    """An iterator over decompressed bytes, in pieces of bounded size. At damage it ends, and does not raise."""

    @property
    def damage(self) -> str | None:
        """Why it ended early."""

    @property
    def is_truncated(self) -> bool:
        """Whether the damage is only that the input ended."""

    @property
    def members(self) -> int:
        """How many compressed units, each with its own header, have ended soundly."""

    def ahead(self) -> Iterator[bytes | str]:
        """Yield the bytes to come, and then any damage, so that they can be counted without being kept or taken."""


class CompressionMethod(NamedTuple):
    """The two directions of a compression. Each takes the bytes in pieces."""

    decompress: Callable[[Iterator[bytes]], Decompressor]
    compress: Callable[[Iterable[bytes]], Iterator[bytes]]


def in_pieces(pieces: Iterable[bytes]) -> Iterator[memoryview]:
    """Cut long pieces short, so that a compressor's output is never held whole."""
    for piece in pieces:
        for start in range(0, len(piece), PIECE):
            yield memoryview(piece)[start : start + PIECE]
