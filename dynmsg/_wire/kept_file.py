"""Large bytes values that stay in their file, while the parsed message has a short placeholder for each.

A placeholder is the file's random mark, then the value's offset and length. The engine carries it along like any other
bytes. It is replaced when the field is read (`KeptFile.filled`), or when the message is written (`with_ranges`).
"""

from __future__ import annotations

import os
import struct
import weakref
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import overload

from dynmsg._errors import naming_file
from dynmsg._wire import reader, wire
from dynmsg._wire.file_changes import ContentWatch

_PLACEHOLDER = struct.Struct("<16sQQ")
SHORT = 1 << 16  # A slice of `Joined` below this size is real bytes.
_BLOCK = 1 << 20


class SourceFile:
    """The file that a message was read from, for a message that refers to bytes in it or to files beside it.

    Attributes:
        name: What errors call it.
        path: Its absolute path, or its URL.
    """

    def __init__(self, name: str, path: str) -> None:
        self.name = name
        self.path = path
        self.mark = os.urandom(16)

    def filled(self, value: bytes) -> bytes:
        """Return the bytes that a value stands for if it is a placeholder, and else the value."""
        return value

    def length_of(self, value: bytes) -> int:
        """Return the length of `filled(value)`, and read nothing."""
        return _PLACEHOLDER.unpack(value)[2] if self._is_placeholder(value) else len(value)

    def _is_placeholder(self, value: bytes) -> bool:
        return len(value) == _PLACEHOLDER.size and value.startswith(self.mark)


class KeptFile(SourceFile):
    """An open file, for as long as a message has bytes in it. Only writing into it does harm."""

    def __init__(self, descriptor: int, name: str) -> None:
        super().__init__(name, os.path.abspath(name))
        self.descriptor = os.dup(descriptor)
        weakref.finalize(self, os.close, self.descriptor)
        self._watch = ContentWatch(self.descriptor, name)
        self.size = self._watch.size

    def placeholder(self, offset: int, length: int) -> bytes:
        return _PLACEHOLDER.pack(self.mark, offset, length)

    def filled(self, value: bytes) -> bytes:
        if not self._is_placeholder(value):
            return value
        _, offset, length = _PLACEHOLDER.unpack(value)
        return bytes(FileRange(self, offset, length))

    def read(self, offset: int, length: int) -> bytes:
        """Return some bytes, unchecked: `check` must follow before they are used."""
        with naming_file(self.name):
            data = os.pread(self.descriptor, length, offset)
            while len(data) < length:
                more = os.pread(self.descriptor, length - len(data), offset + len(data))
                if not more:
                    break
                data += more
        return data

    def check(self) -> None:
        """Raise a `FileError` if the file may have been written to since it was opened."""
        self._watch.check()


class FileRange:
    """Some bytes of a kept file. `len` and `bytes` work on it."""

    __slots__ = ("file", "length", "offset")

    def __init__(self, file: KeptFile, offset: int, length: int) -> None:
        self.file = file
        self.offset = offset
        self.length = length

    def __len__(self) -> int:
        return self.length

    def __bytes__(self) -> bytes:
        data = self.file.read(self.offset, self.length)
        self.file.check()
        return data

    def blocks(self, start: int = 0) -> Iterator[bytes]:
        """Yield the bytes from a position on, in parts of bounded size."""
        for done in range(start, self.length, _BLOCK):
            yield bytes(FileRange(self.file, self.offset + done, min(_BLOCK, self.length - done)))


Piece = bytes | FileRange


class Joined:
    """Pieces as one run of bytes to index and slice, which reads a range only when a short slice touches it."""

    def __init__(self, pieces: list[Piece], starts: list[int] | None = None, part: range | None = None) -> None:
        self._pieces = pieces
        self._starts = starts or list(accumulate(map(len, pieces), initial=0))
        self._part = range(self._starts[-1]) if part is None else part

    def __len__(self) -> int:
        return len(self._part)

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> bytes | Joined: ...
    def __getitem__(self, index: int | slice) -> int | bytes | Joined:
        if not isinstance(index, slice):
            return self._read(self._part[index], self._part[index] + 1)[0]
        part = self._part[index]
        return self._read(part.start, part.stop) if len(part) < SHORT else Joined(self._pieces, self._starts, part)

    def _read(self, start: int, stop: int) -> bytes:
        parts = []
        while start < stop:
            number = bisect_right(self._starts, start) - 1
            piece = self._pieces[number]
            offset = start - self._starts[number]
            size = min(stop - start, len(piece) - offset)
            if isinstance(piece, FileRange):
                parts.append(bytes(FileRange(piece.file, piece.offset + offset, size)))
            else:
                parts.append(piece[offset : offset + size])
            start += size
        return b"".join(parts)


def with_ranges(data: bytes, files: Sequence[SourceFile]) -> list[Piece]:
    """Cut a serialized message into pieces, with a range for each placeholder, and correct the lengths around those."""
    by_mark = {file.mark: file for file in files if isinstance(file, KeptFile)}
    positions = []
    for mark in by_mark:
        position = data.find(mark)
        while position >= 0:
            positions.append(position)
            position = data.find(mark, position + _PLACEHOLDER.size)
    positions.sort(reverse=True)
    pieces: list[Piece] = []
    _add_pieces(pieces, memoryview(data), 0, positions, by_mark)
    return pieces


def _add_pieces(
    pieces: list[Piece], data: memoryview, done: int, positions: list[int], files: dict[bytes, KeptFile]
) -> int:
    """Add the message that starts at `done` and ends with the data, and return its true size.

    `positions` are those of the placeholders to come, the next one last.
    """
    size = len(data) - done
    for _, wire_type, offset, start, stop, _ in reader.spans(data, done, enter_groups=True):
        if not positions or positions[-1] >= len(data):
            break
        if positions[-1] >= stop:
            continue
        assert wire_type == wire.LENGTH
        tag_end = wire.read_varint(data, offset)[1]
        index = len(pieces)
        pieces.append(b"")  # For all that comes before the value, once its length is known.
        if positions[-1] == start:
            mark, position, length = _PLACEHOLDER.unpack_from(data, positions.pop())
            pieces.append(FileRange(files[mark], position, length))
        else:
            length = _add_pieces(pieces, data[:stop], start, positions, files)
        prefix = wire.varint(length)
        pieces[index] = bytes(data[done:tag_end]) + prefix
        size += len(prefix) + length - (stop - tag_end)
        done = stop
    if done < len(data):
        pieces.append(bytes(data[done:]))
    return size
