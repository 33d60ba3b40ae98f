"""Large bytes values that stay in their file, while the parsed message has a short placeholder for each.

A placeholder is the file's random mark, then the value's offset and length. The engine carries it along like any other
bytes. It is replaced when the field is read (`SourceFile.filled`), or when the message is written (`with_ranges`).
"""

from __future__ import annotations

import os
import struct
import weakref
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from dynmsg._errors import naming_file
from dynmsg._wire import reader, wire
from dynmsg._wire.file_changes import ContentWatch, read_at
from dynmsg._wire.lazy_bytes import BLOCK, LazyBytes, Piece, copy_directly

_PLACEHOLDER = struct.Struct("<16sQQ")
_MARK_START = os.urandom(8)  # All marks start alike, so that one search finds the placeholders of any number of files.


class SourceFile:
    """The file that a message was read from, for a message that refers to bytes in it or to files beside it.

    Attributes:
        name: What errors call it.
        path: Its absolute path, or its URL.
    """

    def __init__(self, name: str, path: str) -> None:
        self.name = name
        self.path = path
        self.mark = _MARK_START + os.urandom(8)

    def lazily(self, value: bytes) -> Piece:
        """Return what a value stands for if it is a placeholder, and else the value. Nothing is read."""
        return value

    def filled(self, value: bytes) -> bytes:
        """Do the same, and read it."""
        return bytes(self.lazily(value))

    def placeholder(self, offset: int, length: int) -> bytes:
        return _PLACEHOLDER.pack(self.mark, offset, length)

    def _is_placeholder(self, value: bytes) -> bool:
        return len(value) == _PLACEHOLDER.size and value.startswith(self.mark)


class HeldValue(SourceFile):
    """Takes the place of the file for a message that was given lazy bytes as the value of a field.

    Attributes:
        is_for_sidecar: Whether a save should put the bytes into a file beside the message, if its pack can.
    """

    def __init__(self, value: LazyBytes, is_for_sidecar: bool) -> None:
        super().__init__("", "")
        self._value = value
        self.is_for_sidecar = is_for_sidecar

    def lazily(self, value: bytes) -> Piece:
        return self._value if self._is_placeholder(value) else value


class KeptFile(SourceFile):
    """An open file, for as long as a message has bytes in it. Only writing into it does harm."""

    def __init__(self, descriptor: int, name: str, path: str) -> None:
        super().__init__(name, path)
        self.descriptor = os.dup(descriptor)
        weakref.finalize(self, os.close, self.descriptor)
        self._watch = ContentWatch(self.descriptor, name)
        self.size = self._watch.size

    def lazily(self, value: bytes) -> Piece:
        if not self._is_placeholder(value):
            return value
        _, offset, length = _PLACEHOLDER.unpack(value)
        return _KeptRange(self, offset, length)

    def read(self, offset: int, length: int) -> bytes:
        """Return some bytes, unchecked: `check` must follow before they are used."""
        with naming_file(self.name):
            data = read_at(self.descriptor, length, offset)
            while len(data) < length:
                more = read_at(self.descriptor, length - len(data), offset + len(data))
                if not more:
                    break
                data += more
        return data

    def check(self) -> None:
        """Raise a `FileError` if the file may have been written to since it was opened."""
        self._watch.check()


class _KeptRange(LazyBytes):
    def __init__(self, file: KeptFile, offset: int, length: int) -> None:
        super().__init__(length)
        self._file, self._offset = file, offset

    def __eq__(self, other: object) -> bool:
        return (isinstance(other, _KeptRange) and vars(other) == vars(self)) or super().__eq__(other)

    def read(self, start: int, stop: int) -> bytes:
        data = self._file.read(self._offset + start, stop - start)
        self._file.check()
        return data

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        for position in range(start, stop, BLOCK):
            yield self.read(position, min(position + BLOCK, stop))

    def write(self, stream: BinaryIO, start: int, stop: int) -> None:
        done = copy_directly(self._file.descriptor, self._offset + start, stop - start, stream)
        self._file.check()
        super().write(stream, start + done, stop)


def by_mark(files: Iterable[SourceFile]) -> dict[bytes, SourceFile]:
    return {file.mark: file for file in files}


def lazily_among(files: dict[bytes, SourceFile], value: bytes) -> Piece:
    """Do as `SourceFile.lazily` does, for a value that may be of any of the files that `by_mark` was given."""
    file = files.get(value[:16])
    return value if file is None else file.lazily(value)


def with_ranges(data: bytes, sources: Iterable[SourceFile]) -> list[Piece]:
    """Cut a serialized message into pieces, with lazy bytes for each placeholder, and correct the lengths."""
    files = by_mark(sources)
    positions = []
    position = data.find(_MARK_START)
    while position >= 0:
        if data[position : position + 16] in files:
            positions.append(position)
        position = data.find(_MARK_START, position + 1)
    positions.sort(reverse=True)
    pieces: list[Piece] = []
    _add_pieces(pieces, memoryview(data), 0, positions, files)
    return pieces


def _add_pieces(
    pieces: list[Piece], data: memoryview, done: int, positions: list[int], files: dict[bytes, SourceFile]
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
            positions.pop()
            pieces.append(lazily_among(files, bytes(data[start:stop])))
            length = len(pieces[-1])
        else:
            length = _add_pieces(pieces, data[:stop], start, positions, files)
        prefix = wire.varint(length)
        pieces[index] = bytes(data[done:tag_end]) + prefix
        size += len(prefix) + length - (stop - tag_end)
        done = stop
    if done < len(data):
        pieces.append(bytes(data[done:]))
    return size
