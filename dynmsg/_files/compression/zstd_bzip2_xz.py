"""zstd, bzip2 and xz. Their modules' objects are members as they are, but cannot be copied for reading ahead."""

from __future__ import annotations

import os
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from tempfile import SpooledTemporaryFile
from types import ModuleType
from typing import NamedTuple

from dynmsg._errors import import_extra
from dynmsg._files.compression.members import (
    CompressionMethod,
    Compressor,
    Decompressor,
    MemberDecompressor,
    compressed,
)

_XZ_MEMORY = 1 << 28  # For the dictionary, of which `xz -9` needs a quarter. zstd has such a limit of its own.
_SHELF_MEMORY = 1 << 25


class _Library(NamedTuple):
    """The parts of a compression's module. `quick` is a module whose `compress` keeps up with its decompressor."""

    name: str
    new_member: Callable[[], MemberDecompressor]
    new_compressor: Callable[[], Compressor]
    error: type[Exception]
    quick: ModuleType = zlib


class _ShelvingDecompressor(Decompressor):
    """What is read ahead is compressed again and put on a *shelf*, from which it is taken later.

    A shelf that outgrows its memory moves to a temporary file.
    """

    def __init__(self, chunks: Iterator[bytes], library: _Library) -> None:
        super().__init__(chunks, library.name, library.new_member, library.error)
        self._quick = library.quick
        self._shelf = SpooledTemporaryFile(_SHELF_MEMORY)  # noqa: SIM115
        self._shelved: deque[tuple[int, int]] = deque()  # The offset and the length of each piece.

    @property
    def damage(self) -> str | None:
        return None if self._shelved else self._damage

    def __next__(self) -> bytes:
        if not self._shelved:
            return super().__next__()
        data = self._from_shelf(*self._shelved.popleft())
        if not self._shelved:
            self._shelf.truncate(0)
        return data

    def ahead(self) -> Iterator[bytes | str]:
        for offset, length in list(self._shelved):
            yield self._from_shelf(offset, length)
        for data in iter(super().__next__, None):
            offset = self._shelf.seek(0, os.SEEK_END)
            length = self._shelf.write(self._quick.compress(data, 1))
            self._shelved.append((offset, length))
            yield data
        if self._damage:
            yield self._damage

    def _from_shelf(self, offset: int, length: int) -> bytes:
        self._shelf.seek(offset)
        data: bytes = self._quick.decompress(self._shelf.read(length))
        return data

    def __del__(self) -> None:
        self._shelf.close()


def _zstd() -> _Library:
    module = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    zstd = import_extra(module, "zstd", "compression")
    new_compressor = partial(zstd.ZstdCompressor, options={zstd.CompressionParameter.checksum_flag: 1})
    return _Library("zstd", zstd.ZstdDecompressor, new_compressor, zstd.ZstdError, quick=zstd)


def _bzip2() -> _Library:
    import bz2

    return _Library("bzip2", bz2.BZ2Decompressor, bz2.BZ2Compressor, OSError)


def _xz() -> _Library:
    import lzma

    new_member = partial(lzma.LZMADecompressor, lzma.FORMAT_XZ, _XZ_MEMORY)
    return _Library("xz", new_member, lzma.LZMACompressor, lzma.LZMAError)


def _method(library: Callable[[], _Library]) -> CompressionMethod:
    def decompress(chunks: Iterator[bytes]) -> Decompressor:
        return _ShelvingDecompressor(chunks, library())

    def compress(pieces: Iterable[bytes]) -> Iterator[bytes]:
        return compressed(pieces, library().new_compressor())

    return CompressionMethod(decompress, compress)


ZSTD = _method(_zstd)
BZIP2 = _method(_bzip2)
XZ = _method(_xz)
