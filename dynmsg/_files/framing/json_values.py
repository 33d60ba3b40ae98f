"""JSON objects that may span lines: the elements of one array, or one object after another.

This module only finds where each object ends, by counting brackets. The JSON parser judges what is inside.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from dynmsg._errors import ParseError, brief
from dynmsg._files.framing.frames import Frame, Framing
from dynmsg._files.source import CHUNK, Source
from dynmsg._formats.faults.other_files import json_mistake
from dynmsg._plain_text import without_mark

# All up to the next bracket that is not in a string, or up to a string that the data ends in.
_TO_BRACKET = re.compile(rb'[^"{}\[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"{}\[\]]*)*', re.DOTALL)
_FIRST_OBJECT = 1 << 20  # How long the first of several objects may be, for them to be detected.
_LONGEST_GAP = 1 << 20


class _Punctuation(NamedTuple):
    """What stands before the first object, between two, and after the last, apart from white space."""

    opening: bytes
    separator: bytes
    closing: bytes

    def in_gap(self, *, is_first: bool, is_last: bool) -> bytes:
        if is_last:
            return self.opening + self.closing if is_first else self.closing
        return self.opening if is_first else self.separator


def _objects(chunks: Iterable[bytes], limit: Callable[[int], object]) -> Iterator[tuple[bytes, bytes | None]]:
    """Yield each object after the gap before it, and last the final gap with None. An object may be cut off."""
    held = bytearray()
    gap = b""
    depth = 0
    open_string = b""  # If a chunk ends in a string: a quote, with a backslash if it also ends in an escape.
    for chunk in chunks:
        data = open_string + chunk
        start = len(open_string)
        position = 0
        open_string = b""
        while position < len(data):
            if not depth:
                position = data.find(b"{", position)
                if position < 0:
                    break
                gap = bytes(held) + data[start:position]
                start = position
                held.clear()
            skipped = _TO_BRACKET.match(data, position)
            assert skipped is not None
            position = skipped.end()
            character = data[position : position + 1]
            if character == b'"':
                backslashes = len(data) - len(data.rstrip(b"\\"))
                open_string = b'"\\' if backslashes % 2 else b'"'
                break
            position += 1
            if character:
                depth += 1 if character in b"{[" else -1
            if not depth:
                yield gap, bytes(held) + data[start:position]
                held.clear()
                start = position
        held += data[start:]
        if not depth and len(held) > _LONGEST_GAP:
            break
        limit(len(held))
    if depth:
        yield gap, bytes(held)
    else:
        yield bytes(held), None


def _split(punctuation: _Punctuation, source: Source) -> Iterator[Frame]:
    """Yield each object at its line and column."""
    line = column = 1

    def advance(data: bytes) -> None:
        nonlocal line, column
        lines = data.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if len(lines) > 1:
            line += len(lines) - 1
            column = 1
        column += len(lines[-1])

    chunks = iter(source.take_some, b"")
    for number, (gap, data) in enumerate(_objects(chunks, lambda length: source.limit(length, stop=b"}"))):
        expected = punctuation.in_gap(is_first=number == 0, is_last=data is None)
        found = b"".join(gap.split())
        if source.damage and (data is None or not data.endswith(b"}")):
            yield (line, column), ParseError(source.damage), None
            return
        if found != expected or len(gap) > _LONGEST_GAP:
            advance(gap[: len(gap) - len(gap.lstrip(b" \t\r\n" + expected))])
            yield (line, column), ParseError(_fault(gap, found, expected, is_last=data is None), column=1), None
            return
        if data is None:
            source.tail = gap
        else:
            advance(gap)
            yield (line, column), data, gap.__add__
            advance(data)


def _fault(gap: bytes, found: bytes, expected: bytes, *, is_last: bool) -> str:
    if len(gap) > _LONGEST_GAP:
        return "more than 1 MiB lies between two JSON objects"
    if is_last and expected.endswith(b"]") and found in (b"", b",", b"["):
        return "truncated: the JSON array has no closing bracket"
    text = found.decode(errors="replace")
    if mistake := json_mistake(text.lstrip("[,") if text != ",]" else text):
        return f"not valid JSON: {mistake}"
    wanted = f"{expected.decode()!r} and " if expected else ""
    # Where brackets are out of step, the gap has the rest of a record, whose values may be secrets.
    shown = re.split(r'(?<=["\':])', text, maxsplit=1)[0]
    got = brief(shown) if text else "nothing before the object"
    if shown != text:
        got += "..."
    return f"each record must be a JSON object: expected {wanted}{'the end' if is_last else 'an object'}, got {got}"


def _join_array(records: Iterable[list[bytes]]) -> Iterator[bytes]:
    gap = b"[\n"
    for pieces in records:
        yield gap + b"  " + b"".join(pieces).rstrip(b"\n").replace(b"\n", b"\n  ")
        gap = b",\n"
    yield b"\n]\n" if gap == b",\n" else b"[]\n"


def _is_array(source: Source, is_named: bool | None) -> bool:
    return bool(re.match(rb"\s*\[\s*(?:[{\]]|/[/*])", without_mark(source.peek(CHUNK))))


def _has_second_object(source: Source, is_named: bool | None) -> bool:
    for size in (CHUNK, _FIRST_OBJECT):
        if re.search(rb"\}\s*\{", head := source.peek(size)):  # One JSON value has this only in a string.
            objects = _objects([head], lambda length: None)
            before, _ = next(objects)
            gap, second = next(objects, (b"", None))
            if second is not None:
                return not (without_mark(before) + gap).strip()
    return False


ARRAY = Framing(partial(_split, _Punctuation(b"[", b",", b"]")), _join_array, _is_array, keeps_layout=True)
OBJECTS = Framing(
    partial(_split, _Punctuation(b"", b"", b"")), chain.from_iterable, _has_second_object, keeps_layout=True
)
