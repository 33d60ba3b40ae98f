"""gzip and zlib, in pieces of bounded size."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from functools import partial
from itertools import tee

from dynmsg._files.compression.method import PIECE, CompressionMethod, in_pieces

_WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "zlib": zlib.MAX_WBITS}


class Inflater:
    """The `Decompressor` for both."""

    def __init__(self, chunks: Iterator[bytes], compression: str) -> None:
        self.damage: str | None = None
        self.is_truncated = False
        self.members = 0
        self._chunks = chunks
        self._compression = compression
        self._member: zlib._Decompress | None = None
        self._pending = b""

    def __iter__(self) -> Inflater:
        return self

    def __next__(self) -> bytes:
        while not self.damage:
            if self._member is None:
                while not (pending := self._pending.lstrip(b"\0")):  # Zeros after a member are padding.
                    self._pending = next(self._chunks)
                self._member, self._pending = zlib.decompressobj(_WINDOW_BITS[self._compression]), pending
            if data := self._inflate(self._member):
                return data
            if self._member and not self._pending and not self.damage:
                self._pending = next(self._chunks, b"")
                if not self._pending:
                    self.is_truncated = True
                    self.damage = f"truncated: the {self._compression} data ends early"
        raise StopIteration

    def _inflate(self, member: zlib._Decompress) -> bytes:
        before = member.copy()
        try:
            data = member.decompress(self._pending, PIECE)
        except zlib.error as error:
            detail = str(error).rpartition(": ")[2].replace("incorrect data check", "its checksum does not match")
            self.damage = f"the {self._compression} data is damaged: {detail}"
            # A call that fails gives no output, so go over it again in steps to save what precedes the damage.
            saved = bytearray()
            with suppress(zlib.error):
                for index in range(len(self._pending)):
                    saved += before.decompress(self._pending[index : index + 1])
            return bytes(saved)
        if member.eof:
            self.members += 1
            self._member, self._pending = None, member.unused_data
        else:
            self._pending = member.unconsumed_tail
        return data

    def ahead(self) -> Iterator[bytes | str]:
        """Of what is read ahead, only the compressed form is kept."""
        other = copy(self)
        other._member = self._member and self._member.copy()
        self._chunks, other._chunks = tee(self._chunks)
        yield from other
        if other.damage:
            yield other.damage


def deflate(pieces: Iterable[bytes], compression: str) -> Iterator[bytes]:
    """Compress into one member. The header holds no name and no time, so equal input gives equal output."""
    deflater = zlib.compressobj(wbits=_WINDOW_BITS[compression])
    yield from map(deflater.compress, in_pieces(pieces))
    yield deflater.flush()


GZIP, ZLIB = (
    CompressionMethod(partial(Inflater, compression=name), partial(deflate, compression=name)) for name in _WINDOW_BITS
)
