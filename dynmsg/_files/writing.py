"""Writing one message or many, in any format and compression, to an open stream."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, EncodeError, LossError, Remedy, located
from dynmsg._files.codec import renderer, single_renderer
from dynmsg._files.dropped_fields import refuse_dropping
from dynmsg._files.file_formats import BINARY, COMPRESSIONS, FORMATS, UNCOMPRESSED, YAML, Format, choice, stream_formats
from dynmsg._files.wrapping import BARE, Wrapping
from dynmsg._formats.style import BYTES_STYLES, USUAL, Style
from dynmsg._messages.interface import Message, checked_message, refuse_changes, to_pieces, to_raw, type_of
from dynmsg._wire.lazy_bytes import Piece, write_pieces

if TYPE_CHECKING:
    from dynmsg._wire.blocks import Block

_Pieces = TypeVar("_Pieces")


def write_to(
    stream: BinaryIO,
    content: Message | Iterable[Message],
    format: str,
    compression: str = "none",
    *,
    style: Style = USUAL,
    name: str | None = None,
    wrapping: Wrapping = BARE,
    only_looks: bool = False,
) -> int:
    """Write one message, or records one at a time, and return how many there were. The stream stays open.

    A format for one message takes exactly one record. `name` is the output's name in errors and warnings.
    `only_looks` is as for `Output`.
    """
    output = Output(content, format, style, name, only_looks=only_looks)
    if format == BINARY.name and compression == UNCOMPRESSED.name and wrapping == BARE:
        write_pieces(stream, output.pieces())
    else:
        stream.writelines(packed(output, compression, wrapping, name))
    return output.count


def takes_blocks(format: str, style: Style) -> bool:
    """Say whether `write_blocks` can write a format."""
    return FORMATS[format].is_stream and not FORMATS[format].is_text and style == USUAL


def write_blocks(
    stream: BinaryIO,
    items: Iterable[Message | Block],
    format: str,
    compression: str,
    name: str | None,
    wrapping: Wrapping,
) -> None:
    """Write binary records of one type, of which some come in blocks and keep their bytes."""
    stream.writelines(packed(_framed(items, FORMATS[format], name), compression, wrapping, name))


def _framed(items: Iterable[Message | Block], format: Format, name: str | None) -> Iterator[bytes]:
    framing = format.framing
    number = 0
    for item in items:
        if isinstance(item, Message):
            try:
                pieces = to_pieces(item)
            except EncodeError as error:
                raise located(error, file=name, record=number) from None
            yield from framing.join([pieces])
            number += 1
        else:
            yield from [framing.join_block(item)] if framing.join_block else framing.join([data] for data in item)
            number += item.count


def packed(pieces: Iterable[bytes], compression: str, wrapping: Wrapping, name: str | None) -> Iterable[bytes]:
    """Return some bytes as a file has them: in a wrapping, and in the compression with this name, or `none`."""
    entry = COMPRESSIONS[choice("compression", compression, COMPRESSIONS)]
    if wrapping.prefix:
        pieces = wrapping.prefixed(pieces, name)
    if entry.is_compressed:
        pieces = entry.method.compress(pieces)
    return wrapping.spelled(pieces)


def _check_style(style: Style, format: Format) -> None:
    """Refuse the options that a format has no use for."""
    if style.unknown_fields and not format.syntax.has_unknown_fields:
        raise ArgumentValueError(f"{format.name} cannot hold unknown fields: use text or a binary format")
    if style.bytes is not None:
        choice("bytes", style.bytes, BYTES_STYLES)
    if format.syntax.has_unknown_fields and style._replace(unknown_fields=False) != USUAL:
        option = next(name for name in style._fields[1:] if getattr(style, name))
        remedy = Remedy(f"leave out {{{option}}}, or use {{format:json}}")
        raise ArgumentValueError(f"an option for JSON and YAML does not apply to {format.name}", remedy=remedy)
    if style.bytes == "text" and format.syntax != YAML.syntax:
        remedy = Remedy("leave out {bytes}, or use {format:yaml}")
        raise ArgumentValueError(f"only YAML can mark bytes as text, and this is {format.name}", remedy=remedy)


class Output:
    """The uncompressed bytes of one message or of records, in pieces.

    Iterating refuses a record of another type than the first, or one whose unknown fields would be dropped, before
    any of its bytes come. Neither stops output that `only_looks` at values, and is no copy of them.
    """

    def __init__(
        self,
        content: Message | Iterable[Message],
        format: str,
        style: Style,
        name: str | None = None,
        *,
        only_looks: bool = False,
    ) -> None:
        self._format = FORMATS[choice("format", format, FORMATS)]
        _check_style(style, self._format)
        self._only_looks = only_looks
        self.count = 0
        self._is_stream = not isinstance(content, Message)
        self._messages = [content] if isinstance(content, Message) else content
        self._style = style
        self._name = name

    def __iter__(self) -> Iterator[bytes]:
        if self._format.is_stream and (self._is_stream or not self._format.is_single):
            return self._format.framing.join(self._rendered(renderer(self._format, self._style)))
        return self._blocks()

    def _blocks(self) -> Iterator[bytes]:
        for piece in self.pieces():
            if isinstance(piece, bytes):
                yield piece
            else:
                yield from piece.blocks()

    def pieces(self) -> Iterator[Piece]:
        """For a format of one message: yield its bytes, of which some may still be in a file."""
        return chain.from_iterable(self._rendered(single_renderer(self._format, self._style)))

    def _the_only_message(self) -> Message:
        messages = list(islice(self._messages, 2))
        if len(messages) != 1:
            problem = "there are several" if messages else "there is none"
            advice = f"write records as {', '.join(stream_formats())}"
            raise EncodeError(f"{self._format.name} holds one message, but {problem}: {advice}", file=self._name)
        return messages[0]

    def _rendered(self, render: Callable[[Message], tuple[_Pieces, bool]]) -> Iterator[_Pieces]:
        format = self._format
        messages = self._messages if format.is_stream else [self._the_only_message()]
        first: Message | None = None
        must_keep_unknown = not self._only_looks
        for number, message in enumerate(messages):
            try:
                if first is None:
                    first = message = checked_message(message)
                elif type(message) is not type(first):
                    message = checked_message(message)
                    if not self._only_looks:
                        _check_same_file(message, first)
                pieces, drops_unknown = render(message)
                if drops_unknown and must_keep_unknown:
                    refuse_dropping(to_raw(message), format, self._name)
                    must_keep_unknown = False  # It is allowed, and one warning is enough.
            except (ArgumentTypeError, EncodeError, LossError) as error:
                raise located(error, file=self._name, record=number if self._is_stream else None) from None
            yield pieces
            self.count += 1


def write_several(
    stream: BinaryIO,
    messages: Iterable[Message],
    format: str,
    compression: str = "none",
    *,
    style: Style = USUAL,
    wrapping: Wrapping = BARE,
    only_looks: bool = False,
) -> None:
    """Write messages as `write_to` does. But several as JSON are lines, and as text have blank lines between them."""
    write = partial(write_to, stream, compression=compression, style=style, wrapping=wrapping, only_looks=only_looks)
    for_several = "jsonl" if format == "json" else format
    remaining = iter(messages)
    first = list(islice(remaining, 1))
    try:
        first += islice(remaining, 1)
    except Exception:
        write(first, for_several)  # What was sound goes out before the error.
        raise
    if len(first) == 1:
        write(first[0], format)
    elif format != "text" or compression != "none":
        write(chain(first, remaining), for_several)
    else:
        for index, message in enumerate(chain(first, remaining)):
            if index:
                stream.write(b"\n")
            write(message, format)


def _check_same_file(message: Message, first: Message) -> None:
    """Refuse a record that would be misread as the type of a file's first one."""
    own, expected = type_of(message), type_of(first)
    if own.name != expected.name:
        reason = f"this is a {own.name}, but record 0 is a {expected.name}, and a file has one type"
        raise ArgumentTypeError(f"{reason}: write a file for each, or pack the records in Anys")
    if own is not expected:
        refuse_changes(message.toByteArray(), own.descriptor, expected.descriptor)
