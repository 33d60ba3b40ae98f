"""The framings of texts: JSON Lines, and YAML's documents."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from dynmsg._errors import ParseError
from dynmsg._files.framing.frames import BOM, Frame, Framing
from dynmsg._files.source import CHUNK, Source
from dynmsg._plain_text import mark_of

_LONGEST_LINE = 1 << 26  # How far to look for the second line of JSON Lines.
_LONGEST_GAP = 1 << 24  # An edit keeps this much of the blank lines or empty documents between two records.


def _split_lines(source: Source) -> Iterator[Frame]:
    """Yield each line that is not blank."""
    number, gap = 0, bytearray()
    for number, line in enumerate(_lines(source), 1):
        if line.startswith(BOM):
            gap += BOM
            line = line.removeprefix(BOM)
        if line.strip():
            data = line.rstrip(b"\r\n")
            yield number, data, bytes(gap).__add__
            gap[:] = line[len(data) :]
        elif len(gap) < _LONGEST_GAP:
            gap += line
    source.tail = bytes(gap)
    if source.damage:
        yield number + 1, ParseError(source.damage), None


def _is_json_lines(source: Source, is_named: bool | None) -> bool:
    """Say whether the first line, however long, is a whole object that something else follows."""
    size = CHUNK
    if not source.peek(size).removeprefix(BOM).lstrip().startswith(b"{"):
        return False
    while True:
        head = source.peek(size)
        first, *others = islice(filter(bytes.strip, head.removeprefix(BOM).splitlines()), 2)
        if others or len(head) < size or size >= _LONGEST_LINE:
            break
        size *= 4
    if not others:
        return bool(is_named)
    following = others[0].lstrip()[:1]
    return first.rstrip().endswith(b"}") and (following == b"{" if is_named is False else following not in b",]}")


def _split_documents(source: Source) -> Iterator[Frame]:
    """Yield each YAML document that has content.

    A line that starts with `---` or `...` is a marker wherever it stands, even in a quoted or block scalar.
    """
    document, gap = bytearray(), bytearray()
    first = 1
    has_content = has_start = False
    for number, line in enumerate(_lines(source), 1):
        rest = line.removeprefix(BOM)
        if rest.startswith((b"---", b"...")) and not rest[3:4].strip():
            ends = rest.startswith(b".")
            if has_content:
                yield first, bytes(document), bytes(gap).__add__
                gap.clear()
            if has_content or has_start or ends:  # Otherwise what came before is this document's directives.
                gap += b"" if has_content or len(gap) > _LONGEST_GAP else document
                document.clear()
                first = number + ends
            has_content, has_start = False, not ends
            gap += line if ends and len(gap) <= _LONGEST_GAP else b""
            gap += b"" if ends else mark_of(line)
            document += b"" if ends else rest
            rest = b"" if ends else rest[3:]
        else:
            gap += b"" if document else mark_of(line)
            document += rest
        if not has_content and rest.lstrip()[:1] not in (b"", b"#") and not rest.startswith(b"%"):
            has_content = True
        if len(document) > CHUNK:
            source.limit(len(document), stop=b"\n---")
    if source.damage:
        yield first, ParseError(source.damage), None
    elif has_content:
        yield first, bytes(document), bytes(gap).__add__
    else:
        source.tail = bytes(gap + document)


def _join_documents(records: Iterable[list[bytes]]) -> Iterator[bytes]:
    for pieces in records:
        yield from (b"---\n", *pieces)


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


JSON_LINES = Framing(_split_lines, chain.from_iterable, _is_json_lines, keeps_layout=True)
YAML_DOCUMENTS = Framing(_split_documents, _join_documents, keeps_layout=True)
