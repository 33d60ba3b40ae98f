"""The body of a gRPC call: frames of a flag byte, a length in four big-endian bytes, and a message.

The flag's lowest bit says that the message is compressed. Only an HTTP header says how, so the first bytes have to
tell. gRPC-Web and Connect end a body with a frame of trailers, which is no record.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from functools import partial

from dynmsg._errors import ParseError
from dynmsg._files.file_formats import COMPRESSIONS, UNCOMPRESSED, Compression
from dynmsg._files.framing.frames import Frame, Framing, cut_off, first_records, record_of
from dynmsg._files.source import CHUNK, Source

_HEADER = 5
_COMPRESSED = 1
_TRAILERS = (0x80, 0x81, 0x02, 0x03)


def _split(source: Source) -> Iterator[Frame]:
    """Yield each message at the offset of its frame."""
    trailers = bytearray()
    while header := source.take(_HEADER):
        offset, flag = source.offset - len(header), header[0]
        if len(header) < _HEADER:
            stored: bytes | ParseError = cut_off(source, "inside a frame's header", header)
        elif flag > _COMPRESSED and flag not in _TRAILERS:
            stored = ParseError(f"a gRPC frame cannot start with the byte {flag:#04x}")
        else:
            stored = record_of(source, header, int.from_bytes(header[1:], "big"))
        if isinstance(stored, ParseError):
            yield offset, stored, None
            return
        if flag in _TRAILERS:
            trailers += header + stored
            source.limit(len(trailers))
            continue
        compression = _compression_of(stored) if flag else UNCOMPRESSED
        if compression is None:
            yield offset, ParseError("the frame is compressed, but not with gzip, deflate or zstd"), None
        else:
            data = _decompressed(stored, compression) if flag else stored
            yield offset, data, partial(_reframed, bytes(trailers), header, stored, data, compression)
            trailers.clear()
    source.tail = bytes(trailers)
    if source.damage:
        yield source.offset, ParseError(source.damage), None


def _compression_of(stored: bytes) -> Compression | None:
    return next((each for each in COMPRESSIONS.values() if each.magic and each.may_start(stored[:12])), None)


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


def _join(records: Iterable[list[bytes]]) -> Iterator[bytes]:
    for pieces in records:
        yield sum(map(len, pieces)).to_bytes(_HEADER, "big")
        yield from pieces


def _header_at(head: bytes, offset: int) -> tuple[int, int]:
    return int.from_bytes(head[offset + 1 : offset + _HEADER], "big"), offset + _HEADER


def _records_in(head: bytes) -> list[tuple[bytes, bool]]:
    records, offset = [], 0
    for stored, is_whole in first_records(_header_at, head):
        flag, offset = head[offset], offset + _HEADER + len(stored)
        if flag == _COMPRESSED and (compression := _compression_of(stored)):
            reader = compression.method.decompress(iter([stored]))
            data = next(reader, b"")
            records.append((data[:CHUNK], is_whole and len(data) <= CHUNK and next(reader, None) is None))
        elif flag == 0:
            records.append((stored, is_whole))
        elif flag not in _TRAILERS or not is_whole:
            return [*records, (b"\0", True)]  # Which is no message.
    return records


FRAMING = Framing(_split, _join, records_in=_records_in, keeps_layout=True)
