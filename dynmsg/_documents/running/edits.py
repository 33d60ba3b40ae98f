"""The step that edits records by statements and patches."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from dynmsg._documents.pack import PackSchemas
from dynmsg._documents.running.passes import Items, Pass, Record
from dynmsg._documents.running.steps import Choice, Step, Subject
from dynmsg._errors import Error, NoMatchError, file_error, located
from dynmsg._files import codec, storage
from dynmsg._files.file_formats import FORMATS
from dynmsg._files.file_paths import path_text
from dynmsg._first_use import lazy
from dynmsg._messages.interface import Message, type_of
from dynmsg._paths.current_file import CURRENT_FILE
from dynmsg._paths.edit.patch import Patch, refuse_variables_in, statements_for
from dynmsg._paths.edit.programs import Program
from dynmsg._paths.query.selection import no_match
from dynmsg._paths.scanner import TrackedVariables
from dynmsg._paths.statements.reading import statement_of

if TYPE_CHECKING:
    from dynmsg._documents.opening.file_values import FileValue
    from dynmsg._paths.on_bytes.splicing import RecordSplicer
    from dynmsg._wire.blocks import Block

Named = tuple[str | None, object]  # A statement or a patch, after the name of the file that it came from, if any.


def named(given: object) -> Named:
    """Read an argument of `Document.edit` if it is a patch file or a stream with a patch."""
    is_path = isinstance(given, os.PathLike)
    if not (is_path or hasattr(given, "read")):
        return None, given
    name = path_text(given) if isinstance(given, os.PathLike) else str(getattr(given, "name", "<stream>"))
    try:
        with storage.open_to_read(name) if is_path else nullcontext(cast(BinaryIO, given)) as file:
            data = file.read()
        return name, Patch.from_yaml(data if isinstance(data, str) else codec.text_of(data))
    except Error as error:
        raise located(error, file=name) from None
    except OSError as error:
        raise file_error(error, name) from None


class _Overlay(NamedTuple):
    content: FileValue
    keys: Mapping[str, str]


def overlay_of(path: str | os.PathLike[str], keys: Mapping[str, str]) -> Named:
    """Read an overlay's file. `keys` are as `key_fields` returns them."""
    from dynmsg._documents.opening.file_values import FileValue

    content = FileValue(path)
    return None, _Overlay(content, keys)


class Edit(Step):
    """Runs statements on the chosen records, and keeps the others. Over a stream, each must match in some record."""

    def __init__(
        self,
        subject: Subject,
        edits: Sequence[Named],
        where: str | None,
        limit: int | None,
        allow_empty: bool,
        variables: Mapping[str, object] | None,
    ) -> None:
        super().__init__(subject, edits, where, limit, allow_empty, variables)
        tracked = None if variables is None else TrackedVariables(variables)
        self._choice = Choice(subject, where, limit, tracked)
        self.limit, self._allow_empty = limit, allow_empty
        self._program = program = None
        if subject.type:
            self._program = program = Program([], type_of(subject.type), PackSchemas(first=subject.schema))
        self._result: tuple[Message, list[int]] | None = None  # A single message is edited only once.
        self._parts: list[tuple[str, int]] = []  # For each edit, its name and the number of its statements.
        for file, edit in edits:
            try:
                if isinstance(edit, Patch):
                    statements = statements_for(edit, program.message_type) if program else []
                    if variables:
                        refuse_variables_in(edit, variables)
                    self._parts.append((file or "patch", len(statements)))
                elif isinstance(edit, _Overlay):
                    statements = [statement_of((".", "*=", edit.content))]
                    statements[0].list_keys = edit.keys
                    self._parts.append((edit.content.name, 1))
                else:
                    statements = [statement_of(edit, tracked)]
                    self._parts.append((statements[0].text, 1))
                if program:
                    program.extend(statements)
            except Error as error:
                raise located(error, file=file) from None
        if tracked is not None:
            tracked.refuse_unused()

    def new_counts(self) -> list[int]:
        """A pass counts the matches of each statement."""
        return [0] * len(self._program.statements) if self._program else []

    def writes_only(self, full_names: Collection[str]) -> bool:
        return self._program is None or self._program.writes_only(full_names)

    def has_matched(self, counts: list[int]) -> bool:
        if self._allow_empty or self._program is None:
            return self._allow_empty
        pairs = zip(self._program.statements, counts, strict=True)
        return all(count or checked.statement.optional for checked, count in pairs)

    def matches(self, counts: list[int]) -> list[tuple[str, list[int]]]:
        if self._program is None:
            return []
        remaining = iter(counts)
        return [(name, list(islice(remaining, size))) for name, size in self._parts]

    @lazy
    def takes_blocks(self) -> bool:
        return not self._has_links and self._choice.runs_on_bytes and self._new_splicer() is not None

    def _new_splicer(self) -> RecordSplicer | None:
        """It has state, so each pass needs its own."""
        from dynmsg._paths.on_bytes.statements import splicer_for

        return splicer_for(self._program, self._choice.hop) if self._program else None

    def run(self, items: Items, pass_: Pass, counts: list[int]) -> Items:
        program, subject = self._program, self.subject
        may_be_empty = self._allow_empty or pass_.is_part
        if program is None:
            if not may_be_empty:
                raise NoMatchError("there are no records to edit", file=subject.name)
            return
        # What was skipped in a text can move or go though the message stays the same.
        may_move_text = subject.ignore_unknown and _leaves_trail(program)
        takes_all = self._choice.has_no_condition
        chosen = 0
        splicer: RecordSplicer | None = None

        def on_bytes(block: Block, first: int) -> tuple[int, Block]:
            nonlocal chosen, splicer
            splicer = splicer or self._new_splicer()
            assert splicer is not None
            most = block.count if self.limit is None else min(block.count, self.limit - chosen)
            outcome = splicer.edit(block, first, most)
            chosen += splicer.chosen
            for index, statement in enumerate(splicer.statements):
                counts[index] += statement.matches
            return outcome

        for item in items:
            for part in [item] if isinstance(item, Record) else pass_.through(item, on_bytes):
                if not isinstance(part, Record) or chosen == self.limit:
                    yield part
                    continue
                if takes_all or self._choice.holds_for(part, pass_, True):
                    chosen += 1
                    new = self._edited(program, part, pass_, counts)
                    if not self._is_same(part.after, new) or (may_move_text and _has_moved_text(part, new)):
                        part.change(new, program)
                yield part
        for checked, count in zip(program.statements, counts, strict=True):
            if not (count or may_be_empty or checked.statement.optional):
                if not chosen:
                    self._choice.refuse_empty()
                raise located(no_match(checked.path), file=subject.name)

    def _edited(self, program: Program, record: Record, pass_: Pass, counts: list[int]) -> Message:
        if self._result:
            counts[:] = self._result[1]
            return self._result[0]
        is_stream = self.subject.is_stream
        if program.file_at is not None:
            CURRENT_FILE.set(record.file.name)
        try:
            stored = self.subject.stored(record, pass_) if program.may_descend else None
            new = program.run(record.after, self._allow_empty or is_stream, stored, counts)
        except Error as error:
            raise record.placed(error) from None
        if not is_stream:
            self._result = new, list(counts)
        return new


def _leaves_trail(program: Program) -> bool:
    from dynmsg._paths.edit.stages import leaves_trail

    return any(map(leaves_trail, program.statements))


def _has_moved_text(record: Record, equal: Message) -> bool:
    """Say whether statements that left a message equal have written to it, and it is stored as text."""
    return equal is not record.after and FORMATS[record.file.format].is_text
