"""What a caller says about an input. The public functions gather their keywords into this one record."""

from __future__ import annotations

from typing import NamedTuple, TypedDict

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, described
from dynmsg._files.file_formats import COMPRESSIONS, ENCODINGS, FORMATS, Format, choice
from dynmsg._schema.schema import Schema
from dynmsg._wire.wire import MAX_SIZE


class ReadOptions(NamedTuple):
    """The keywords of `open`, and two more for dynmsg's own use. A format or a compression of None is detected."""

    schema: Schema | None = None
    format: str | None = None
    compression: str | None = None
    encoding: str | None = None
    prefix: int = 0
    ignore_unknown: bool = False
    skip_damaged: bool = False
    fallback: str | None = None
    name: str | None = None
    prefer_records: bool = False  # Whether an empty input is a stream of no records, or one empty message.
    may_keep_file: bool = False  # Whether large bytes values may stay in the file.

    @property
    def given_format(self) -> Format | None:
        return None if self.format is None else FORMATS[self.format]

    def check(self) -> None:
        """Refuse a value that its option cannot have."""
        if self.schema is not None and not isinstance(self.schema, Schema):
            raise ArgumentTypeError(f"schema must be a Schema, as load() returns, got {described(self.schema)}")
        if self.format is not None:
            choice("format", self.format, FORMATS)
        if self.compression is not None:
            choice("compression", self.compression, COMPRESSIONS)
        if self.fallback is not None:
            choice("fallback", self.fallback, ["raw"])
        if not isinstance(self.prefix, int) or isinstance(self.prefix, bool) or not 0 <= self.prefix <= MAX_SIZE:
            raise ArgumentValueError(f"prefix must be a number of bytes, got {described(self.prefix)}")
        if self.name is not None and not isinstance(self.name, str):
            raise ArgumentTypeError(f"name must be a str, got {described(self.name)}")
        if self.encoding is not None:
            choice("encoding", self.encoding, ENCODINGS)


NO_OPTIONS = ReadOptions()


# Type checkers need the keywords of `read`, `read_records` and `open` in this form, for their overloads.
class MessageOptions(TypedDict, total=False):
    schema: Schema | None
    format: str | None
    compression: str | None
    encoding: str | None
    prefix: int
    ignore_unknown: bool


class RecordOptions(MessageOptions, total=False):
    skip_damaged: bool


class OpenOptions(RecordOptions, total=False):
    fallback: str | None
    name: str | None
