"""Explaining a failure by what the data turns out to be."""

from __future__ import annotations

from google.protobuf.empty_pb2 import Empty

from dynmsg._errors import InvalidProtocolBufferException, ParseError, brief
from dynmsg._files import codec
from dynmsg._files.detect.sniff import HEAD, content_of, evident_format, is_prose
from dynmsg._files.tables import FORMATS
from dynmsg._formats.other_files import identify
from dynmsg._schema.conversion import mirror_of
from dynmsg._wire.faults import Truncated, WireFault
from dynmsg._wire.reader import spans


def mistaken(head: bytes, format: str) -> ParseError | None:
    """Return the error for data that is not protobuf, or is text where binary was expected or the reverse."""
    reason = identify(head)
    if reason is None and not FORMATS[format].is_text and is_prose(head):
        reason = f"this is plain text, not protobuf: {_quoted(head)}"
    if reason is None:
        actual = evident_format(head, format)
        if actual is None or (not FORMATS[actual].is_text) == (not FORMATS[format].is_text):
            return None
        reason = f"this is {FORMATS[actual].title}, not {FORMATS[format].title}: read it as {actual}"
    return (InvalidProtocolBufferException if not FORMATS[format].is_text else ParseError)(reason)


def explained(error: ParseError, data: bytes, format: str) -> ParseError:
    """Return the error to raise for data, or for its start: a better one, or the same with a remark."""
    head = data[:HEAD]
    if better := mistaken(head, format):
        return better
    actual = evident_format(head, format)
    if actual and (actual, format) != ("json", "yaml"):
        return remarked(error, f"the content looks like {FORMATS[actual].title}")
    return error


def syntax_error(text: str | bytes, format: str) -> ParseError | None:
    """Return what keeps a text from being a message of any type."""
    try:
        codec.parser(mirror_of(Empty.DESCRIPTOR)["google.protobuf.Empty"], format, ignore_unknown=True)(text)
    except ParseError as error:
        return error
    return None


def untyped(error: ParseError, head: bytes, format: str) -> ParseError:
    """Return the error to raise when no one type fits, which may be because the data is no message at all."""
    if format == "binary":
        try:
            list(spans(head))
        except Truncated:
            pass
        except WireFault as fault:
            error = InvalidProtocolBufferException(f"not protobuf, or damaged: {fault.reason}", offset=fault.offset)
    elif FORMATS[format].is_text and content_of(head) and error.candidates == ():
        remarked(error, f"it starts with {_quoted(content_of(head))}")
    return explained(error, head, format)


def _quoted(text: bytes) -> str:
    return brief(text.decode(errors="replace").strip())


def remarked(error: ParseError, remark: str) -> ParseError:
    error.reason += f"; {remark}"
    error.args = (error.reason,)
    return error
