"""gzip and zlib."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from dynmsg._files.compression.members import CompressionMethod, Decompressor, compressed

_WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "zlib": zlib.MAX_WBITS}


class _Inflater:
    """zlib's object as a `MemberDecompressor`. At damage, it gives what precedes it, and raises in the next step."""

    def __init__(self, compression: str) -> None:
        self.eof = False
        self.needs_input = True
        self.unused_data = b""
        self._state = zlib.decompressobj(_WINDOW_BITS[compression])
        self._error: zlib.error | None = None

    def __copy__(self) -> _Inflater:
        other = object.__new__(_Inflater)
        vars(other).update(vars(self), _state=self._state.copy())
        return other

    def decompress(self, data: bytes, max_length: int) -> bytes:
        if self._error:
            raise self._error
        data = self._state.unconsumed_tail + data
        before = self._state.copy()
        try:
            output = self._state.decompress(data, max_length)
        except zlib.error as error:
            self._error = error
            self.needs_input = False
            return _output_before_damage(before, data)
        self.eof = self._state.eof
        self.unused_data = self._state.unused_data
        self.needs_input = len(output) < max_length and not self._state.unconsumed_tail
        return output


def _output_before_damage(state: zlib._Decompress, data: bytes) -> bytes:
    """A call that fails gives no output, so go over its input again, a byte at a time."""
    output = bytearray()
    with suppress(zlib.error):
        for index in range(len(data)):
            output += state.decompress(data[index : index + 1])
    return bytes(output)


def deflate(pieces: Iterable[bytes], compression: str) -> Iterator[bytes]:
    """Compress into one member. The header holds no name and no time, so equal input gives equal output."""
    return compressed(pieces, zlib.compressobj(wbits=_WINDOW_BITS[compression]))


def _method(name: str) -> CompressionMethod:
    decompress = partial(Decompressor, name=name, new_member=partial(_Inflater, name), error=zlib.error)
    return CompressionMethod(decompress, partial(deflate, compression=name))


GZIP = _method("gzip")
ZLIB = _method("zlib")
