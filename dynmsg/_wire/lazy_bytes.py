"""Bytes that are read only when they are needed, and then a block at a time. A model's weights travel this way."""

from __future__ import annotations

import io
import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import BinaryIO, overload

BLOCK = 1 << 20  # It is a multiple of the size of any tensor's elements.
SHORT = 1 << 16  # Fewer bytes than this are not worth leaving where they are.


class LazyBytes:
    """The base of all such bytes. `len`, `bytes` and `==` work on them. A subclass gives `chunks`."""

    def __init__(self, length: int) -> None:
        self.length = length

    def __len__(self) -> int:
        return self.length

    def __bytes__(self) -> bytes:
        return self.read(0, self.length)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (bytes, LazyBytes)) or len(other) != self.length:
            return False
        if other is self:
            return True
        return all(ours == theirs for ours, theirs in zip(self.blocks(), Joined([other]).blocks(), strict=True))

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        """Yield the bytes between two positions, in parts of bounded size."""
        raise NotImplementedError

    def read(self, start: int, stop: int) -> bytes:
        return b"".join(self.chunks(start, stop))

    def write(self, stream: BinaryIO, start: int, stop: int) -> None:
        stream.writelines(self.chunks(start, stop))

    def pieces(self, start: int, stop: int) -> list[Piece]:
        """Return the bytes between two positions, and read nothing."""
        return [_Excerpt(self, start, stop)]

    def blocks(self) -> Iterator[bytes]:
        """Yield all the bytes, in blocks that have exactly the size `BLOCK`, but for the last."""
        pending = b""
        for chunk in self.chunks(0, self.length):
            pending += chunk
            whole = len(pending) - len(pending) % BLOCK
            for start in range(0, whole, BLOCK):
                yield pending[start : start + BLOCK]
            pending = pending[whole:]
        if pending:
            yield pending


Piece = bytes | LazyBytes


class _Excerpt(LazyBytes):
    def __init__(self, whole: LazyBytes, start: int, stop: int) -> None:
        super().__init__(stop - start)
        self._whole, self._start = whole, start

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        return self._whole.chunks(self._start + start, self._start + stop)

    def write(self, stream: BinaryIO, start: int, stop: int) -> None:
        self._whole.write(stream, self._start + start, self._start + stop)

    def pieces(self, start: int, stop: int) -> list[Piece]:
        return self._whole.pieces(self._start + start, self._start + stop)


class Produced(LazyBytes):
    """Bytes that a function yields from their start, as often as it is called. It may check them after the last."""

    def __init__(self, length: int, produce: Callable[[], Iterable[bytes]]) -> None:
        super().__init__(length)
        self._produce = produce

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        position = 0
        for chunk in self._produce():
            if position + len(chunk) > start:
                yield chunk[max(start - position, 0) : stop - position]
            position += len(chunk)
            if position >= stop and stop < self.length:
                return


class Joined(LazyBytes):
    """Pieces as one run of bytes. It can be indexed and sliced, and a short slice is real bytes."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self._pieces = list(pieces)
        self._starts = list(accumulate(map(len, self._pieces), initial=0))
        super().__init__(self._starts[-1])

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> bytes | Joined: ...
    def __getitem__(self, index: int | slice) -> int | bytes | Joined:
        if not isinstance(index, slice):
            position = range(self.length)[index]
            return self.read(position, position + 1)[0]
        part = range(self.length)[index]
        return self.read(part.start, part.stop) if len(part) < SHORT else Joined(self.pieces(part.start, part.stop))

    def _overlaps(self, start: int, stop: int) -> Iterator[tuple[Piece, int, int]]:
        """Yield each piece that has some of these bytes, with their positions in it."""
        while start < stop:
            number = bisect_right(self._starts, start) - 1
            first, end = self._starts[number], min(stop, self._starts[number + 1])
            yield self._pieces[number], start - first, end - first
            start = end

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        for piece, first, end in self._overlaps(start, stop):
            if isinstance(piece, bytes):
                for position in range(first, end, BLOCK):
                    yield piece[position : min(position + BLOCK, end)]
            else:
                yield from piece.chunks(first, end)

    def write(self, stream: BinaryIO, start: int, stop: int) -> None:
        for piece, first, end in self._overlaps(start, stop):
            if isinstance(piece, bytes):
                stream.write(piece[first:end])
            else:
                piece.write(stream, first, end)

    def pieces(self, start: int, stop: int) -> list[Piece]:
        found: list[Piece] = []
        for piece, first, end in self._overlaps(start, stop):
            found += [piece[first:end]] if isinstance(piece, bytes) else piece.pieces(first, end)
        return found


def write_pieces(stream: BinaryIO, pieces: Iterable[Piece]) -> None:
    for piece in pieces:
        if isinstance(piece, bytes):
            stream.write(piece)
        else:
            piece.write(stream, 0, len(piece))


def copy_directly(descriptor: int, offset: int, length: int, stream: BinaryIO) -> int:
    """Have the system copy from a file to a stream, past this process. Return how many bytes it has taken on."""
    done = 0
    if isinstance(getattr(stream, "raw", None), io.FileIO) and hasattr(os, "copy_file_range"):
        stream.flush()
        with suppress(OSError):  # Not all files allow it. A real fault comes again when the caller writes the rest.
            while done < length:
                position = os.lseek(stream.fileno(), 0, os.SEEK_CUR)
                copied = os.copy_file_range(descriptor, stream.fileno(), min(length - done, 8 * BLOCK), offset + done)
                if not copied:
                    break
                done += copied
                if copied >= BLOCK:  # This advice makes Linux start writing now, which shortens the final sync.
                    os.posix_fadvise(stream.fileno(), position, copied, os.POSIX_FADV_DONTNEED)
    return done
