"""What the compressions share: compressed data is a row of *members*, each with a header of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from itertools import tee
from typing import NamedTuple, Protocol

from dynmsg._errors import ParseError

PIECE = 1 << 18  # How many bytes are compressed or decompressed in one call.


class MemberDecompressor(Protocol):
    """Decompresses one member, a step at a time. This is the interface of the standard library's `BZ2Decompressor`."""

    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class Compressor(Protocol):
    """The interface of the standard library's compressors."""

    def compress(self, data: memoryview, /) -> bytes: ...
    def flush(self) -> bytes: ...


class Decompressor:
    """An iterator over decompressed bytes, in pieces of bounded size. At damage it ends, and does not raise.

    Args:
        name: What errors call the compression.
        error: What a member raises at damage. It may also raise a `ParseError` that has the whole reason.
        has_padding: Whether zeros between members are passed over.

    Attributes:
        is_truncated: Whether the damage is only that the input ended.
        members: How many members have ended soundly.
    """

    def __init__(
        self,
        chunks: Iterator[bytes],
        name: str,
        new_member: Callable[[], MemberDecompressor],
        error: type[Exception] = ParseError,
        *,
        has_padding: bool = True,
    ) -> None:
        self.is_truncated = False
        self.members = 0
        self._chunks = chunks
        self._name = name
        self._new_member = new_member
        self._error = error
        self._padding = b"\0" if has_padding else b""
        self._member: MemberDecompressor | None = None
        self._pending = b""  # What has been read, and not yet given to a member.
        self._damage: str | None = None

    @property
    def damage(self) -> str | None:
        """Why it ended early."""
        return self._damage

    def __iter__(self) -> Decompressor:
        return self

    def __next__(self) -> bytes:
        while not self._damage:
            if self._member is None:
                self._pending = self._pending.lstrip(self._padding)
                while not self._pending:
                    self._pending = next(self._chunks).lstrip(self._padding)  # Here the data may end soundly.
                self._member = self._new_member()
            if data := self._step(self._member):
                return data
        raise StopIteration

    def _step(self, member: MemberDecompressor) -> bytes:
        if member.needs_input and not self._pending:
            self._pending = next(self._chunks, b"")
            if not self._pending:
                self.is_truncated = True
                self._damage = f"truncated: the {self._name} data ends early"
                return b""
        try:
            data = member.decompress(self._pending, PIECE)
        except ParseError as error:
            self._damage = error.reason
            return b""
        except self._error as error:
            detail = str(error).rpartition(": ")[2].lower()
            detail = detail.replace("incorrect data check", "its checksum does not match")
            self._damage = f"the {self._name} data is damaged: {detail}"
            return b""
        self._pending = b""
        if member.eof:
            self.members += 1
            self._member = None
            self._pending = member.unused_data
        return data

    def ahead(self) -> Iterator[bytes | str]:
        """Yield the bytes to come, and then any damage, so that they can be counted without being kept or taken.

        A copy of the member reads on, so only the compressed form is kept.
        """
        other = copy(self)
        other._member = copy(self._member)
        self._chunks, other._chunks = tee(self._chunks)
        yield from other
        if other.damage:
            yield other.damage


class CompressionMethod(NamedTuple):
    """What the module of a compression provides. Each direction takes the bytes in pieces."""

    decompress: Callable[[Iterator[bytes]], Decompressor]
    compress: Callable[[Iterable[bytes]], Iterator[bytes]]


def compressed(pieces: Iterable[bytes], compressor: Compressor) -> Iterator[bytes]:
    """Run pieces through a compressor. Long ones are cut short, so that its output is never held whole."""
    for piece in pieces:
        for start in range(0, len(piece), PIECE):
            yield compressor.compress(memoryview(piece)[start : start + PIECE])
    yield compressor.flush()
