"""Explaining a failure by what the data turns out to be."""

from __future__ import annotations

from dynmsg._errors import InvalidProtocolBufferException, ParseError
from dynmsg._files.foreign import identify
from dynmsg._files.names import BINARY_FORMATS
from dynmsg._files.sniff import evident_format

_WORDS = {
    "binary": "binary",
    "text": "text format",
    "json": "JSON",
    "yaml": "YAML",
    "tfrecord": "a TFRecord stream",
    "delimited": "a length-delimited stream",
    "jsonl": "JSON Lines",
}


def mistaken(head: bytes, format: str) -> ParseError | None:
    """Return the error for data that is not protobuf, or is text where binary was expected or the reverse."""
    reason = identify(head)
    if reason is None:
        actual = evident_format(head)
        if actual is None or (actual in BINARY_FORMATS) == (format in BINARY_FORMATS):
            return None
        reason = f"this is {_WORDS[actual]}, not {_WORDS[format]}: read it as {actual}"
    return (InvalidProtocolBufferException if format in BINARY_FORMATS else ParseError)(reason)


def explained(error: ParseError, head: bytes, format: str) -> ParseError:
    """Return the error to raise for data with this start: a better one, or the same with a remark."""
    if better := mistaken(head, format):
        return better
    actual = evident_format(head)
    if actual not in (None, format) and (actual, format) != ("json", "yaml"):
        return remarked(error, f"the content looks like {_WORDS[actual]}")
    return error


def remarked(error: ParseError, remark: str) -> ParseError:
    error.reason += f"; {remark}"
    error.args = (error.reason,)
    return error
