"""zstd, bzip2 and xz, whose modules share one interface: an object that decompresses one member, a step at a time."""

from __future__ import annotations

import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

from dynmsg._errors import missing_extra
from dynmsg._files.compression.method import PIECE, CompressionMethod, in_pieces

_XZ_MEMORY = 1 << 28  # For the dictionary, of which `xz -9` needs a quarter. zstd has such a limit of its own.
_SHELF_MEMORY = 1 << 25


class _Library(NamedTuple):
    """The parts of a compression's module. `quick` is a module whose `compress` keeps up with its decompressor."""

    name: str
    decompressor: Callable[[], Any]
    compressor: Callable[[], Any]
    error: type[Exception]
    quick: Any = zlib


class _Members:
    """Decompresses one member after another."""

    def __init__(self, chunks: Iterator[bytes], library: _Library) -> None:
        self.damage: str | None = None
        self.is_truncated = False
        self.count = 0
        self._chunks, self._library = chunks, library

    def pieces(self) -> Iterator[bytes]:
        name, pending = self._library.name, b""
        while pending or (pending := next(self._chunks, b"")):
            if not (pending := pending.lstrip(b"\0")):  # Zeros after a member are padding.
                continue
            member = self._library.decompressor()
            while not member.eof:
                if member.needs_input and not (pending := pending or next(self._chunks, b"")):
                    self.is_truncated, self.damage = True, f"truncated: the {name} data ends early"
                    return
                try:
                    data, pending = member.decompress(pending, PIECE), b""
                except self._library.error as error:
                    self.damage = f"the {name} data is damaged: {str(error).rpartition(': ')[2].lower()}"
                    return
                if data:
                    yield data
            self.count += 1
            pending = member.unused_data


class _Reader:
    """The `Decompressor` for all three.

    These decompressors cannot be copied. So what is read ahead is compressed again and put on a *shelf*, from
    which it is taken later. A shelf that outgrows its memory moves to a temporary file.
    """

    def __init__(self, chunks: Iterator[bytes], library: _Library) -> None:
        self._members, self._quick = _Members(chunks, library), library.quick
        self._fresh = self._members.pieces()
        self._shelf: Any = None
        self._shelved: deque[tuple[int, int]] = deque()  # The offset and the length of each piece.

    @property
    def damage(self) -> str | None:
        return None if self._shelved else self._members.damage

    @property
    def is_truncated(self) -> bool:
        return self._members.is_truncated

    @property
    def members(self) -> int:
        return self._members.count

    def __iter__(self) -> _Reader:
        return self

    def __next__(self) -> bytes:
        if not self._shelved:
            return next(self._fresh)
        data = self._from_shelf(*self._shelved.popleft())
        if not self._shelved:
            self._shelf.close()
        return data

    def ahead(self) -> Iterator[bytes | str]:
        for offset, length in list(self._shelved):
            yield self._from_shelf(offset, length)
        for data in self._fresh:
            if not self._shelved:
                self._shelf = SpooledTemporaryFile(_SHELF_MEMORY)  # noqa: SIM115
            self._shelved.append((self._shelf.seek(0, 2), self._shelf.write(self._quick.compress(data, 1))))
            yield data
        if self._members.damage:
            yield self._members.damage

    def _from_shelf(self, offset: int, length: int) -> bytes:
        self._shelf.seek(offset)
        data: bytes = self._quick.decompress(self._shelf.read(length))
        return data

    def __del__(self) -> None:
        if self._shelf:
            self._shelf.close()


def _compressed(pieces: Iterable[bytes], library: _Library) -> Iterator[bytes]:
    compressor = library.compressor()
    yield from map(compressor.compress, in_pieces(pieces))
    yield compressor.flush()


def _zstd() -> _Library:
    try:
        zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    except ImportError:
        raise missing_extra("zstd", "compression") from None
    options = {zstd.CompressionParameter.checksum_flag: 1}
    return _Library("zstd", zstd.ZstdDecompressor, lambda: zstd.ZstdCompressor(options=options), zstd.ZstdError, zstd)


def _bzip2() -> _Library:
    import bz2

    return _Library("bzip2", bz2.BZ2Decompressor, bz2.BZ2Compressor, OSError)


def _xz() -> _Library:
    import lzma

    return _Library(
        "xz", lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, _XZ_MEMORY), lzma.LZMACompressor, lzma.LZMAError
    )


def _method(library: Callable[[], _Library]) -> CompressionMethod:
    return CompressionMethod(lambda chunks: _Reader(chunks, library()), lambda pieces: _compressed(pieces, library()))


ZSTD, BZIP2, XZ = map(_method, (_zstd, _bzip2, _xz))
