"""Reading, which goes one way: source, decompression, detection, frames, messages."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from dynmsg._descriptors.engine import Raw
from dynmsg._errors import (
    ArgumentTypeError,
    ArgumentValueError,
    Error,
    InvalidProtocolBufferException,
    ParseError,
    Remedy,
    described,
    listed,
    located,
    warn,
)
from dynmsg._files import codec
from dynmsg._files.detect import diagnosis, sniff
from dynmsg._files.detect.detection import detect, detect_type
from dynmsg._files.detect.doubts import Doubts, foretell
from dynmsg._files.detect.headers import header_of
from dynmsg._files.detect.sample import Schemas
from dynmsg._files.file_formats import COMPRESSIONS, FORMATS, UNCOMPRESSED
from dynmsg._files.file_names import Conventions, Hints
from dynmsg._files.file_paths import path_text
from dynmsg._files.framing.damage import DamageCount
from dynmsg._files.framing.frames import Frame
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.source import Source, Stream
from dynmsg._files.storage.open_descriptors import is_local_file
from dynmsg._files.storage.urls import is_url
from dynmsg._formats.binary import parse as parse_binary
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message, require, to_bytes, to_raw, type_of, wrap
from dynmsg._plain_text import without_mark
from dynmsg._wire.kept_file import KeptFile, SourceFile
from dynmsg.display import counted

if TYPE_CHECKING:
    from dynmsg._files.wrapping import Spelling, Wrapping
    from dynmsg._formats.faults.altered_values import AlterationSearch


def decode(data: object, cls: type[Message], format: str, ignore_unknown: bool, partial: bool) -> Message:
    """Parse one message from a user's bytes or string. Nothing is detected."""
    entry = FORMATS[format]
    if isinstance(data, (bytearray, memoryview)):
        data = bytes(data)
    if not isinstance(data, (bytes, str) if entry.is_text else bytes):
        raise ArgumentTypeError(f"expected {'bytes or str' if entry.is_text else 'bytes'}, got {described(data)}")
    if isinstance(data, str):
        data = without_mark(data)
    try:
        message = codec.parser(cls, entry, ignore_unknown)(data)
    except ParseError as error:
        raise (diagnosis.explained(error, data, entry) if isinstance(data, bytes) else error) from None
    if remark := codec.windows_path(data, entry):
        warn(None, str(remark))
    if not partial:
        require(message, ParseError if entry.is_text else InvalidProtocolBufferException)
    return message


class Input:
    """An opened input. Iterate once to get its messages. The file is closed after the last, or by `close` or `with`.

    Opening settles the compression, the format and the type. Parsing, and its errors, wait for iteration.

    Attributes:
        path, name, size, stamp: As in `Source`.
        is_stream, text: As in `Contents`.
        format, compression, encoding: Their names, as given or detected.
        prefix: The bytes that came before the content.
        detection: The format and the type, with the evidence for them.
        skipped: How many damaged records have been passed over so far.
        latest_text: The text of the message or the record that was yielded last; None for binary data.
        guess: Why the type or the framing is a guess, if it is.
    """

    def __init__(
        self,
        file: str | os.PathLike[str] | Stream,
        type: type[Message] | None,
        schemas: Schemas,
        conventions: Conventions,
        options: ReadOptions,
    ) -> None:
        self._options = options
        self.encoding, prefix = options.encoding, options.prefix
        is_path = isinstance(file, os.PathLike) or not hasattr(file, "read")
        self._source = source = Source(path_text(file) if is_path else cast(Stream, file), conventions.folder_files)
        self.path, self.name, self.size, self.stamp = source.path, source.name, source.size, source.stamp
        self._named = Hints(self.name, conventions)
        with self._guarded():
            self._spelling = self._decode(self.encoding) if self.encoding else None
            packed = (
                COMPRESSIONS[options.compression]
                if options.compression
                else sniff.compression_of(source, self._named.compression)
            )
            if packed.is_compressed:
                source.decompress(packed.method)
            self.prefix = source.take(prefix)
            if len(self.prefix) < prefix:
                raise ParseError(source.damage or f"there are only {len(self.prefix)} bytes, fewer than the prefix")
            self.detection, self._contents = detect(source, type, options, self._named, schemas)
            if type is not None and type_of(type).is_schemaless and self.detection.format.is_text:
                remedy = Remedy("if it is binary after all, use {from_format:binary}")
                reason = f"the type raw is for binary data, and this is {self.detection.format.title}"
                raise ParseError(reason, remedy=remedy)
        self.format, self.compression = self.detection.format.name, packed.name
        self.is_stream, self.text = self._contents.is_stream, self._contents.text
        self.latest_text: str | bytes | None = self.text
        self.mark = self._contents.mark
        self.skipped = 0
        self._damage = DamageCount(source, self.detection.format, prefix + len(self.mark))
        self._started = False
        self._unchecked: tuple[int | None, bytes, Raw] | None = None  # The last message's number, bytes and content.
        self._keeps_bytes = options.may_keep_file  # That is asked for by documents, which may be written later.
        self._kept_file: KeptFile | None = None
        self._search: AlterationSearch | None = None
        self._after_prefix = None
        if self.prefix and not self.is_stream:
            self._after_prefix = self._contents.parts[0] if self.text is None else self.mark + self.text.encode()
        if not self.is_stream:
            self.close()
        with self._guarded():
            self._doubts = Doubts(self.detection, self._contents.head)
            self._doubts.warn_of_guesses(is_whole=not self.is_stream)
        self.guess = self._doubts.type_guess or self.detection.framing_guess

    @property
    def misfits(self) -> bool:
        """Whether it has warned that the data does not fit the type."""
        return self._doubts.misfits

    def _decode(self, encoding: str) -> Spelling:
        from dynmsg._files.wrapping import decoded

        data, spelling = decoded(self._source.take_all(), encoding)
        self._source.replace(data)
        return spelling

    @property
    def wrapping(self) -> Wrapping:
        """What was around the content, for writing the same again."""
        from dynmsg._files.wrapping import Wrapping

        if self._after_prefix is None:
            return Wrapping(self._spelling, self.prefix, None, self._stream_length if self.prefix else None)
        header = header_of((self.prefix + self._after_prefix[: sniff.HEAD])[: sniff.HEAD])
        is_known = header is not None and header[1] == len(self.prefix)  # Those headers say nothing of the content.
        return Wrapping(self._spelling, self.prefix, None if is_known else self._after_prefix)

    def _stream_length(self) -> int:
        is_as_stored = self.compression == UNCOMPRESSED.name and not self.encoding
        return (self.size if self.size and is_as_stored else self._source.offset) - len(self.prefix)

    @property
    def skipped_bytes(self) -> int:
        """How many bytes have been passed over with the damaged records. The last one's count at the stream's end."""
        return self._damage.size

    @property
    def skipped_amount(self) -> str:
        return f"{counted(self.skipped, 'damaged record')} ({counted(self.skipped_bytes, 'byte')})"

    @property
    def tail(self) -> bytes:
        """What followed the last record, in a framing that keeps its layout."""
        return self._source.tail

    @property
    def consumed(self) -> int:
        """How many bytes of the file have been read, to compare with `size`."""
        return self._source.consumed

    @property
    def message_class(self) -> type[Message]:
        """The type. Only for a stream with no records can this fail after opening."""
        if self.detection.type:
            return self.detection.type
        with self._guarded():
            cls = detect_type(self.detection.sample, self._contents)
        self.detection = self.detection._replace(type=cls)
        return cls

    @property
    def is_typeless(self) -> bool:
        """Whether it is an empty stream, of a type that was not given."""
        return not (self.detection.type or self._contents.head.strip())

    def watch(self, look: Callable[[str], object]) -> None:
        """Show a function the text of the message, or of each record before it is parsed. It may be damaged."""
        if self.text is not None:
            look(self.text)

        def watched(frames: Iterator[Frame]) -> Iterator[Frame]:
            for frame in frames:
                if isinstance(frame[1], bytes):
                    look(frame[1].decode(errors="replace"))
                yield frame

        self._contents.frames = watched(self._contents.frames)

    def alteration(self, as_binary: Message | None = None) -> Error | None:
        """Return the first value that parsing dropped or changed in the message that was yielded last.

        `as_binary` is what is written for it, if that is in binary. An Any that it still has as it was loses nothing.
        """
        if self._unchecked is None:
            return None
        search = self._search or self._new_search()
        number, data, raw = self._unchecked
        if number is not None and search.is_plainly_intact(data, raw):
            return None
        found = search.first(data, self._kept_file, as_binary)
        if found is not None:
            reason = f"the data does not fit {type_of(self.message_class).name}: {found.reason}"
            return Error(reason, record=number, path=found.path)
        if number is None and not search.has_spared_an_any:  # No other output can lose anything either.
            self._unchecked = self._kept_file = None
        return None

    def _new_search(self) -> AlterationSearch:
        from dynmsg._formats.faults.altered_values import AlterationSearch

        model = type_of(self.message_class)
        self._search = AlterationSearch(model, model.name in self._named.conventions.likely_records, to_bytes)
        return self._search

    def refuse_if_altered(self, as_binary: Message | None = None) -> None:
        """Refuse to write the message that was yielded last, if it has an `alteration`."""
        if (found := self.alteration(as_binary)) is not None:
            path = found.path if found.record is None else f"record {found.record}: {found.path}"
            instead = "give the schema that it was written with as {schema}, or go by field numbers with {type:raw}"
            refuse_unless_allowed("guess", found.reason, file=self.name, path=path, instead=instead)

    def keep_frames(self) -> deque[Frame]:
        """Return a queue that gets each frame as its record is read."""
        kept: deque[Frame] = deque()

        def keeping(frames: Iterator[Frame]) -> Iterator[Frame]:
            for frame in frames:
                kept.append(frame)
                yield frame

        self._contents.frames = keeping(self._contents.frames)
        return kept

    def __iter__(self) -> Iterator[Message]:
        return self.read(in_bulk=False)

    def read(self, *, in_bulk: bool) -> Iterator[Any]:
        """Iterate over the messages. With `in_bulk`, a run of sound binary records may come as a list of bytes."""
        if self._started:
            raise ArgumentValueError("an input can be read only once", file=self.name)
        self._started = True
        return self._messages(in_bulk)

    def close(self) -> None:
        if hasattr(self, "_source"):  # Opening may have failed.
            self._source.close()

    __del__ = close

    def __enter__(self) -> Input:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Name the file in errors, and close it after any."""
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, MemoryError):
                reason = "not enough memory for a message of this size; the limit for one is 2 GiB"
                raise ParseError(reason, file=self.name) from None
            if isinstance(error, ParseError) and not error.record and (other := self._named.other):
                raise ParseError(f"by its name this is {other}", file=self.name) from error
            if isinstance(error, ParseError) and error._is_bad_string:
                error.remedy = Remedy("{type:raw} reads and edits the file all the same")
            if isinstance(error, Error):
                located(error, file=self.name)
            raise

    def _messages(self, in_bulk: bool) -> Iterator[Message | list[bytes]]:
        with self._guarded():
            if not self.is_stream:
                yield self._single(self.message_class)
            elif not self.is_typeless:
                yield from self._records(self.message_class, in_bulk)
            self.close()

    def _single(self, cls: type[Message]) -> Message:
        format, parts = self.detection.format, self._contents.parts
        if kept := self._contents.kept:
            self._contents.kept = None  # From here on, only messages hold the file open.
            if (message := self._without_large_values(cls, kept)) is not None:
                return message
            parts[:] = [kept.read(0, kept.size)]
            kept.check()
        data = parts[0] if self.text is None else self.text
        parse = codec.parser(cls, format, self._options.ignore_unknown)
        try:
            message = parse(data)
        except ParseError as error:
            better = (isinstance(data, bytes) and diagnosis.line_end_after(data, parse)) or self._explained(error)
            if better.offset is not None:
                better.offset += len(self.prefix)
            raise better from None
        self._doubts.check_fit(cls, to_raw(message))
        if isinstance(data, bytes) and self._keeps_bytes:
            self._unchecked = None, data, to_raw(message)
        if remark := codec.windows_path(data, format):
            warn(self.name, str(remark))
        start = b"".join(part[: sniff.OPENING] for part in parts)
        parts[:] = [start]  # Frees the bytes of a large message. The sample has the same list.
        if len(start) < sniff.OPENING and not (sniff.content_of(start) if format.is_text else start):
            warn(self.name, f"the file is empty, and reads as a {type_of(message).name} with no fields")
        self._warn_of_required(message, None)
        file = self._file_for_links(cls)
        return wrap(cls, to_raw(message), len(data), file) if file else message

    def _file_for_links(self, cls: type[Message]) -> SourceFile | None:
        has_links = type_of(cls).name in self._named.conventions.types_with_links
        if not (has_links and self.path):
            return None
        if is_url(self.path):
            return SourceFile(self.name, self.path)
        return SourceFile(self.name, os.path.abspath(self.path)) if is_local_file(self.path) else None

    def _without_large_values(self, cls: type[Message], kept: KeptFile) -> Message | None:
        """Parse a large binary message. Return None if it is damaged, since only all of its bytes tell where."""
        from dynmsg._files.skeleton import skeleton_of

        data = skeleton_of(kept, type_of(cls))
        try:
            raw = type_of(cls).parse(data)
        except ParseError:
            return None
        self._doubts.check_fit(cls, raw)
        self._contents.parts[:] = [self._contents.head]
        message = wrap(cls, raw, len(data), kept if len(data) < kept.size else self._file_for_links(cls))
        self._unchecked, self._kept_file = (None, bytes(data), raw), kept if len(data) < kept.size else None
        self._warn_of_required(message, None)
        return message

    def _records(self, cls: type[Message], in_bulk: bool) -> Iterator[Message | list[bytes]]:
        format, placed = self.detection.format, self._contents.placed
        parse = codec.parser(cls, format, self._options.ignore_unknown)
        watch_required, watch_paths = type_of(cls).can_lack_required, format.is_text  # Each warns only once.
        first_damage = None
        self._doubts.check_fit(cls, None)
        if self._options.skip_damaged:
            self._contents.frames = self._damage.of_frames(self._contents.frames)
        is_binary, raw_class = not format.is_text, type_of(cls).raw_class
        frames: Iterator[tuple[int, Any]] = enumerate(self._contents.frames)
        if in_bulk and not (format.is_text or watch_required):
            from dynmsg._files.sound_records import in_runs

            frames = in_runs(self._contents.frames, type_of(cls))
        for number, frame in frames:
            if type(frame) is list:
                yield frame
                continue
            place, data, _ = frame
            try:
                if isinstance(data, ParseError):
                    raise data
                if is_binary:
                    raw = parse_binary(data, raw_class)
                    message = wrap(cls, raw, len(data))
                    self._unchecked = number, data, raw
                else:
                    message = parse(data)
                    self.latest_text = data
            except ParseError as error:
                if first_damage is None:
                    first_damage = placed(error, number, place)
                    if number == 0:
                        first_damage = self._explained(first_damage)
                if not self._options.skip_damaged:
                    raise first_damage from None
                self.skipped += 1
                if isinstance(data, bytes):
                    self._damage.add_record(data)
                continue
            if watch_required and self._warn_of_required(message, number):
                watch_required = False
            if watch_paths and (remark := codec.windows_path(data, format)):
                warn(self.name, str(placed(remark, number, place)))
                watch_paths = False
            yield message
        if first_damage:
            records, size = counted(self.skipped, "damaged record"), counted(self.skipped_bytes, "byte")
            foretell("damaged", self.name, f"skipped {records}, starting with {first_damage} ({size} passed over)")

    def _explained(self, error: ParseError) -> ParseError:
        """Return the error for the first message, which may mean that the format or the type is wrong."""
        better = diagnosis.wrong_format(error, self._contents.head, self.detection.format)
        if not better and (types := self.detection.sample.better_than(self.message_class)):
            diagnosis.remarked(error, f"the content fits {listed(types, 3)}")
        if not better and error.schema and self._doubts.type_guess:
            error.remedy = Remedy("the type is a guess: give the file's schema with {schema}")
        return better or error

    def _warn_of_required(self, message: Message, number: int | None) -> bool:
        """Warn if required fields are not set, and say whether that was so."""
        missing = message.findInitializationErrors()
        if missing:
            where = "" if number is None else f"record {number}: "
            warn(self.name, f"{where}required fields are not set: {listed(missing)}")
        return bool(missing)
