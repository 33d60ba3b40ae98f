"""Counting what is passed over in a damaged stream. One bad length can hide many records, so bytes count too."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._errors import ParseError
from dynmsg._files.file_formats import Format
from dynmsg._files.framing.frames import Frame
from dynmsg._files.source import Source


class DamageCount:
    """`size` is how many bytes have been passed over: after decompression, or as stored where that has failed."""

    def __init__(self, source: Source, format: Format, start: int) -> None:
        self._source = source
        self._format = format
        self._start = start
        self.size = 0

    def add_record(self, data: bytes) -> None:
        """Count a record that does not parse, though its frame is sound."""
        pieces = [data] if self._format.is_text else self._format.framing.join([[data]])
        self.size += sum(map(len, pieces))

    def of_frames(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        """Yield the frames, and count from each damaged one up to the next, or to the end."""
        is_text = self._format.is_text
        position = self._start
        is_damaged = False
        for frame in frames:
            place, data, reframe = frame
            if not is_text:
                assert isinstance(place, int)
                if is_damaged:
                    self.size += place - position
                position = place
            elif reframe and isinstance(data, bytes):  # A text's places are lines, and its damaged frame is the last.
                position += len(reframe(data))
            is_damaged = isinstance(data, ParseError)
            yield frame
        if is_damaged:
            source = self._source
            source.skip_rest()
            never_decompressed = max((source.size or 0) - source.consumed, 0)
            self.size += source.offset - position + never_decompressed
