"""Telling a log with a message on each line from one message whose base64 or hex is broken into lines.

Joined, a log's messages would parse as one, in which the last value of each field hides the others.
"""

from __future__ import annotations

from typing import NamedTuple

from dynmsg._errors import ParseError
from dynmsg._files.file_formats import compression_by_magic
from dynmsg._files.source import CHUNK, Source
from dynmsg._files.wrapping import bytes_of_line
from dynmsg._plain_text import without_mark
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import spans

_MAY_BE_A_LOG = "it is a guess that the lines are the parts of one message: each may be one of its own"
_ENOUGH_LINES = 100
_LONGEST_LOOK = 1 << 26
_USUAL_WIDTHS = {"base64": (60, 64, 72, 76, 80), "hex": (32, 60, 64, 76, 80)}  # Digits, as tools break them.


class LineChoice(NamedTuple):
    is_log: bool
    guess: str | None = None  # Why that is a guess, if it is.


def first_lines(source: Source) -> list[bytes]:
    """Return the first lines that are not blank, however long they are, and take nothing."""
    size = CHUNK
    while True:
        head = source.peek(size)
        lines = [line.strip() for line in without_mark(head).splitlines() if line.strip()]
        if len(head) < size:
            return lines[:_ENOUGH_LINES]
        if len(lines) > 4 or size >= _LONGEST_LOOK:
            return lines[:-1][:_ENOUGH_LINES]
        size *= 4


def line_choice(lines: list[bytes], encoding: str, prefix: int) -> LineChoice:
    """Judge the first lines of a text. A log may have some that are damaged."""
    if len(lines) < 2:
        return LineChoice(False)
    contents = [_content_of(line, encoding) for line in lines]
    if all(map(_is_compressed, contents[:2])):
        raise ParseError("each line is compressed by itself: decompress each, and encode it again")
    numbers = [found for content in contents if (found := _field_numbers(content, prefix)) is not None]
    widths = [len(line.translate(None, b" :")) for line in lines]
    is_even = set(widths[:-1]) == {widths[0]} and widths[-1] <= widths[0]
    is_wrapped = is_even and widths[0] in _USUAL_WIDTHS[encoding]
    if len(numbers) < 2 or 2 * len(numbers) <= len(lines):
        return LineChoice(False, _MAY_BE_A_LOG if numbers and not is_even else None)
    if prefix or any(line.endswith(b"=") for line in lines[:-1]):
        return LineChoice(True)
    has_field_again = sum(map(len, numbers)) > len(set().union(*numbers))
    if has_field_again and is_wrapped:
        return LineChoice(True, "it is a guess that each line is a message: the lines may be the parts of one")
    if has_field_again or is_wrapped:
        return LineChoice(has_field_again)
    return LineChoice(False, _MAY_BE_A_LOG)


def _content_of(line: bytes, encoding: str) -> bytes:
    try:
        return bytes_of_line(line, encoding)
    except ParseError:
        return b""


def _is_compressed(content: bytes) -> bool:
    return compression_by_magic(content) is not None and _field_numbers(content, 0) is None


def _field_numbers(content: bytes, prefix: int) -> set[int] | None:
    """Return None for a line that is no message."""
    try:
        return {span[0] for span in spans(content[prefix:])} if len(content) >= max(prefix, 1) else None
    except WireFault:
        return None
