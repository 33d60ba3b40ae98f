"""Logs that have one binary message on each line, in base64 or hex. Blank lines are no records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from dynmsg._errors import EncodeError, ParseError
from dynmsg._files.framing.frames import Frame, Framing
from dynmsg._files.framing.lines import LONGEST_GAP, lines_of
from dynmsg._files.source import CHUNK, Source
from dynmsg._files.wrapping import Spelling, Wrapping, bytes_of_line, decoded
from dynmsg._plain_text import MARK


def _split(encoding: str, source: Source) -> Iterator[Frame]:
    """Yield each message at the offset of its line."""
    head, size = source.at_hand()[:CHUNK], source.line_prefix
    gap = bytearray()
    next_offset = source.offset
    for number, line in enumerate(lines_of(source), 1):
        offset, next_offset = next_offset, next_offset + len(line)
        text = line.removeprefix(MARK).strip()
        if not text:
            if len(gap) < LONGEST_GAP:
                gap += line
            continue
        try:
            data = bytes_of_line(text, encoding)
            if len(data) < size:
                raise ParseError(f"there are only {len(data)} bytes, fewer than the prefix")
        except ParseError as error:
            error.line = number
            yield offset, error, None
            continue
        yield offset, data[size:], partial(_reframed, encoding, head, bytes(gap), line, data, size)
        gap.clear()
    source.tail = bytes(gap)
    if source.damage:
        yield next_offset, ParseError(source.damage), None


def _reframed(encoding: str, head: bytes, gap: bytes, line: bytes, data: bytes, size: int, new: bytes) -> bytes:
    """Spell a changed message as its line did. What one line cannot show, the log's first lines do."""
    prefix, old = data[:size], data[size:]
    if new == old:
        return gap + line
    if prefix:
        from dynmsg._files.detect.wrappings.headers import header_of

        header = header_of(data[:CHUNK])
        is_known = header is not None and header.size == size
        new = b"".join(Wrapping(prefix=prefix, content=None if is_known else old).prefixed([new], None))
    spelling = decoded(line, encoding)[1]
    if encoding == "base64":
        is_padded = b"=" in head or all(len(text) % 4 == 0 for text in head.removeprefix(MARK).split()[:-1])
        spelling = spelling._replace(is_other_alphabet=spelling.is_other_alphabet or b"-" in head or b"_" in head)
        spelling = spelling._replace(is_padded=spelling.is_padded and is_padded)
    elif head.replace(b"x", b"").isupper():
        spelling = spelling._replace(is_other_alphabet=True)
    return gap + _line_for(spelling, new)


def _line_for(spelling: Spelling, data: bytes) -> bytes:
    if not data:
        raise EncodeError("a message with no fields would be a blank line, which is no record")
    return spelling.text_for(data)


def _join(encoding: str, records: Iterable[list[bytes]]) -> Iterator[bytes]:
    spelling = Spelling.plain(encoding)
    for pieces in records:
        yield _line_for(spelling, b"".join(pieces))


BASE64 = Framing(partial(_split, "base64"), partial(_join, "base64"), keeps_layout=True)
HEX = Framing(partial(_split, "hex"), partial(_join, "hex"), keeps_layout=True)
