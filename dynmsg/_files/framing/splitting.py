"""Cutting a stream into records: by length prefixes, by lines, or at YAML's document markers."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._errors import InvalidProtocolBufferException, ParseError
from dynmsg._files.source import CHUNK, Source
from dynmsg._wire.wire import MAX_SIZE, read_varint

BOM = b"\xef\xbb\xbf"

# A record's place (its offset in a binary stream, its first line in a text), and its data or what is wrong with it.
Frame = tuple[int, bytes | ParseError]


def cut_off(source: Source, where: str) -> ParseError:
    return ParseError(source.damage or source.damage_ahead or f"truncated {where}")


def oversized(length: int) -> ParseError:
    return ParseError(f"a record of {length} bytes is past the limit of 2 GiB")


def frames(source: Source, format: str, text: bytearray) -> Iterator[Frame]:
    """Yield the records of a stream in any format. `text` receives a YAML file's lines while it has one document."""
    if format == "tfrecord":
        from dynmsg._files.framing import tfrecord

        return tfrecord.frames(source)
    if format == "yaml":
        return _document_frames(source, text)
    return _delimited_frames(source) if format == "delimited" else _line_frames(source)


def _delimited_frames(source: Source) -> Iterator[Frame]:
    """Yield each record that follows a varint length. Nothing marks a record's start, so a bad length ends it all."""
    while prefix := source.take(1):
        offset = source.offset - 1
        while prefix[-1] >= 0x80 and len(prefix) < 10 and (more := source.take(1)):
            prefix += more
        try:
            length = read_varint(prefix, 0)[0]
        except InvalidProtocolBufferException as error:
            yield offset, cut_off(source, "inside a record's length") if len(prefix) < 10 else ParseError(error.reason)
            return
        if length > MAX_SIZE:
            yield offset, oversized(length)
            return
        is_false = length > CHUNK and source.should_preview(length) and sum(map(len, source.preview(length))) < length
        data = b"" if is_false else source.take(length)
        if len(data) < length:
            yield offset, cut_off(source, f"inside a record of {length} bytes")
            return
        yield offset, data
    if source.damage:
        yield source.offset, ParseError(source.damage)


def _line_frames(source: Source) -> Iterator[Frame]:
    """Yield each line that is not blank."""
    number = 0
    for number, line in enumerate(_lines(source), 1):
        if line.removeprefix(BOM).strip():
            yield number, line.rstrip(b"\r\n")
    if source.damage:
        yield number + 1, ParseError(source.damage)


def _document_frames(source: Source, text: bytearray) -> Iterator[Frame]:
    """Yield each YAML document that has content.

    A line that starts with `---` or `...` is a marker wherever it stands, even in a quoted or block scalar.
    """
    document = bytearray()
    first = 1
    count = 0
    has_content = has_start = False
    for number, line in enumerate(_lines(source), 1):
        rest = line.removeprefix(BOM)
        if rest.startswith((b"---", b"...")) and not rest[3:4].strip():
            ends = rest.startswith(b".")
            if has_content:
                yield first, bytes(document)
            if has_content or has_start or ends:  # Otherwise what came before is this document's directives.
                document.clear()
                first = number + ends
            has_content, has_start = False, not ends
            document += b"" if ends else rest
            rest = b"" if ends else rest[3:]
        else:
            document += rest
        if not has_content and rest.lstrip()[:1] not in (b"", b"#") and not rest.startswith(b"%"):
            has_content = True
            count += 1
        if count < 2:
            text += line
        if len(document) > CHUNK:
            source.limit(len(document), stop=b"\n---")
    if source.damage:
        yield first, ParseError(source.damage)
    elif has_content:
        yield first, bytes(document)


def _lines(source: Source) -> Iterator[bytes]:
    """Yield lines with their ends. A last line that damage has cut short is left out."""
    unfinished = bytearray()
    while data := source.take_some():
        if data.endswith(b"\r") and source.peek(1) == b"\n":
            data += source.take(1)
        lines = data.splitlines(keepends=True)
        rest = b"" if data.endswith((b"\n", b"\r")) else lines.pop()
        if lines and unfinished:
            unfinished += lines[0]
            lines[0] = bytes(unfinished)
            unfinished.clear()
        yield from lines
        unfinished += rest
        source.limit(len(unfinished), stop=b"\n")
    if unfinished and not source.damage:
        yield bytes(unfinished)
