"""The first half of reading: opening a file, taking off what is around its content, and settling what that is."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dynmsg._errors import ArgumentValueError, Error, ParseError, Remedy, located
from dynmsg._files.detect import sniff
from dynmsg._files.detect.detection import detect, detect_type
from dynmsg._files.detect.doubts import MAY_BE_A_BLOCK, Doubts
from dynmsg._files.detect.sample import Schemas
from dynmsg._files.detect.wrappings.headers import KUBERNETES, KUBERNETES_MAGIC, KnownHeader, header_of
from dynmsg._files.file_formats import BINARY, COMPRESSIONS, LOGS, UNCOMPRESSED, compression_by_magic
from dynmsg._files.file_names import Conventions, Hints
from dynmsg._files.file_paths import path_text
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.source import Source, Stream, is_stream
from dynmsg._messages.interface import Message, type_of

if TYPE_CHECKING:
    from dynmsg._files.detect.wrappings.line_choice import LineChoice
    from dynmsg._files.wrapping import Spelling, Wrapping


class DetectedInput:
    """An open file whose compression, format and type are settled. `Input` goes on to parse its messages.

    Attributes:
        path, name, size, stamp: As in `Source`.
        is_stream, mark, text: As in `Contents`.
        format, compression, encoding: Their names, as given or detected.
        prefix: The bytes that came before the content.
        header: What they are, if they were detected.
        remark: What someone who looks at the content should know of its wrapping.
        detection: The format and the type, with the evidence for them.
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
        self._source = source = Source(file if is_stream(file) else path_text(file), conventions.folder_files)
        self.path = source.path
        self.name = source.name
        self.size = source.size
        self.stamp = source.stamp
        self.encoding = options.encoding
        self.remark: str | None = None
        self._named = Hints(self.name, conventions)
        with self._guarded():
            guess = self._unwrap()
            if self.header:
                from dynmsg._files.detect.wrappings.envelopes import envelope_type

                type, self.remark = envelope_type(source.peek(sniff.HEAD), type, schemas, bool(options.fallback))
            self.detection, self._contents = detect(source, type, self._options, self._named, schemas)
            if guess:
                self.detection = self.detection._replace(framing_guess=guess)
            if type is not None:
                self._refuse_raw_text(type)
            self._doubts = Doubts(self.detection, self._contents.head)
            self._doubts.warn_of_guesses(is_whole=not self._contents.is_stream)
        self.format = self.detection.format.name
        self.is_stream = self._contents.is_stream
        self.mark = self._contents.mark
        self.text = self._contents.text
        self.guess = self._doubts.type_guess or self.detection.framing_guess
        self._after_prefix: bytes | None = None  # The one message, which the prefix may describe.
        if not self.is_stream:
            self.close()
            if self.prefix:
                self._after_prefix = self._contents.parts[0] if self.text is None else self.mark + self.text.encode()

    def _unwrap(self) -> str | None:
        """Take off the encoding, the compression and the prefix. Return why that is a guess, if it is."""
        options, source, given = self._options, self._source, self._options.given_format
        self._spelling: Spelling | None = None
        self.header: KnownHeader | None = None
        self.prefix, guess = b"", None
        if given and given.encoding:
            if options.encoding not in (None, given.encoding):
                raise ArgumentValueError(f"the format is {given.name}, but the encoding is {options.encoding}")
            self.encoding, self.compression = given.encoding, self._decompress(options.compression)
            source.line_prefix = options.prefix
            return None
        if options.encoding:
            from dynmsg._files.wrapping import decoded

            if given is None:
                is_log, guess = self._is_log(options.encoding)
                if is_log:
                    self._options = options._replace(format=LOGS[options.encoding].name)
                    self._unwrap()
                    return guess
            data, self._spelling = decoded(source.take_all(), options.encoding)
            source.replace(data)
        if not (options.compression or self._named.compression) and sniff.reads_both_ways(source.at_hand()):
            guess = MAY_BE_A_BLOCK
        self.compression = self._decompress(options.compression)
        if not options.prefix and given in (None, BINARY) and source.peek(KUBERNETES.size) == KUBERNETES_MAGIC:
            self.header = KUBERNETES
            self._options = options._replace(format=BINARY.name)
        self.prefix = self._take_prefix(self.header.size if self.header else options.prefix)
        return guess

    def _is_log(self, encoding: str) -> LineChoice:
        """Only a log is compressed outside its encoding."""
        from dynmsg._files.detect.wrappings.line_choice import LineChoice, first_lines, line_choice

        start = self._source.peek(16)
        if compression_by_magic(start) and not sniff.is_text(start):
            return LineChoice(True)
        return line_choice(first_lines(self._source), encoding, self._options.prefix)

    def _decompress(self, given: str | None) -> str:
        """Start to decompress the source, and return the compression's name."""
        if given is None:
            return sniff.decompress(self._source, self._named.compression).name
        if COMPRESSIONS[given].is_compressed:
            self._source.decompress(COMPRESSIONS[given].method)
        return given

    def _take_prefix(self, size: int) -> bytes:
        prefix = self._source.take(size)
        if len(prefix) < size:
            raise ParseError(self._source.damage or f"there are only {len(prefix)} bytes, fewer than the prefix")
        return prefix

    def _refuse_raw_text(self, cls: type[Message]) -> None:
        format = self.detection.format
        if type_of(cls).is_schemaless and format.is_text:
            remedy = Remedy("if it is binary after all, use {from_format:binary}")
            raise ParseError(f"the type raw is for binary data, and this is {format.title}", remedy=remedy)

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

    @property
    def misfits(self) -> bool:
        """Whether it has warned that the data does not fit the type."""
        return self._doubts.misfits

    @property
    def consumed(self) -> int:
        """How many bytes of the file have been read, to compare with `size`."""
        return self._source.consumed

    @property
    def tail(self) -> bytes:
        """What followed the last record, in a framing that keeps its layout."""
        return self._source.tail

    @property
    def has_line_prefixes(self) -> bool:
        """Whether it is a log with a prefix in each line, which only the frames know."""
        return bool(self._source.line_prefix)

    @property
    def wrapping(self) -> Wrapping:
        """What was around the content, for writing the same again."""
        from dynmsg._files.wrapping import Wrapping

        if not self.prefix:
            return Wrapping(self._spelling)
        if self._after_prefix is None:
            return Wrapping(self._spelling, self.prefix, stream_length=self._stream_length)
        head = self.prefix + self._after_prefix[: sniff.HEAD]
        header = header_of(head[: sniff.HEAD])
        if header is not None and header.size == len(self.prefix):  # The known headers say nothing of the content.
            return Wrapping(self._spelling, self.prefix)
        return Wrapping(self._spelling, self.prefix, content=self._after_prefix)

    def _stream_length(self) -> int:
        is_as_stored = self.compression == UNCOMPRESSED.name and not self.encoding
        end = self.size if self.size and is_as_stored else self._source.offset
        return end - len(self.prefix)

    def close(self) -> None:
        if hasattr(self, "_source"):  # Opening may have failed.
            self._source.close()

    __del__ = close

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
            if isinstance(error, ParseError):
                if not error.record and self._named.other:
                    raise ParseError(f"by its name this is {self._named.other}", file=self.name) from error
                if error._is_bad_string:
                    error.remedy = Remedy("{type:raw} reads and edits the file all the same")
            if isinstance(error, Error):
                located(error, file=self.name)
            raise
