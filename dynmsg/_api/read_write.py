"""The functions that read and write whole messages and records. The packs supply the default schema and file names."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar, overload

from dynmsg._documents.opening.inputs import FilePath, class_of, hints_of, open_input
from dynmsg._documents.pack import conventions
from dynmsg._errors import (
    ArgumentTypeError,
    ArgumentValueError,
    InvalidProtocolBufferException,
    ParseError,
    Remedy,
    described,
    warn,
)
from dynmsg._files import codec, file_formats, storage
from dynmsg._files.detect import diagnosis
from dynmsg._files.feeding import feeding
from dynmsg._files.file_formats import choice, message_formats, stream_formats
from dynmsg._files.file_names import refuse_contradicting_name
from dynmsg._files.file_paths import path_text
from dynmsg._files.read_options import MessageOptions, ReadOptions, RecordOptions
from dynmsg._files.reading import Input
from dynmsg._files.source import Stream
from dynmsg._formats.style import Style
from dynmsg._messages.interface import Message, checked_message, require, type_of
from dynmsg._plain_text import without_mark
from dynmsg._schema.schema import Schema, schema_of, source_files

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from dynmsg._files.storage.transaction import Transaction

_M = TypeVar("_M", bound=Message)
_Data = bytes | bytearray | memoryview | str

# The values of `format=` and `compression=`.
FORMATS = tuple(file_formats.FORMATS)
EXPORT_FORMATS = file_formats.EXPORT_FORMATS
TEXT_FORMATS = tuple(name for name, entry in file_formats.FORMATS.items() if entry.is_text)
COMPRESSIONS = tuple(file_formats.COMPRESSIONS)


# The keywords of the functions below, so that their overloads need not repeat them.
class _DecodeOptions(TypedDict, total=False):
    format: str
    ignore_unknown: bool
    partial: bool


class StyleOptions(TypedDict, total=False):
    proto_names: bool
    defaults: bool
    enum_numbers: bool
    compact: bool
    bytes: str | None


@overload
def decode(data: _Data, type: type[_M], **options: Unpack[_DecodeOptions]) -> _M: ...
@overload
def decode(data: _Data, type: str, **options: Unpack[_DecodeOptions]) -> Any: ...
def decode(
    data: _Data,
    type: type[Message] | str,
    *,
    format: str = "binary",
    ignore_unknown: bool = False,
    partial: bool = False,
) -> Message:
    """Parse one message from `binary`, `text`, `json` or `yaml`. The last three are UTF-8, or a `str`.

    Args:
        type: A message class, or the name of one in a pack.
        ignore_unknown: Skip names that the schema lacks. Binary data always keeps its unknown fields.
        partial: Accept a message whose required fields are not all set.

    Raises:
        ParseError: The data is not a message of this type; for binary data, `InvalidProtocolBufferException`.
    """
    cls = class_of(type, None)
    entry = file_formats.FORMATS[choice("format", format, message_formats())]
    if isinstance(data, (bytes, bytearray, memoryview)):
        data = bytes(data)
    elif isinstance(data, str) and entry.is_text:
        data = without_mark(data)
    else:
        raise ArgumentTypeError(f"expected {'bytes or str' if entry.is_text else 'bytes'}, got {described(data)}")
    try:
        message = codec.parser(cls, entry, ignore_unknown)(data)
    except ParseError as error:
        if error.remedy and "from_format" in error.remedy.options:  # It names a format of streams.
            error.remedy = Remedy("for several messages, use read_records()")
        if isinstance(data, bytes):
            raise diagnosis.explained(error, data, entry) from None
        raise
    if remark := codec.windows_path(data, entry):
        warn(None, str(remark))
    if not partial:
        require(message, ParseError if entry.is_text else InvalidProtocolBufferException)
    return message


def encode(
    message: Message,
    *,
    format: str = "binary",
    unknown_fields: bool = False,
    proto_names: bool = False,
    defaults: bool = False,
    enum_numbers: bool = False,
    compact: bool = False,
    bytes: str | None = None,
) -> bytes:
    """Return a message as `binary`, `text`, `json` or `yaml`. A message gives the same bytes on every run.

    Only binary output keeps unknown fields; for the others they are a `LossError`. With `unknown_fields`, text
    prints them by number instead, and then cannot be parsed. The other options are for JSON and YAML.

    Args:
        proto_names: Spell names as the `.proto` file does, not in lowerCamelCase.
        defaults: Also print the fields without presence that have their default value, and empty lists and maps.
        enum_numbers: Print an enum's number in place of its name.
        compact: Print one line.
        bytes: With `text`, YAML has readable bytes as `!text`, which only dynmsg reads. `base64` also covers the ids
            that a dialect has in hex.
    """
    from dynmsg._files.writing import Output

    style = Style(unknown_fields, proto_names, defaults, enum_numbers, compact, bytes)
    return b"".join(Output(checked_message(message), choice("format", format, message_formats()), style))


@overload
def read(path: FilePath | Stream, type: type[_M], **options: Unpack[MessageOptions]) -> _M: ...
@overload
def read(path: FilePath | Stream, type: str | None = ..., **options: Unpack[MessageOptions]) -> Any: ...
def read(
    path: FilePath | Stream,
    type: type[Message] | str | None = None,
    *,
    schema: Schema | None = None,
    format: str | None = None,
    compression: str | None = None,
    encoding: str | None = None,
    prefix: int = 0,
    ignore_unknown: bool = False,
) -> Message:
    """Read the one message in a file, a model's folder or a binary stream. What is left out is detected.

    An empty file, unknown fields, a type that fits badly and unset required fields each give a `DataWarning`.

    Args:
        type: A message class, a full or unique short name in the schema, or `raw` for none.
        schema: By default the type's own, else what the file's header or a `dynmsg.yaml` names, else the packs'.
        format: `binary`, `text`, `json` or `yaml`; or a format of `read_records`, if there is exactly one record.
        compression: One of `COMPRESSIONS`.
        encoding: `base64` or `hex`, if the file is such a text. This is never detected.
        prefix: How many bytes come before the message. This is never detected either.
        ignore_unknown: Skip names that the schema lacks. Binary data always keeps its unknown fields.

    Raises:
        ParseError: The content is damaged or not protobuf, or its type cannot be told.
        FileError: The file cannot be read.
    """
    options = ReadOptions(schema, format, compression, encoding, prefix, ignore_unknown)
    with open_input(path, type, options) as opened:
        messages = list(islice(opened, 2))
    if len(messages) != 1:
        reason = f"this {opened.format} stream has {'several' if messages else 'no'} records: use read_records()"
        raise ParseError(reason, file=opened.name)
    return messages[0]


class Records(Generic[_M]):
    """An iterator over a file's records. The file is closed after the last one, or by `close` or a `with` block."""

    def __init__(self, opened: Input) -> None:
        self._input = opened
        self._messages: Generator[Any, None, None] = iter(opened)

    @property
    def skipped(self) -> int:
        """How many damaged records have been passed over so far."""
        return self._input.skipped

    def __iter__(self) -> Records[_M]:
        return self

    def __next__(self) -> _M:
        message: _M = next(self._messages)
        return message

    def close(self) -> None:
        self._messages.close()
        self._input.close()

    def __enter__(self) -> Records[_M]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@overload
def read_records(path: FilePath | Stream, type: type[_M], **options: Unpack[RecordOptions]) -> Records[_M]: ...
@overload
def read_records(path: FilePath | Stream, type: str | None = ..., **options: Unpack[RecordOptions]) -> Records[Any]: ...
def read_records(
    path: FilePath | Stream,
    type: type[Message] | str | None = None,
    *,
    schema: Schema | None = None,
    format: str | None = None,
    compression: str | None = None,
    encoding: str | None = None,
    prefix: int = 0,
    ignore_unknown: bool = False,
    skip_damaged: bool = False,
) -> Records[Any]:
    """Open a stream of records in any framing, such as `tfrecord` or `jsonl`, to read them one at a time.

    The arguments are those of `read`, and a file of one message is one record. The sound records come first, then a
    `ParseError` with the damaged one's number and place. With `skip_damaged`, reading goes on at the next sound record,
    the result's `skipped` counts the others, and a `DataWarning` at the end gives the count.
    """
    options = ReadOptions(
        schema, format, compression, encoding, prefix, ignore_unknown, skip_damaged, prefer_records=True
    )
    return Records(open_input(path, type, options))


def write(
    path: FilePath,
    message: Message,
    *,
    format: str | None = None,
    compression: str | None = None,
    unknown_fields: bool = False,
    **style: Unpack[StyleOptions],
) -> None:
    """Write one message, atomically: whatever happens, the file is the old one or the new one.

    The name's suffixes choose the format and the compression, which are `binary` and `none` if they do not tell.
    A suffix that says otherwise, or that cannot be written, such as `.lz4` or `.npz`, is refused.
    The other options are those of `encode`.

    If the path is a folder, a model goes into the file that `read` would take from it. Files that the message names
    itself go along, but not a SavedModel's: `open(...).replace(message).save(...)` copies those too.
    """
    from dynmsg._documents.saving import sidecars
    from dynmsg._files.storage.transaction import Transaction

    name = path_text(path)
    message = checked_message(message)
    inside = _file_for(message, name, format) if storage.is_folder(name) else None
    name = inside or name
    if format is None:
        format = hints_of(name).format or "binary"
    compression = _checked_compression(name, format, compression)
    sidecars.refuse_unloadable(name, format, compression)
    if inside:
        sidecars.refuse_without_weights(message, name, None)
    with Transaction() as transaction:
        message = sidecars.stage_beside_new(name, message, None, transaction)
        _stage(transaction, name, message, format, compression, Style(unknown_fields, **style))


def _file_for(message: Message, folder: str, format: str | None) -> str | None:
    """Return the file in which such a message stands for a folder: the one that is there, else one of the format."""
    paths = (os.path.join(folder, name) for name in conventions().folder_files)
    fitting = [path for path in paths if hints_of(path).type == type_of(message).name]
    return min(fitting, key=lambda path: (not storage.is_file(path), hints_of(path).format != format), default=None)


def write_records(
    path: FilePath,
    messages: Iterable[Message],
    *,
    format: str | None = None,
    compression: str | None = None,
    **style: Unpack[StyleOptions],
) -> int:
    """Write records one at a time, atomically, and return how many there were. They may come from the same file.

    The name's suffixes choose the format and the compression, which are `tfrecord` and `none` if they do not tell.
    A suffix for binary means `delimited`, and `.json` means `jsonl`. The other options are those of `encode`.
    """
    if isinstance(messages, (Message, str, bytes)) or not isinstance(messages, Iterable):
        raise ArgumentTypeError(f"expected an iterable of messages, got {described(messages)}")
    if format is None:
        named = file_formats.FORMATS[hints_of(path).format or "tfrecord"]
        if named.stream_form is None:
            reason = f"the name says {named.title}, which holds one message: give one of {', '.join(stream_formats())}"
            raise ArgumentValueError(reason, file=path_text(path))
        format = named.stream_form.name
    from dynmsg._files.storage.transaction import Transaction

    name = path_text(path)
    compression = _checked_compression(name, choice("format", format, stream_formats()), compression)
    with Transaction() as transaction, feeding(name):
        return _stage(transaction, name, messages, format, compression, Style(**style))


def _checked_compression(name: str, format: str, compression: str | None) -> str:
    """Return the compression for a file, after checking that its name says nothing against it or the format."""
    refuse_contradicting_name(name, choice("format", format, file_formats.FORMATS))
    if compression is not None:
        choice("compression", compression, file_formats.COMPRESSIONS)
    return hints_of(name).compression_to_write(compression) or "none"


def _stage(
    transaction: Transaction,
    name: str,
    content: Message | Iterable[Message],
    format: str,
    compression: str,
    style: Style,
) -> int:
    from dynmsg._files.writing import write_to

    if isinstance(content, Message):
        first = [content]
    else:
        remaining = iter(content)
        first = list(islice(remaining, 1))
        content = chain(first, remaining)
    if first and isinstance(first[0], Message):
        transaction.protect(source_files(schema_of(type(first[0]))), "a source of the schema")
    with transaction.stage(name) as stream:
        return write_to(stream, content, format, compression, style=style, name=name)
