"""The second half of reading: parsing the messages of an input, with the errors and warnings that come of it."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TYPE_CHECKING, cast

from dynmsg._errors import ArgumentValueError, Error, ParseError, Remedy, listed, warn
from dynmsg._files import codec, storage
from dynmsg._files.binary.alterations import AlterationCheck
from dynmsg._files.detect import diagnosis, sniff
from dynmsg._files.detect.detected_input import DetectedInput
from dynmsg._files.detect.doubts import foretell
from dynmsg._files.detect.sample import Schemas
from dynmsg._files.feeding import is_being_replaced
from dynmsg._files.file_names import Conventions
from dynmsg._files.file_paths import full_path
from dynmsg._files.framing.damage import DamageCount
from dynmsg._files.framing.frames import Frame, Place
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.source import Stream
from dynmsg._files.storage.url_forms import is_url
from dynmsg._formats.binary import parse as parse_binary
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message, to_raw, type_of, wrap
from dynmsg._wire.kept_file import KeptFile, SourceFile
from dynmsg.display import counted

if TYPE_CHECKING:
    from dynmsg._files.binary.sound_records import Numbered
    from dynmsg._wire.blocks import Block


class Input(DetectedInput):
    """An opened input. Iterate once to get its messages. The file is closed after the last, or by `close` or `with`.

    Opening settles the compression, the format and the type. Parsing, and its errors, wait for iteration.

    Attributes:
        skipped: How many damaged records have been passed over so far.
        latest_text: The text of the message or the record that was yielded last; None for binary data.
    """

    def __init__(
        self,
        file: str | os.PathLike[str] | Stream,
        type: type[Message] | None,
        schemas: Schemas,
        conventions: Conventions,
        options: ReadOptions,
    ) -> None:
        super().__init__(file, type, schemas, conventions, options)
        self.skipped = 0
        self.latest_text: str | bytes | None = self.text
        self._damage = DamageCount(self._source, self.detection.format, len(self.prefix) + len(self.mark))
        self._first_damage: str | None = None
        self._has_started = False
        self._alterations: AlterationCheck | None = None

    def __enter__(self) -> Input:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def skipped_bytes(self) -> int:
        """How many bytes have been passed over with the damaged records. The last one's count at the stream's end."""
        return self._damage.size

    @property
    def skipped_amount(self) -> str:
        return f"{counted(self.skipped, 'damaged record')} ({counted(self.skipped_bytes, 'byte')})"

    def watch(self, look: Callable[[str], object]) -> None:
        """Show a function the text of the message, or of each record before it is parsed. It may be damaged."""
        if self.text is not None:
            look(self.text)

        def watched(frames: Iterator[Frame]) -> Iterator[Frame]:
            for frame in frames:
                data = frame[1]
                if isinstance(data, bytes):
                    look(data.decode(errors="replace"))
                yield frame

        self._contents.frames = watched(self._contents.frames)

    def keep_frames(self) -> deque[Frame]:
        """Return a queue that gets each frame as its record is read."""
        kept: deque[Frame] = deque()

        def keeping(frames: Iterator[Frame]) -> Iterator[Frame]:
            for frame in frames:
                kept.append(frame)
                yield frame

        self._contents.frames = keeping(self._contents.frames)
        return kept

    def alteration(self) -> Error | None:
        """Return the first value that parsing dropped or changed in the message that was yielded last."""
        return self._alterations.first(None) if self._alterations else None

    def refuse_if_altered(self, as_binary: Message | None = None) -> None:
        """Refuse to write the message that was yielded last, if it has an `alteration` that the output would show."""
        found = self._alterations.first(as_binary) if self._alterations else None
        if found is not None:
            path = found.path if found.record is None else f"record {found.record}: {found.path}"
            instead = "give the schema that it was written with as {schema}, or go by field numbers with {type:raw}"
            refuse_unless_allowed("guess", found.reason, file=self.name, path=path, instead=instead)

    def refuse_dropped_damage(self) -> None:
        """Refuse to replace the file if reading has passed over damage: that may be recoverable, while it is there."""
        if self.skipped:
            reason = f"replacing the file drops {self.skipped_amount}, among which there may be sound ones"
            refuse_unless_allowed("damaged", reason, file=self.name, instead="write to another file")

    def better_types(self) -> list[str]:
        """After reading, return the types that fit binary data better than the one that it was read as."""
        return self.detection.sample.better_than(self.message_class) if self._doubts.misfits else []

    def __iter__(self) -> Generator[Message, None, None]:
        return cast("Generator[Message, None, None]", self._start(False, False))

    def blocks(self, *, are_written: bool) -> Iterator[Message | Block]:
        """Iterate over the messages, but give runs of sound binary records as blocks.

        If they `are_written`, a block has no record that `refuse_if_altered` would refuse.
        """
        return self._start(not self.detection.format.is_text, are_written)

    def _start(self, in_blocks: bool, are_written: bool) -> Iterator[Message | Block]:
        if self._has_started:
            raise ArgumentValueError("an input can be read only once", file=self.name)
        self._has_started = True
        return self._messages(in_blocks, are_written)

    def _messages(self, in_blocks: bool, are_written: bool) -> Iterator[Message | Block]:
        with self._guarded():
            if not self.is_stream:
                yield self._single(self.message_class)
            elif not self.is_typeless:
                cls = self.message_class
                self._doubts.check_fit(cls, None)
                frames = self._contents.frames
                if self._options.skip_damaged:
                    frames = self._damage.of_frames(frames)
                yield from self._records(
                    cls, self._in_blocks(cls, frames, are_written) if in_blocks else enumerate(frames)
                )
                if is_being_replaced(self.path):
                    self.refuse_dropped_damage()
                self._warn_of_damage()
            self.close()

    def _alteration_check(self, cls: type[Message]) -> AlterationCheck:
        if self._alterations is None:
            model = type_of(cls)
            self._alterations = AlterationCheck(model, model.name in self._named.conventions.likely_records)
        return self._alterations

    def _single(self, cls: type[Message]) -> Message:
        contents, format = self._contents, self.detection.format
        if kept := contents.kept:
            contents.kept = None  # From here on, only messages hold the file open.
            message = self._without_large_values(cls, kept)
            if message is not None:
                return message
            contents.parts[:] = [kept.read(0, kept.size)]
            kept.check()
        data = contents.parts[0] if self.text is None else self.text
        message = self._parsed(cls, data)
        self._doubts.check_fit(cls, to_raw(message))
        if isinstance(data, bytes) and self._options.may_keep_file:  # Documents ask for that, and may be written later.
            self._alteration_check(cls).latest = None, data
        if remark := codec.windows_path(data, format):
            warn(self.name, str(remark))
        start = b"".join(part[: sniff.OPENING] for part in contents.parts)
        contents.parts[:] = [start]  # Frees the bytes of a large message. The sample has the same list.
        content = sniff.content_of(start) if format.is_text else start
        if not content and len(start) < sniff.OPENING:
            warn(self.name, f"the file is empty, and reads as a {type_of(message).name} with no fields")
        self._warn_of_required(message, None)
        file = self._file_for_links(cls)
        return wrap(cls, to_raw(message), len(data), file) if file else message

    def _parsed(self, cls: type[Message], data: bytes | str) -> Message:
        """Parse the one message, or raise the error that best says why that fails."""
        parse = codec.parser(cls, self.detection.format, self._options.ignore_unknown)
        try:
            return parse(data)
        except ParseError as error:
            better = diagnosis.line_end_after(data, parse) if isinstance(data, bytes) else None
            better = better or self._explained(error)
            if better.offset is not None:
                better.offset += len(self.prefix)
            raise better from None

    def _file_for_links(self, cls: type[Message]) -> SourceFile | None:
        """Return the file for a message to remember, if its type may name files beside that."""
        has_links = type_of(cls).name in self._named.conventions.types_with_links
        if not (has_links and self.path):
            return None
        is_stored = is_url(self.path) or storage.is_stored_file(self.path)
        return SourceFile(self.name, full_path(self.path)) if is_stored else None

    def _without_large_values(self, cls: type[Message], kept: KeptFile) -> Message | None:
        """Parse a large binary message. Return None if it is damaged, since only all of its bytes tell where."""
        from dynmsg._files.binary.skeleton import skeleton_of

        data = skeleton_of(kept, type_of(cls))
        try:
            raw = type_of(cls).parse(data)
        except ParseError:
            return None
        self._doubts.check_fit(cls, raw)
        self._contents.parts[:] = [self._contents.head]
        alterations = self._alteration_check(cls)
        alterations.latest = None, bytes(data)
        if len(data) < kept.size:  # Some values have stayed in the file.
            alterations.kept_file = kept
        message = wrap(cls, raw, len(data), alterations.kept_file or self._file_for_links(cls))
        self._warn_of_required(message, None)
        return message

    def _in_blocks(self, cls: type[Message], frames: Iterator[Frame], are_written: bool) -> Iterator[Block | Numbered]:
        from dynmsg._files.binary.sound_records import in_blocks

        search = self._alteration_check(cls).search() if are_written or is_being_replaced(self.path) else None
        return in_blocks(self._source, self._contents, frames, type_of(cls), search)

    def _records(self, cls: type[Message], items: Iterable[Block | Numbered]) -> Iterator[Message | Block]:
        format, model = self.detection.format, type_of(cls)
        parse = codec.parser(cls, format, self._options.ignore_unknown)
        alterations = self._alteration_check(cls)
        is_binary = not format.is_text
        raw_class = model.raw_class
        # Each of these two warns only once.
        watch_required = model.can_lack_required
        watch_paths = format.is_text
        is_replaced = is_being_replaced(self.path)
        for item in items:
            if not isinstance(item, tuple):
                alterations.latest = None
                yield item
                continue
            number, (place, data, _) = item
            if isinstance(data, ParseError):
                self._pass_over(data, number, place)
                continue
            try:
                if is_binary:
                    message = wrap(cls, parse_binary(data, raw_class), len(data))
                    alterations.latest = number, data
                else:
                    message = parse(data)
                    self.latest_text = data
            except ParseError as error:
                self._pass_over(error, number, place)
                self._damage.add_record(data)
                continue
            if watch_required and self._warn_of_required(message, number):
                watch_required = False
            if watch_paths and (remark := codec.windows_path(data, format)):
                warn(self.name, str(self._contents.placed(remark, number, place)))
                watch_paths = False
            if is_replaced:
                self.refuse_if_altered()
            yield message

    def _pass_over(self, error: ParseError, number: int, place: Place) -> None:
        """Count a damaged record as skipped, or raise its error if skipping was not asked for."""
        if self._first_damage is None:
            error = self._contents.placed(error, number, place)
            if number == 0:
                error = self._explained(error)
            self._first_damage = str(error)
        if not self._options.skip_damaged:
            raise error from None
        self.skipped += 1

    def _warn_of_damage(self) -> None:
        if self._first_damage is not None:
            records = counted(self.skipped, "damaged record")
            size = counted(self.skipped_bytes, "byte")
            reason = f"skipped {records}, starting with {self._first_damage} ({size} passed over)"
            foretell("damaged", self.name, reason)

    def _explained(self, error: ParseError) -> ParseError:
        """Return the error for the first message, which may mean that the format or the type is wrong."""
        if better := diagnosis.wrong_format(error, self._contents.head, self.detection.format):
            return better
        if types := self.detection.sample.better_than(self.message_class):
            diagnosis.remarked(error, f"the content fits {listed(types, 3)}")
        if error.schema and self._doubts.type_guess:
            error.remedy = Remedy("the type is a guess: give the file's schema with {schema}")
        return error

    def _warn_of_required(self, message: Message, number: int | None) -> bool:
        """Warn if required fields are not set, and say whether that was so."""
        missing = message.findInitializationErrors()
        if missing:
            where = "" if number is None else f"record {number}: "
            warn(self.name, f"{where}required fields are not set: {listed(missing)}")
        return bool(missing)
