"""The way in: a file, a folder or a stream, opened as one message or as records."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, BinaryIO

from dynmsg._descriptors.engine import Raw
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, Error, ParseError, file_error, listed, located, warn
from dynmsg._files import codec
from dynmsg._files.detect import sniff
from dynmsg._files.detect.sample import Sample
from dynmsg._files.file_names import Conventions, Hints, path_text
from dynmsg._files.framing.frames import Frame
from dynmsg._files.source import Source
from dynmsg._files.stamps import Stamp
from dynmsg._files.tables import COMPRESSIONS, DELIMITED, FORMATS, choice, stream_formats
from dynmsg._messages.interface import Message, to_raw, type_of
from dynmsg._schema.schema import Schema

Stream = BinaryIO | io.BufferedIOBase | io.RawIOBase  # For type checkers, gzip.open() gives no BinaryIO.

# A stream's sample ends at the first of these.
_SAMPLE_RECORDS = 100
_SAMPLE_BYTES = 1 << 18
_SAMPLE_FRAMES = 5_000  # Counting the empty and the damaged.

_SINGLE = set(FORMATS) - set(stream_formats())


class Input:
    """An opened input. Iterate once to get its messages. The file is closed after the last, or by `close` or `with`.

    Opening settles the compression, the format and the type. Parsing, and its errors, wait for iteration.

    Attributes:
        path: The file, which for a folder is the one inside it; None for a stream that the caller opened.
        name: What errors call the input.
        format, compression: As given or detected.
        is_stream: Whether it holds records. YAML does unless it has exactly one document.
        text: A single text, JSON or YAML message exactly as stored (after decompression), else None.
        size: The length of the file in bytes, or None for a pipe.
        stamp: The file's when it was opened, for `atomic_write`; None for a stream that is no file.
        skipped: How many damaged records have been passed over so far.
    """

    _owned: BinaryIO | None = None
    _frames: Iterator[Frame]

    def __init__(
        self,
        file: str | os.PathLike[str] | Stream,
        type: type[Message] | None,
        schema: Schema,
        conventions: Conventions,
        *,
        format: str | None = None,
        compression: str | None = None,
        ignore_unknown: bool = False,
        skip_damaged: bool = False,
        prefer_records: bool = False,
    ) -> None:
        """`prefer_records` makes an empty input a stream of no records, where it would be one empty message."""
        if format is not None:
            choice("format", format, FORMATS)
        if compression is not None:
            choice("compression", compression, COMPRESSIONS)
        self.text: str | None = None
        self.skipped = 0
        self._class = type
        self._is_detected = type is None
        self._schema = schema
        self._conventions = conventions
        self._ignore_unknown = ignore_unknown
        self._skip_damaged = skip_damaged
        self._started = False
        stream = self._open(file)
        self._source = source = Source(stream, self.name)
        self.size = source.size
        self.stamp = Stamp.of(stream.fileno()) if self._owned or self.size else None
        self._hints = Hints(self.name, conventions)
        with self._guarded():
            self.compression = compression or sniff.compression_of(source, self._hints.compression)
            if self.compression != "none":
                source.decompress(COMPRESSIONS[self.compression].method)
            formats = [format] if format else sniff.formats_of(source, self._hints.format)
            self._head = source.at_hand()[: sniff.HEAD]
            self._settle(formats or [self._fallback_format(prefer_records)], prefer_records and format not in _SINGLE)

    @property
    def consumed(self) -> int:
        """How many bytes of the file have been read, to compare with `size`."""
        return self._source.consumed

    @property
    def message_class(self) -> type[Message]:
        """The type. Only for a stream with no records can this fail after opening."""
        if self._class is None:
            with self._guarded():
                try:
                    self._class = self._sample.detect(self._head, self._hints.type)
                except ParseError as error:
                    raise self._undetected(error) from None
        return self._class

    @property
    def is_typeless(self) -> bool:
        """Whether it is an empty stream, of a type that was not given."""
        return self.is_stream and not (self._class or self._sample.parts or self._head.strip())

    def watch(self, look: Callable[[str], object]) -> None:
        """Show a function the text of the message, or of each sound record, when it has been read."""
        if self.text is not None:
            look(self.text)

        def watched(frames: Iterator[Frame]) -> Iterator[Frame]:
            for frame in frames:
                skipped = self.skipped
                yield frame
                if isinstance(frame[1], bytes) and skipped == self.skipped:
                    look(codec.text_of(frame[1]))

        self._frames = watched(self._frames)

    def __iter__(self) -> Iterator[Message]:
        if self._started:
            raise ArgumentValueError("an input can be read only once", file=self.name)
        self._started = True
        return self._records() if self.is_stream else self._single()

    def close(self) -> None:
        if self._owned:
            self._owned.close()

    __del__ = close

    def __enter__(self) -> Input:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self, file: str | os.PathLike[str] | Stream) -> Any:
        self.path: str | None = None
        if not isinstance(file, (str, os.PathLike)) and hasattr(file, "read"):
            name = getattr(file, "name", None)
            self.name: str = name if isinstance(name, str) else "<stream>"
            if not isinstance(file.read(0), bytes):
                raise ArgumentTypeError("expected a binary stream, got a text stream", file=self.name)
            return file
        path = path_text(file)
        usual = self._conventions.folder_files
        if usual and os.path.isdir(path):
            inside = next((name for name in usual if os.path.isfile(os.path.join(path, name))), None)
            if inside is None:
                raise file_error(IsADirectoryError(f"this is a folder, and it has no {' or '.join(usual)}"), path)
            path = os.path.join(path, inside)
        self.path = self.name = path
        try:
            self._owned = open(path, "rb", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise file_error(error, path) from None
        return self._owned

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
            if isinstance(error, ParseError) and not error.record and (other := self._hints.other):
                raise ParseError(f"by its name this is {other}", file=self.name) from error
            if isinstance(error, Error):
                located(error, file=self.name)
            raise

    def _fallback_format(self, prefer_records: bool) -> str:
        """Return the format in whose terms to read an empty input, or to explain one that is sound in none."""
        head, hint = self._head, self._hints.format
        if prefer_records and hint in (None, "binary") and len(head) < 64 and not any(head):  # A few empty records.
            return "delimited"
        return hint or ("text" if head and sniff.is_text(head) else "binary")

    def _settle(self, formats: list[str], prefer_records: bool) -> None:
        """Choose among the formats that the content may have, take the sample, and find the type."""
        self.format = formats[0]
        if len(formats) > 1 and not FORMATS[self.format].is_text:
            first, second = map(self._promise, formats)
            self.format = formats[second >= 1 and second > first]  # One field's worth is the least that counts.
        is_empty = not self._head and not self._source.damage
        self.is_stream = self.format in stream_formats() or (prefer_records and is_empty and self.format != "text")
        self._frames = iter(())
        self._damage: ParseError | None = None  # The first, if the sample met any.
        if self.format in stream_formats():
            parts = self._start_stream(prefer_records)
        else:
            parts = [] if self.is_stream else [self._whole()]
        self._sample = self._sampled(parts, self.format)
        if len(formats) > 1 and self.format == "text":
            self._settle_text_or_yaml()
        if parts or self._damage or not self.is_stream:
            self._class = self.message_class

    def _whole(self) -> bytes:
        """Read the one message, and return its sample: all of binary data, or the start of a text."""
        data = self._source.take_all()
        self.close()
        self._head = data[: sniff.HEAD]
        if self.format == "binary":
            return data
        self.text = self._decoded(data)
        return data[: sniff.OPENING]

    def _sampled(self, parts: list[bytes], format: str) -> Sample:
        records = format in stream_formats() and (format != "yaml" or self.is_stream)
        return Sample(parts, format, self._schema, self.name, self._conventions, records)

    def _promise(self, format: str) -> float:
        """Score data that passes both as one binary message and as delimited records."""
        parts = [self._head] if format == "binary" else [data for data, _ in DELIMITED.framing.records_in(self._head)]
        ranking = self._sampled(parts, format).ranking
        return ranking.score_of(type_of(self._class).name) if self._class else ranking.score

    def _settle_text_or_yaml(self) -> None:
        """Lines of `name: value` may be either. They are text format unless only YAML can read them."""
        as_text, as_yaml = self._sample, self._sampled(self._sample.parts, "yaml")
        for sample in (as_text, as_yaml):
            try:
                cls = self._class or sample.detect(self._head, self._hints.type)
                codec.parser(cls, sample.format, self._ignore_unknown)(self.text or "")
            except ParseError:
                continue
            self._class, self._sample, self.format = cls, sample, sample.format
            return

    def _start_stream(self, prefer_records: bool) -> list[bytes]:
        """Read ahead, and return the first records that have content."""
        with self._source.copying() as text:
            return self._read_ahead(prefer_records, text)

    def _read_ahead(self, prefer_records: bool, text: bytearray) -> list[bytes]:
        frames = FORMATS[self.format].framing.split(self._source)
        ahead: list[Frame] = []
        parts: list[bytes] = []
        size = 0
        for frame in frames:
            ahead.append(frame)
            if isinstance(data := frame[1], ParseError):
                self._damage = self._damage or self._placed(data, len(ahead) - 1, frame[0])
                if not self._skip_damaged:
                    break
            elif data:
                parts.append(data)
                size += len(data)
            if self.format == "yaml" and len(ahead) < 2:
                continue
            if len(parts) == _SAMPLE_RECORDS or size >= _SAMPLE_BYTES or len(ahead) == _SAMPLE_FRAMES:
                break
            if self._class and self.size is None and self._source.is_drained:  # A pipe's writer may be slow.
                break
        if self._damage and not parts and (mistake := self._mistaken()):
            raise mistake
        if self.format == "yaml" and not self._damage and (len(ahead) == 1 or not (ahead or prefer_records)):
            self.is_stream = False
            self.text = self._decoded(text)
        else:
            self._frames = chain(_emptying(ahead), frames)
        return parts

    def _decoded(self, data: bytes | bytearray) -> str:
        try:
            return codec.text_of(data)
        except ParseError as error:
            raise self._mistaken() or error from None

    def _single(self) -> Iterator[Message]:
        with self._guarded():
            self.close()
            message = self._parsed(self.message_class)
            start = b"".join(part[: sniff.OPENING] for part in self._sample.parts)
            self._sample.parts = []  # Frees the bytes.
            if len(start) < sniff.OPENING and not (start if self.text is None else sniff.content_of(start)):
                warn(self.name, f"the file is empty, and reads as a {type_of(message).name} with no fields")
            self._lacks_required(message, None)
        yield message

    def _parsed(self, cls: type[Message]) -> Message:
        data = self._sample.parts[0] if self.text is None else self.text
        try:
            message = codec.parser(cls, self.format, self._ignore_unknown)(data)
        except ParseError as error:
            raise self._explained(error) from None
        self._check_fit(to_raw(message))
        if remark := codec.windows_path(data, self.format):
            warn(self.name, str(remark))
        return message

    def _records(self) -> Iterator[Message]:
        with self._guarded():
            if not self.is_typeless:
                yield from self._sound_records(self.message_class)
            self.close()

    def _sound_records(self, cls: type[Message]) -> Iterator[Message]:
        parse = codec.parser(cls, self.format, self._ignore_unknown)
        watch_required = type_of(cls).can_lack_required
        watch_paths = FORMATS[self.format].is_text
        first_damage = None
        self._check_fit(None)
        for number, (place, data) in enumerate(self._frames):
            try:
                if isinstance(data, ParseError):
                    raise data
                message = parse(data)
            except ParseError as error:
                if first_damage is None:
                    first_damage = self._placed(error, number, place)
                    if number == 0:
                        first_damage = self._explained(first_damage)
                if not self._skip_damaged:
                    raise first_damage from None
                self.skipped += 1
                continue
            if watch_required and self._lacks_required(message, number):
                watch_required = False
            if watch_paths and (remark := codec.windows_path(data, self.format)):
                warn(self.name, str(self._placed(remark, number, place)))
                watch_paths = False
            yield message
        if first_damage:
            count = f"{self.skipped} damaged record{'s' * (self.skipped > 1)}"
            warn(self.name, f"skipped {count}, starting with {first_damage}")

    def _placed(self, error: ParseError, number: int, place: int) -> ParseError:
        """Restate a position in a record as one in the file: the record's offset, or the line."""
        if not FORMATS[self.format].is_text:
            error.offset = place
        elif error.record is None:
            error.line = place + (error.line or 1) - 1
        error.record = number
        return error

    def _mistaken(self) -> ParseError | None:
        from dynmsg._files.detect.diagnosis import mistaken

        return mistaken(self._head, self.format)

    def _explained(self, error: ParseError) -> ParseError:
        from dynmsg._files.detect.diagnosis import explained, remarked

        reason = error.reason
        result = explained(error, self._head, self.format)
        if result.reason == reason and (better := self._sample.better_than(self.message_class)):
            remarked(error, f"the content fits {listed(better, 3)}")
        return result

    def _undetected(self, error: ParseError) -> ParseError:
        """Prefer damage or a mistake in the syntax, which can hide the type."""
        from dynmsg._files.detect.diagnosis import explained, syntax_error, untyped

        if self._damage and not self._sample.parts:
            return explained(self._damage, self._head, self.format)
        if self.text is not None and len(self.text) <= sniff.OPENING:
            error = syntax_error(self.text, self.format) or error
        elif FORMATS[self.format].is_text and self.is_stream:
            place, data = next(self._frames, (1, b""))
            if isinstance(data, bytes) and (fault := syntax_error(data, self.format)):
                error = self._placed(fault, 0, place)
        return untyped(error, self._head, self.format)

    def _check_fit(self, whole: Raw) -> None:
        if misfit := self._sample.misfit(self.message_class, whole):
            if whole is not None and (mistake := self._mistaken()):
                raise mistake
            if self._is_detected and self._hints.other:
                raise ParseError(misfit)
            warn(self.name, misfit + "; the type was detected, so the file may need another schema" * self._is_detected)

    def _lacks_required(self, message: Message, number: int | None) -> bool:
        missing = message.findInitializationErrors()
        if missing:
            where = "" if number is None else f"record {number}: "
            warn(self.name, f"{where}required fields are not set: {listed(missing)}")
        return bool(missing)


def _emptying(frames: list[Frame]) -> Iterator[Frame]:
    frames.reverse()
    while frames:
        yield frames.pop()
