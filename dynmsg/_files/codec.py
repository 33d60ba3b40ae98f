"""One message to and from the bytes of each format. A format's module is imported when it is first used."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.locations import line_and_column
from dynmsg._errors import EncodeError, ParseError, Remedy
from dynmsg._files.file_formats import Format, load
from dynmsg._formats.style import Style
from dynmsg._messages.interface import Message, to_pieces, to_ranges, to_raw, to_string, type_of, wrap
from dynmsg._wire.wire import MAX_DEPTH

if TYPE_CHECKING:
    from dynmsg._wire.lazy_bytes import Piece


def text_of(data: bytes | bytearray) -> str:
    """Decode UTF-8, without a byte order mark. The line ends are kept."""
    try:
        return str(data, "utf-8-sig")
    except UnicodeDecodeError as error:
        before = str(error.object[: error.start], "utf-8")
        reason = "the text must be UTF-8, and is not; UTF-16 is the usual cause"
        raise ParseError(reason, **line_and_column(before, len(before))) from None


def parser(cls: type[Message], format: Format, ignore_unknown: bool) -> Callable[[bytes | str], Message]:
    """Return the function that parses one message or record, from bytes or for a text also from a string."""
    raw_type = type_of(cls).raw_class
    parse: Callable[..., Raw] = load(format.syntax.parser)
    if not format.is_text:
        return lambda data: wrap(cls, parse(data, raw_type), len(data))

    def from_text(data: bytes | str) -> Message:
        text = data if isinstance(data, str) else text_of(data)
        return wrap(cls, parse(text, raw_type, ignore_unknown=ignore_unknown), len(text) + 2 * MAX_DEPTH)

    return from_text


def windows_path(data: bytes | str, format: Format) -> ParseError | None:
    """Return a remark on a Windows path that escapes have changed, in a message or a record that has parsed."""
    if not format.is_text:
        return None
    has_backslash = "\\" in data if isinstance(data, str) else b"\\" in data
    if not has_backslash:
        return None
    from dynmsg._formats.faults import windows_paths

    return windows_paths.find(data if isinstance(data, str) else text_of(data), format.syntax.name)


def single_renderer(format: Format, style: Style) -> Callable[[Message], tuple[Sequence[Piece], bool]]:
    """The same as `renderer`, for a file of one message. In binary, a piece may be a part of the file that was read."""
    if format.is_text:
        return renderer(format, style)
    return lambda message: (to_ranges(message), False)


def renderer(format: Format, style: Style) -> Callable[[Message], tuple[list[bytes], bool]]:
    """Return a function that gives one message's bytes in pieces, and says whether unknown fields are left out."""
    if not format.is_text:
        return lambda message: (to_pieces(message), False)
    printer = load(format.syntax.printer)
    options = {}
    if not format.syntax.has_unknown_fields:
        options["style"] = style._replace(compact=style.compact or format.is_one_line)

    def to_text(message: Message) -> tuple[list[bytes], bool]:
        is_schemaless = type_of(message).is_schemaless
        if is_schemaless and not format.syntax.has_unknown_fields:
            reason = f"{format.title} needs the names of fields, and raw data has none"
            raise EncodeError(reason, remedy=Remedy("give a schema{with_schema}, or use {format:text}"))
        if style.unknown_fields or is_schemaless:
            return [to_string(message).encode()], False
        data, has_unknown = printer(to_raw(message), **options)
        return [data], has_unknown

    return to_text
