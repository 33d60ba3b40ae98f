"""One message to and from the bytes of each format. A format's module is imported when it is first used."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.locations import line_and_column
from dynmsg._errors import (
    ArgumentTypeError,
    ArgumentValueError,
    InvalidProtocolBufferException,
    ParseError,
    described,
    warn,
)
from dynmsg._files.tables import FORMATS, load
from dynmsg._messages.interface import Message, require, to_pieces, to_raw, to_string, type_of, wrap


def text_of(data: bytes | bytearray) -> str:
    """Decode UTF-8, keeping a byte order mark and the line ends."""
    try:
        return str(data, "utf-8")
    except UnicodeDecodeError as error:
        before = str(data[: error.start], "utf-8-sig")
        reason = "the text must be UTF-8, and is not; UTF-16 is the usual cause"
        raise ParseError(reason, **line_and_column(before, len(before))) from None


def parser(cls: type[Message], format: str, ignore_unknown: bool) -> Callable[[Any], Message]:
    """Return the function that parses one message or record, from bytes or for a text also from a string."""
    raw_type = type_of(cls).raw_class
    parse: Callable[..., Raw] = load(FORMATS[format].syntax.parser)
    if not FORMATS[format].is_text:
        return lambda data: wrap(cls, parse(data, raw_type), len(data))

    def from_text(data: bytes | str) -> Message:
        text = data if isinstance(data, str) else text_of(data)
        return wrap(cls, parse(text.removeprefix("\ufeff"), raw_type, ignore_unknown=ignore_unknown))

    return from_text


def windows_path(data: bytes | str, format: str) -> ParseError | None:
    """Return a remark on a Windows path that escapes have changed, in a message or a record that has parsed."""
    if not FORMATS[format].is_text or not ("\\" in data if isinstance(data, str) else b"\\" in data):
        return None
    from dynmsg._formats import windows_paths

    return windows_paths.find(data if isinstance(data, str) else text_of(data), format)


def decode(data: object, cls: type[Message], format: str, ignore_unknown: bool, partial: bool) -> Message:
    """Parse one message from an argument that has not been checked."""
    if isinstance(data, (bytearray, memoryview)):
        data = bytes(data)
    if not isinstance(data, bytes if format == "binary" else (bytes, str)):
        raise ArgumentTypeError(f"expected bytes{' or str' * (format != 'binary')}, got {described(data)}")
    try:
        message = parser(cls, format, ignore_unknown)(data)
    except ParseError as error:
        from dynmsg._files.detect.diagnosis import explained

        raise (explained(error, data, format) if isinstance(data, bytes) else error) from None
    if remark := windows_path(data, format):
        warn(None, str(remark))
    if not partial:
        require(message, InvalidProtocolBufferException if format == "binary" else ParseError)
    return message


def check_unknown_fields(format: str, unknown_fields: bool) -> None:
    if unknown_fields and not FORMATS[format].syntax.has_unknown_fields:
        raise ArgumentValueError(f"{format} cannot hold unknown fields: use text or a binary format")


def render(message: Message, format: str, unknown_fields: bool) -> tuple[list[bytes], list[str]]:
    """Return the bytes of one message or unframed record in pieces, and the paths of unknown fields that they lack."""
    if not FORMATS[format].is_text:
        return to_pieces(message), []
    from dynmsg._files.dropped_fields import places

    if unknown_fields:
        return [to_string(message).encode()], []
    raw = to_raw(message)
    printer = load(FORMATS[format].syntax.printer)
    text = printer(raw, compact=True) if FORMATS[format].is_one_line else printer(raw)
    # Sixty levels cannot be written without this many braces, or this much indentation.
    deep = text.count("{") + text.count("[") >= 30 if format == "jsonl" else " " * 48 in text
    ending = [b"\n"] if text and not text.endswith("\n") else []
    return [text.encode(), *ending], places(raw, deep=deep)
