"""The bytes of a file or a stream, which can be looked at before they are taken, and decompressed on the way.

A length in the data may be false, so memory is never set aside for one: it grows only with the bytes that arrive.
"""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO, TypeGuard, cast

from dynmsg._errors import ArgumentTypeError, ParseError, file_error, naming_file
from dynmsg._files import storage
from dynmsg._files.compression.members import CompressionMethod, Decompressor
from dynmsg._files.file_paths import full_path
from dynmsg._files.storage import urls
from dynmsg._files.storage.file_systems import temporary_copy
from dynmsg._files.storage.stamps import Stamp
from dynmsg._wire.file_changes import StreamWatch, changed_while_read
from dynmsg._wire.wire import MAX_SIZE

if TYPE_CHECKING:
    from dynmsg._wire.kept_file import KeptFile

Stream = BinaryIO | io.BufferedIOBase | io.RawIOBase  # For type checkers, gzip.open() gives no BinaryIO.

CHUNK = 1 << 16
LARGE_FILE = 1 << 22  # Past this size, a document leaves large values in the file, and detection sees only this much.
# Once a message is this long, its remaining bytes are counted before they are kept, in case it is past the limit.
# For text that starts early, because counting costs far less than parsing.
_UNCOUNTED_MESSAGE = 1 << 28
_UNCOUNTED_TEXT = 1 << 20
_UNCHECKED_RECORD = 1 << 24  # A longer record is checked before it is kept, since its length may be false.
_TOO_LARGE = "past the limit of 2 GiB for one message"


def is_stream(file: object) -> TypeGuard[Stream]:
    """Say whether a caller has given an open stream. Some kinds of path have a method `read` too."""
    return hasattr(file, "read") and not isinstance(file, os.PathLike)


class Source:
    """A file or a URL, a folder that stands for a file, or a caller's binary stream, which need not be seekable.

    Attributes:
        path: The file, which for a folder is the one inside it; None for a caller's stream.
        name: What errors call it.
        stamp: The file's when it was opened, for an edit in place; None for a stream that is no file.
        size: The length of a regular local file or of a download, else None.
        consumed: How many bytes have been read from the stream, before decompression.
        offset: How many bytes have been taken, after decompression.
        end: The offset at which the bytes end, once `preview` has come to it.
        damage_ahead: Why they end there, if that is early.
        tail: What follows the last record, once a framing that keeps the layout has come to it.
        line_prefix: In a log, how many bytes come before the message in each line.
    """

    def __init__(self, file: str | Stream, folder_files: Sequence[str] = ()) -> None:
        if isinstance(file, str):
            self.name = _file_at(file, folder_files)
            with naming_file(self.name):
                opened = storage.open_to_read(self.name)
            self._stream = cast(BinaryIO, opened)
            self.path: str | None = self.name
        else:
            name = getattr(file, "name", None)
            self.name = name if isinstance(name, str) else "<stream>"
            self._stream = cast(BinaryIO, file)
            self.path = None
            if not isinstance(file.read(0), bytes):
                raise ArgumentTypeError("expected a binary stream, got a text stream", file=self.name)
        self.size = _remaining_size(self._stream)
        if isinstance(self._stream, urls.UrlReader):
            self.stamp = Stamp.of(self.name)
        elif self.path or self.size:
            self.stamp = Stamp.of(self._stream.fileno())
        else:
            self.stamp = None
        self._watch = StreamWatch(self._stream, self.name) if self.size else None
        self.consumed = 0
        self.offset = 0
        self.end: int | None = None
        self.damage_ahead: str | None = None
        self.tail = b""
        self.line_prefix = 0
        self._chunks = self._read_chunks()
        self._decompressor: Decompressor | None = None
        self._buffer = b""
        self._position = 0
        self._counted = 0  # The offset up to which `limit` has counted.
        self._refusal: str | None = None
        self._is_replaced = False
        self._copy: bytearray | None = None  # See `copying`.

    def close(self) -> None:
        """Close the file, unless the caller opened it."""
        if self.path:
            self._stream.close()

    @property
    def damage(self) -> str | None:
        """Why the bytes ended early, once they have."""
        if self._refusal or self._decompressor is None:
            return self._refusal
        return self._decompressor.damage

    @property
    def is_drained(self) -> bool:
        """Whether taking more would have to read."""
        return self._position == len(self._buffer)

    def decompress(self, method: CompressionMethod) -> None:
        """From here on, give the decompressed bytes."""
        chunks = filter(None, chain([self._buffer[self._position :]], self._chunks))  # An empty one means the end.
        self._chunks = self._decompressor = method.decompress(chunks)
        self._buffer, self._position = b"", 0

    def replace(self, data: bytes) -> None:
        """After all bytes have been taken: start again with others, which they stand for."""
        self._buffer, self._position = data, 0
        self._chunks = iter(())
        self.offset = 0
        self._is_replaced = True

    def peek(self, count: int) -> bytes:
        """Return the next `count` bytes, or as many as there are, and leave them to be taken."""
        data = self.take(count)
        self.give_back(data)
        return data

    def at_hand(self) -> bytes:
        """Return what `take_some` would, and leave it to be taken."""
        data = self.take_some()
        self.give_back(data)
        return data

    def give_back(self, data: bytes) -> None:
        """Undo taking `data`."""
        self.offset -= len(data)
        if len(data) <= self._position:
            self._position -= len(data)
        else:
            self._buffer, self._position = data + self._buffer[self._position :], 0

    def take(self, count: int) -> bytes:
        """Return the next `count` bytes, or as many as there are."""
        start = self._position
        end = start + count
        if end > len(self._buffer):
            return self._gather(count)
        self._position = end
        self.offset += count
        return self._buffer[start:end]

    def buffered(self) -> tuple[bytes, int]:
        """Return the buffer, and the position in it of the next byte. Nothing is read or copied."""
        return self._buffer, self._position

    def advance(self, count: int) -> None:
        """Take bytes that are in the buffer, without returning them."""
        self._position += count
        self.offset += count

    def take_some(self) -> bytes:
        """Return the buffered bytes, or else the next chunk. The result is empty only at the end."""
        data = self._buffer[self._position :]
        if not data:
            data = next(self._chunks, b"")
            if self._copy is not None:
                self._copy += data
        self._buffer, self._position = b"", 0
        self.offset += len(data)
        return data

    def take_all(self) -> bytes:
        """Return the remaining bytes as one message."""
        if self.size is None or self._decompressor or self._is_replaced:
            data = self._gather(MAX_SIZE + 1)
        elif self.size > MAX_SIZE:
            raise ParseError(_TOO_LARGE)
        else:  # Reading the start again saves joining it to the rest.
            with naming_file(self.name):
                self._stream.seek(self.offset - self.consumed, os.SEEK_CUR)
                data = self._stream.read()
                self._check_unchanged(b"")
            self.consumed = self.offset = self.offset + len(data)
        if self.damage:
            raise ParseError(self.damage)
        return data

    def kept(self) -> KeptFile | None:
        """Return the file for reading at any offset, if it is a large one that was named by its path and not packed."""
        is_as_stored = not (self._decompressor or self._is_replaced or self.offset)
        if not (self.path and is_as_stored):
            return None
        if isinstance(self._stream, urls.UrlReader) and self.stamp and LARGE_FILE < self.stamp.size <= MAX_SIZE:
            self._download()
        if not LARGE_FILE < (self.size or 0) <= MAX_SIZE:
            return None
        from dynmsg._wire.kept_file import KeptFile

        with naming_file(self.name):
            return KeptFile(self._stream.fileno(), self.name, full_path(self.path))

    def _download(self) -> None:
        """Go on from a temporary copy of the file at a URL."""
        copy = temporary_copy(iter(self.take_some, b""), self.name, MAX_SIZE)
        if copy is None:
            raise ParseError(_TOO_LARGE)
        self._stream.close()
        self._stream, self.size = copy, self.offset
        self.consumed = self.offset = 0
        self._chunks = self._read_chunks()

    @contextmanager
    def copying(self) -> Iterator[bytearray]:
        """Yield a copy of the bytes to come, which grows as the block reads them."""
        self._copy = bytearray(self._buffer[self._position :])
        yield self._copy
        self._copy = None

    def should_preview(self, length: int) -> bool:
        """Say whether a record is long enough to be checked before it is kept. An uncompressed pipe cannot be."""
        return length > _UNCHECKED_RECORD and bool(self._decompressor or self.size)

    def preview(self, count: int) -> Iterator[bytes]:
        """Yield the next `count` bytes, or as many as there are, without keeping or taking them."""
        left = count
        with closing(self._ahead()) as ahead:
            for data in chain([self._buffer[self._position :]], ahead):
                yield data[:left]
                left -= len(data)
                if left <= 0:
                    return
        self.end = self.offset + count - left

    def skip(self, count: int) -> None:
        """Take bytes without keeping them."""
        while count and (data := self.take(min(count, CHUNK))):
            count -= len(data)

    def skip_rest(self) -> None:
        """Take all bytes that can be had, without keeping them."""
        while self.take_some():
            pass

    def limit(self, length: int, stop: bytes | None = None) -> None:
        """Set `damage` and end the bytes, if the message that is being read will be past the size limit.

        `length` bytes of it have been taken, and it ends at `stop` or with the source. The bytes ahead are counted
        without being kept, so a decompression bomb takes little memory.
        """
        uncounted = _UNCOUNTED_TEXT if stop else _UNCOUNTED_MESSAGE
        if length > uncounted and self.offset > self._counted:
            self._counted = self.offset
            with closing(self._ahead()) as ahead:
                for data in ahead:
                    if length > MAX_SIZE or (stop and stop in data):
                        break
                    length += len(data)
                    self._counted += len(data)
        if length > MAX_SIZE:
            self._refusal = _TOO_LARGE
            self._chunks = iter(())

    def _ahead(self) -> Generator[bytes, None, None]:
        """Yield the bytes to come and leave them to be taken, where that is possible."""
        if self._decompressor:
            for data in self._decompressor.ahead():
                if isinstance(data, str):
                    self.damage_ahead = data
                else:
                    yield data
        elif self.size and not self._is_replaced:
            consumed = self.consumed
            try:
                yield from self._read_chunks()
            finally:
                self._stream.seek(consumed - self.consumed, os.SEEK_CUR)
                self.consumed = consumed

    def _gather(self, count: int) -> bytes:
        """Collect bytes as they arrive, so that a false length costs no more memory than the data that is there."""
        gathered = io.BytesIO()
        length = 0
        while length < count and (data := self.take_some()):
            if length + len(data) > count:
                self._buffer, self._position = data, count - length
                self.offset -= len(data) - self._position
                data = data[: self._position]
            length += gathered.write(data)
            if count > MAX_SIZE:
                self.limit(length)
        return gathered.getvalue()

    def _read_chunks(self) -> Iterator[bytes]:
        read = getattr(self._stream, "read1", self._stream.read)  # `read1` does not wait for a pipe to fill.
        with naming_file(self.name):
            while data := read(CHUNK):
                self.consumed += len(data)
                self._check_unchanged(data)
                yield data
            self._check_unchanged(b"")

    def _check_unchanged(self, chunk: bytes) -> None:
        """Raise a `FileError` if the file has been changed other than by appending. An empty chunk is the end."""
        if self._watch:
            self._watch.check(chunk)
        elif not chunk and self.stamp and isinstance(self._stream, urls.UrlReader):
            now = Stamp.of(self.name)
            if now and now != self.stamp and now.size <= self.stamp.size:
                raise changed_while_read(self.name)


def _file_at(path: str, folder_files: Sequence[str]) -> str:
    """Return a path, or for a folder that of the first of `folder_files` which it has."""
    if not (folder_files and storage.is_folder(path)):
        return path
    for name in folder_files:
        if storage.is_file(inside := os.path.join(path, name)):
            return inside
    raise file_error(IsADirectoryError(f"this is a folder, and it has no {' or '.join(folder_files)}"), path)


def _remaining_size(stream: BinaryIO) -> int | None:
    if not isinstance(getattr(stream, "raw", stream), io.FileIO):
        return None
    status = os.fstat(stream.fileno())
    if not stat.S_ISREG(status.st_mode) or not status.st_size:  # The files under /proc say that they are empty.
        return None
    return status.st_size - stream.tell()
