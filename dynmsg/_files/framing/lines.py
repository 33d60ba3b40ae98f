"""The framings of texts: JSON Lines, and YAML's documents.

Where files were joined, a line may start with a byte order mark. That goes into the gap before the record.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from dynmsg._errors import ParseError
from dynmsg._files.framing.frames import Frame, Framing
from dynmsg._files.source import CHUNK, Source
from dynmsg._plain_text import MARK, without_mark

_LONGEST_LINE = 1 << 26  # How far to look for the second line of JSON Lines.
LONGEST_GAP = 1 << 24  # An edit keeps this much of the blank lines or empty documents between two records.


def _split_lines(source: Source) -> Iterator[Frame]:
    """Yield each line that is not blank."""
    number = 0
    gap = bytearray()
    for number, line in enumerate(lines_of(source), 1):
        rest = line.removeprefix(MARK)
        if rest.strip():
            if len(rest) < len(line):
                gap += MARK
            data = rest.rstrip(b"\r\n")
            yield number, data, bytes(gap).__add__
            gap[:] = rest[len(data) :]
        elif len(gap) < LONGEST_GAP:
            gap += line
    source.tail = bytes(gap)
    if source.damage:
        yield number + 1, ParseError(source.damage), None


def _is_json_lines(source: Source, is_named: bool | None) -> bool:
    """Say whether the first line, however long, is a whole object that something else follows."""
    size = CHUNK
    if not without_mark(source.peek(size)).lstrip().startswith(b"{"):
        return False
    while True:
        head = source.peek(size)
        first, *others = islice(filter(bytes.strip, without_mark(head).splitlines()), 2)
        if others or len(head) < size or size >= _LONGEST_LINE:
            break
        size *= 4
    if not others:
        return bool(is_named)
    if not first.rstrip().endswith(b"}"):
        return False
    following = without_mark(others[0]).lstrip()[:1]
    return following == b"{" if is_named is False else following not in b",]}"


def _split_documents(source: Source) -> Iterator[Frame]:
    """Yield each YAML document that has content.

    A line that starts with `---` or `...` is a marker wherever it stands, even in a quoted or block scalar.
    """
    document = bytearray()
    gap = bytearray()
    first_line = 1
    has_content = has_start = False
    for number, line in enumerate(lines_of(source), 1):
        rest = line.removeprefix(MARK)
        is_marker = rest.startswith((b"---", b"...")) and not rest[3:4].strip()
        if is_marker:
            is_end = rest.startswith(b".")
            if has_content:
                yield first_line, bytes(document), bytes(gap).__add__
                gap.clear()
            if has_content or has_start or is_end:  # Otherwise what came before is this document's directives.
                if not has_content and len(gap) <= LONGEST_GAP:
                    gap += document
                document.clear()
                first_line = number + 1 if is_end else number
            has_content = False
            has_start = not is_end
            if is_end:
                if len(gap) <= LONGEST_GAP:
                    gap += line
                continue
        if not document and len(rest) < len(line) and len(gap) <= LONGEST_GAP:
            gap += MARK
        document += rest
        if not has_content:
            has_content = _is_content(rest[3:] if is_marker else rest)
        if len(document) > CHUNK:
            source.limit(len(document), stop=b"\n---")
    if source.damage:
        yield first_line, ParseError(source.damage), None
    elif has_content:
        yield first_line, bytes(document), bytes(gap).__add__
    else:
        source.tail = bytes(gap + document)


def _is_content(line: bytes) -> bool:
    """Say whether a line of YAML is more than space, a comment or a directive."""
    return line.lstrip()[:1] not in (b"", b"#") and not line.startswith(b"%")


def _join_documents(records: Iterable[list[bytes]]) -> Iterator[bytes]:
    for pieces in records:
        yield b"---\n"
        yield from pieces


def lines_of(source: Source) -> Iterator[bytes]:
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
