"""Taking bytes from buffers and binary files, and giving them to files. Coded streams act as files here."""

from __future__ import annotations

import io
from typing import Any, Protocol

from dynmsg._descriptors.value_checks import as_int
from dynmsg._errors import ArgumentTypeError, InvalidProtocolBufferException, OutOfRangeError, described
from dynmsg._wire import wire
from dynmsg._wire.wire import MAX_SIZE

BUFFERS = (bytes, bytearray, memoryview)
_CHUNK = 1 << 20


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def byte_range(data: bytes | bytearray | memoryview, offset: object = None, length: object = None) -> memoryview:
    """Return a buffer, or a part of it, as a view of single bytes."""
    view = memoryview(data)
    view = view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
    start = 0 if offset is None else as_int(offset, "offset")
    size = len(view) - start if length is None else as_int(length, "length")
    if not 0 <= start <= start + size <= len(view):
        raise OutOfRangeError(f"{size} bytes from offset {start} are out of range for {len(view)} bytes")
    return view[start : start + size]


def checked_file(file: object, method: str, others: str) -> Any:
    if isinstance(file, io.TextIOBase):
        raise ArgumentTypeError("expected a binary file, got a text file: open it with 'b' in its mode")
    if not callable(getattr(file, method, None)):
        raise ArgumentTypeError(f"expected {others} or a binary file, got {described(file)}")
    return file


def _read(file: _Readable, size: int) -> bytes:
    chunk = file.read(size)
    if not isinstance(chunk, BUFFERS):  # None, from a file that does not block, is not the end.
        raise ArgumentTypeError(f"expected a blocking binary file, got one whose read() returns {described(chunk)}")
    return chunk


def read_up_to(file: _Readable, size: int) -> bytes:
    """Read until there are `size` bytes or the file ends, in chunks, so a false size allocates nothing."""
    chunks = []
    while size and (chunk := _read(file, min(size, _CHUNK))):
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


def remainder(source: object, offset: object = None, length: object = None) -> bytes | memoryview:
    """Return all that a buffer, a range of it, a binary file or a `CodedInputStream` has left."""
    if isinstance(source, BUFFERS):
        return byte_range(source, offset, length)
    if offset is not None or length is not None:
        raise ArgumentTypeError(f"expected bytes to take a range of, got {described(source)}")
    return read_up_to(checked_file(source, "read", "bytes, a CodedInputStream"), MAX_SIZE + 1)


def next_delimited(source: object) -> bytes | None:
    """Read a length and that many bytes, and no more. Return None at a clean end."""
    file = checked_file(source, "read", "a CodedInputStream")
    prefix = read_varint_bytes(file)
    if not prefix:
        return None
    size, _ = wire.read_varint(prefix, 0)
    if size > MAX_SIZE:
        raise InvalidProtocolBufferException(f"a length of {size} bytes is past the limit of 2 GiB for one message")
    data = read_up_to(file, size)
    if len(data) < size:
        raise InvalidProtocolBufferException(f"truncated: the length says {size} bytes, but {len(data)} follow")
    return data


def read_varint_bytes(file: _Readable) -> bytes:
    prefix = b""
    while len(prefix) < 10 and (byte := _read(file, 1)):
        prefix += byte
        if byte[0] < 0x80:
            break
    return prefix


def with_length(pieces: list[bytes]) -> list[bytes]:
    return [wire.varint(sum(map(len, pieces))), *pieces]


def write(target: object, pieces: list[bytes]) -> None:
    """Write to a binary file or a `CodedOutputStream`, which takes all of the pieces or none."""
    output = checked_file(target, "write", "a CodedOutputStream")
    data = b"".join(pieces)
    written = output.write(data)
    while isinstance(output, io.RawIOBase) and (data := data[written:]):  # An unbuffered file may take only a part.
        written = output.write(data)
