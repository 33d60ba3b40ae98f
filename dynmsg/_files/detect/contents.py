"""An input's bytes, taken as one message or cut into frames. Enough is read at once for the type to be detected."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import chain

from dynmsg._errors import InvalidProtocolBufferException, ParseError
from dynmsg._files.codec import text_of
from dynmsg._files.detect.diagnosis import mistaken
from dynmsg._files.detect.sniff import HEAD, OPENING
from dynmsg._files.file_formats import BINARY, Format
from dynmsg._files.framing.frames import Frame, Place
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.source import LARGE_FILE, Source
from dynmsg._formats.faults.other_files import identify
from dynmsg._plain_text import MARK, mark_of

# Reading ahead in a stream stops at the first of these limits.
_SAMPLE_RECORDS = 100
_SAMPLE_BYTES = 1 << 18
_SAMPLE_FRAMES = 5_000  # Counting the empty and the damaged.


class Contents:
    """What a source holds, if it has some format.

    Attributes:
        mark: The byte order mark of a text, if it has one. All else is what follows it.
        head: The first bytes.
        is_stream: Whether it holds records, which are then in `frames`. YAML does unless it has exactly one document.
        ahead: Those of the frames that have been read ahead, and not given out yet.
        text: A single text, JSON or YAML message exactly as stored, else None.
        parts: The first records that are not empty; or all of one binary message; or the start of a text.
        kept: The file of a large binary message, of which `parts` then has only the start.
        damage: The first damaged frame's error, if reading ahead met one.
    """

    def __init__(self, source: Source, format: Format, options: ReadOptions, *, is_type_known: bool) -> None:
        self.format = format
        self._is_type_known = is_type_known
        self.mark = mark_of(source.peek(len(MARK))) if format.is_text else b""
        source.skip(len(self.mark))
        self.head = source.at_hand()[:HEAD]
        self.kept = source.kept() if options.may_keep_file and format is BINARY else None
        self.text: str | None = None
        self.parts: list[bytes] = []
        self.frames: Iterator[Frame] = iter(())
        self.ahead: deque[Frame] = deque()
        self.damage: ParseError | None = None
        wants_records = options.prefer_records and (options.format is None or format.is_stream)
        is_empty = not self.head and not source.damage
        self.is_stream = format.is_stream or (wants_records and is_empty and format.stream_form is not None)
        if format.is_stream and format.is_single:
            with source.copying() as whole:
                count = self._read_ahead(source, options, at_least=2)
            is_one_message = count == 1 or (count == 0 and not wants_records)
            if is_one_message and not self.damage:
                self.is_stream = False
                self.text = self._decoded(whole)
                self.frames = iter(())
                self.ahead.clear()
        elif format.is_stream:
            self._read_ahead(source, options, at_least=1)
        elif self.kept:
            self.parts = [self.kept.read(0, LARGE_FILE)]
        elif not self.is_stream:
            data = source.take_all()
            self.head = data[:HEAD]
            if format.is_text:
                self.text = self._decoded(data)
                data = data[:OPENING]
            self.parts = [data]

    def whole(self) -> bytes:
        """Return all of the one message."""
        if self.kept:
            return self.kept.read(0, self.kept.size)
        return self.parts[0] if self.text is None else self.text.encode()

    def placed(self, error: ParseError, number: int, place: Place) -> ParseError:
        """Restate a position in a record as one in the file: the record's offset, or the line."""
        line, column = place if isinstance(place, tuple) else (place, 1)
        if not self.format.is_text:
            error.offset = line
        elif error.record is None:
            line_in_record = error.line or 1
            if error.column and line_in_record == 1:
                error.column += column - 1
            error.line = line + line_in_record - 1
        error.record = number
        return error

    def _read_ahead(self, source: Source, options: ReadOptions, at_least: int) -> int:
        """Fill `parts` from the first frames, which stay in `frames`, and return how many were read."""
        frames = self.format.framing.split(source)
        ahead = self.ahead
        size = 0
        for frame in frames:
            ahead.append(frame)
            place, data, _ = frame
            if isinstance(data, ParseError):
                self.damage = self.damage or self.placed(data, len(ahead) - 1, place)
                if not options.skip_damaged:
                    break
            elif data:
                self.parts.append(data)
                size += len(data)
            is_enough = len(self.parts) == _SAMPLE_RECORDS or size >= _SAMPLE_BYTES or len(ahead) == _SAMPLE_FRAMES
            would_wait = (
                self._is_type_known and source.size is None and source.is_drained
            )  # A pipe's writer may be slow.
            if len(ahead) >= at_least and (is_enough or would_wait):
                break
        if self.damage and not self.parts and (mistake := mistaken(self.head, self.format)):
            raise mistake
        if self.damage and not (self.format.is_text or self.format.has_sure_headers) and (other := identify(self.head)):
            raise InvalidProtocolBufferException(other)  # A container's own header may pass for a first record.
        self.frames = chain((ahead.popleft() for _ in range(len(ahead))), frames)  # Each is freed as it is given out.
        return len(ahead)

    def _decoded(self, data: bytes | bytearray) -> str:
        try:
            return text_of(data)
        except ParseError as error:
            raise mistaken(self.head, self.format) or error from None
