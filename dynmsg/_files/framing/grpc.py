"""The body of a gRPC call: frames of a flag byte, a length in four big-endian bytes, and a message.

The flag's lowest bit says that the message is compressed. Only an HTTP header says how, so the first bytes have to
tell. gRPC-Web and Connect end a body with a frame of trailers, which is no record.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from functools import partial
from struct import Struct

from dynmsg._errors import ParseError, warn
from dynmsg._files.file_formats import UNCOMPRESSED, Compression, compression_by_magic
from dynmsg._files.framing.frames import Frame, Framing
from dynmsg._files.framing.length_prefixed import LengthHeader, first_records, join, records
from dynmsg._files.source import CHUNK, Source
from dynmsg._wire.faults import WireFault

_HEADER_SIZE = 5
_PLAIN, _COMPRESSED = 0, 1
_TRAILERS = (0x80, 0x81, 0x02, 0x03)
_NO_MESSAGE = b"\0"


def _read_header(data: bytes, offset: int) -> tuple[int, int]:
    flag = data[offset]
    if flag > _COMPRESSED and flag not in _TRAILERS:
        raise WireFault(f"a gRPC frame cannot start with the byte {flag:#04x}")
    start = offset + _HEADER_SIZE
    return int.from_bytes(data[offset + 1 : start], "big"), start


_HEADER = LengthHeader(_HEADER_SIZE, _read_header, Struct(">xI").pack, "a frame's header")


def _split(source: Source) -> Iterator[Frame]:
    """Yield each message at the offset of its frame."""
    trailers = bytearray()
    for offset, header, stored in records(_HEADER, source):
        if isinstance(stored, ParseError):
            yield offset, stored, None
            return
        flag = header[0]
        if flag in _TRAILERS:
            if not trailers:
                _warn_of_failure(stored, flag, source.name)
            trailers += header + stored
            source.limit(len(trailers))
            continue
        compression = UNCOMPRESSED if flag == _PLAIN else compression_by_magic(stored)
        if compression is None:
            yield offset, ParseError("the frame is compressed, but not with gzip, deflate or zstd"), None
            continue
        data = stored if flag == _PLAIN else _decompressed(stored, compression)
        yield offset, data, partial(_reframed, bytes(trailers), header, stored, data, compression)
        trailers.clear()
    source.tail = bytes(trailers)


def _warn_of_failure(stored: bytes, flag: int, file: str) -> None:
    """The messages of a call that failed may be only some of its answer."""
    from dynmsg._files.framing.grpc_trailers import failure_in

    compression = compression_by_magic(stored) if flag & _COMPRESSED else None
    trailers = next(compression.method.decompress(iter([stored])), b"") if compression else stored
    if failure := failure_in(trailers[:CHUNK]):
        warn(file, failure)


def _has_only_trailers(source: Source, is_named: bool | None) -> bool:
    """That is all that a call gives which has failed at once."""
    if source.peek(3) not in (b"\x80\0\0", b"\x02\0\0"):
        return False
    body = source.peek(CHUNK)
    is_one_frame = len(body) == _HEADER_SIZE + int.from_bytes(body[1:_HEADER_SIZE], "big")
    return is_one_frame and (b"grpc-status" in body.lower() or body[_HEADER_SIZE:].startswith(b"{"))


def _decompressed(stored: bytes, compression: Compression) -> bytes | ParseError:
    content = Source(io.BytesIO(stored))
    content.decompress(compression.method)
    try:
        return content.take_all()
    except ParseError as error:
        return error


def _reframed(before: bytes, header: bytes, stored: bytes, old: object, compression: Compression, new: bytes) -> bytes:
    if new == old:
        return before + header + stored
    stored = b"".join(compression.method.compress([new])) if compression.is_compressed else new
    return before + header[:1] + len(stored).to_bytes(4, "big") + stored


def _records_in(head: bytes) -> list[tuple[bytes, bool]]:
    found = []
    offset = 0
    for stored, is_whole in first_records(_HEADER, head):
        flag = head[offset]
        offset += _HEADER_SIZE + len(stored)
        if flag == _PLAIN:
            found.append((stored, is_whole))
        elif flag == _COMPRESSED and (compression := compression_by_magic(stored)):
            pieces = compression.method.decompress(iter([stored]))
            data = next(pieces, b"")
            is_all = is_whole and len(data) <= CHUNK and next(pieces, None) is None
            found.append((data[:CHUNK], is_all))
        elif flag not in _TRAILERS or not is_whole:
            return [*found, (_NO_MESSAGE, True)]
    return found


FRAMING = Framing(_split, partial(join, _HEADER), _has_only_trailers, records_in=_records_in, keeps_layout=True)
