"""What the module of a compression provides."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol


class Decompressor(Iterator[bytes], Protocol):
    """An iterator over decompressed bytes, in pieces of bounded size. At damage it ends, and does not raise."""

    damage: str | None  # Why it ended early.
    is_truncated: bool  # Whether the damage is only that the input ended.
    members: int  # How many compressed units, each with its own header, have ended soundly.

    def branch(self) -> Decompressor:
        """Return a second iterator over the bytes to come, so that they can be counted without being kept."""


class Method(NamedTuple):
    """The two directions of a compression. Each takes the bytes in pieces."""

    decompress: Callable[[Iterator[bytes]], Decompressor]
    compress: Callable[[Iterable[bytes]], Iterator[bytes]]
