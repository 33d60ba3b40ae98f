"""Explaining a failure by what the data turns out to be."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress

from dynmsg._errors import InvalidProtocolBufferException, ParseError, brief
from dynmsg._files import codec
from dynmsg._files.detect.sniff import HEAD, content_of, evident_format, is_prose
from dynmsg._files.detect.wrappings.headers import wrapped
from dynmsg._files.file_formats import BINARY, JSON, YAML, Format
from dynmsg._formats.faults.other_files import NEWLINES_BETWEEN, identify, line_end_follows
from dynmsg._wire.faults import Truncated, WireFault
from dynmsg._wire.reader import spans


def mistaken(head: bytes, format: Format) -> ParseError | None:
    """Return the error for data that is not protobuf, or is text where binary was expected or the reverse."""
    reason = identify(head)
    if reason is None and (in_wrapping := wrapped(head)):
        return in_wrapping
    if reason is None and not format.is_text and is_prose(head):
        reason = f"this is plain text, not protobuf: {_quoted(head)}"
    if reason is None:
        actual = evident_format(head, format)
        if actual is None or actual.is_text == format.is_text:
            return None
        reason = f"this is {actual.title}, not {format.title}: read it as {actual.name}"
    return ParseError(reason) if format.is_text else InvalidProtocolBufferException(reason)


def explained(error: ParseError, data: bytes, format: Format) -> ParseError:
    """Return the error to raise for data that failed to parse, or for its start."""
    return wrong_format(error, data[:HEAD], format) or error


def wrong_format(error: ParseError, head: bytes, format: Format) -> ParseError | None:
    """If the data is not in the format that was tried, return a better error, or the same one with a remark."""
    if better := mistaken(head, format):
        return better
    actual = evident_format(head, format)
    if actual and (actual, format) != (JSON, YAML):  # Any JSON is also YAML.
        return remarked(error, f"the content looks like {actual.title}")
    if format.is_text and (space := re.search(rb"(?m)(?:^ *-?|:)\xc2\xa0", head)):  # As from a web page or a chat.
        line = head.count(b"\n", 0, space.start()) + 1
        if error.line in (None, line, line + 1):
            return remarked(error, f"line {line} has a no-break space (U+00A0) where a plain one belongs")
    return None


def line_end_after(data: bytes, sound: Callable[[bytes], object]) -> ParseError | None:
    """Return the error for binary data that has line ends added. `sound` raises if some data is no message."""
    for line_end in (b"\r\n", b"\n"):
        if data.endswith(line_end) and len(data) > len(line_end):
            with suppress(ParseError):
                sound(data[: -len(line_end)])
                return InvalidProtocolBufferException(line_end_follows(line_end), offset=len(data) - len(line_end))
    return InvalidProtocolBufferException(NEWLINES_BETWEEN) if has_newlines_between(data) else None


def has_newlines_between(data: bytes) -> bool:
    """Say whether data can be read as messages that start alike, with a newline after each. A tag can be one too."""
    head = memoryview(data)[:HEAD]
    newlines_before = {0: 0}  # By each position at which a field may start.
    for position in range(len(head)):
        count = newlines_before.get(position)
        if count is None:
            continue
        if position and data[position : position + 2] in (b"\n", b"\n" + data[:1]):
            newlines_before[position + 1] = max(count + 1, newlines_before.get(position + 1, 0))
        with suppress(WireFault):
            end = next(spans(head, position, enter_groups=True))[-1]
            newlines_before[end] = max(count, newlines_before.get(end, 0))
    if len(data) < HEAD:
        return newlines_before.get(len(data), 0) > (0 if data[-1:] != b"\n" else 1)
    last = max(newlines_before)
    return last > HEAD // 2 and newlines_before[last] >= 8


def syntax_error(text: str | bytes, format: Format) -> ParseError | None:
    """Return what keeps a text from being a message of any type."""
    from google.protobuf.empty_pb2 import Empty

    from dynmsg._schema.mirrors import schema_with_types

    try:
        codec.parser(schema_with_types(Empty.DESCRIPTOR)["google.protobuf.Empty"], format, ignore_unknown=True)(text)
    except ParseError as error:
        return error
    return None


def untyped(error: ParseError, head: bytes, format: Format) -> ParseError:
    """Return the error to raise when no one type fits, which may be because the data is no message at all."""
    if format is BINARY:
        try:
            list(spans(head))
        except Truncated:
            if len(head) < HEAD:
                error = line_end_after(head, lambda data: list(spans(data))) or error
        except WireFault as fault:
            error = InvalidProtocolBufferException(f"not protobuf, or damaged: {fault.reason}", offset=fault.offset)
            if has_newlines_between(head):
                error = InvalidProtocolBufferException(NEWLINES_BETWEEN)
    elif format.is_text and content_of(head) and error.candidates == ():
        remarked(error, f"it starts with {_quoted(content_of(head))}")
    return explained(error, head, format)


def _quoted(text: bytes) -> str:
    """Quote a text up to its first value, which may be a secret. Without a type, no field is known to be safe."""
    names, *values = re.split("(?<=[:=])", text.decode(errors="replace").strip(), maxsplit=1)
    needs_dots = any(values) and len(names) <= 40  # A longer text gets them from `brief`.
    return f"{brief(names)}..." if needs_dots else brief(names)


def remarked(error: ParseError, remark: str) -> ParseError:
    """Add a remark to the end of an error's reason, and return the error."""
    error.reason += f"; {remark}"
    error.args = (error.reason,)
    return error
