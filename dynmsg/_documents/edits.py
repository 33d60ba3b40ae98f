"""The step that edits records by statements and patches."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import BinaryIO, cast

from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.steps import Choice, Step, stored_record
from dynmsg._errors import Error, NoMatchError, file_error, located
from dynmsg._files import codec
from dynmsg._files.tables import FORMATS
from dynmsg._messages.interface import type_of
from dynmsg._paths.edit.patch import Patch, refuse_variables_in, statements_for
from dynmsg._paths.edit.programs import Program
from dynmsg._paths.edit.stages import leaves_trail
from dynmsg._paths.edit.statements import statement_of
from dynmsg._paths.query.selection import no_match
from dynmsg._paths.syntax import TrackedVariables

Named = tuple[str | None, object]  # A statement or a patch, after the name of the file that it came from, if any.


def named(given: object) -> Named:
    """Read an argument of `Document.edit` if it is a patch file or a stream with a patch."""
    is_path = isinstance(given, os.PathLike)
    if not (is_path or hasattr(given, "read")):
        return None, given
    name = os.fsdecode(given) if isinstance(given, os.PathLike) else str(getattr(given, "name", "<stream>"))
    try:
        with open(name, "rb") if is_path else nullcontext(cast(BinaryIO, given)) as file:
            data = file.read()
        return name, Patch.from_yaml(data if isinstance(data, str) else codec.text_of(data))
    except Error as error:
        raise located(error, file=name) from None
    except OSError as error:
        raise file_error(error, name) from None


class Edit(Step):
    """Runs statements on the chosen records, and keeps the others. Over a stream, each must match in some record."""

    def __init__(
        self,
        origin: Origin,
        edits: Sequence[Named],
        where: str | None,
        limit: int | None,
        allow_empty: bool,
        variables: Mapping[str, object] | None,
    ) -> None:
        super().__init__(origin, edits, where, limit, allow_empty, variables)
        tracked = None if variables is None else TrackedVariables(variables)
        self._choice = Choice(origin, where, limit, tracked)
        self._allow_empty = allow_empty or origin.is_part
        self.program = program = Program([], type_of(origin.type), origin.schemas) if origin.type else None
        self._parts: list[tuple[str, int]] = []  # For each edit, its name and the number of its statements.
        for file, edit in edits:
            try:
                if isinstance(edit, Patch):
                    statements = statements_for(edit, program.message_type) if program else []
                    if variables:
                        refuse_variables_in(edit, variables)
                    self._parts.append((file or "patch", len(statements)))
                else:
                    statements = [statement_of(edit, tracked)]
                    self._parts.append((statements[0].text, 1))
                if program:
                    program.extend(statements)
            except Error as error:
                raise located(error, file=file) from None
        if tracked is not None:
            tracked.refuse_unused()

    @property
    def limit(self) -> int | None:
        return self._choice.limit

    @property
    def has_matched(self) -> bool:
        if self._allow_empty or self.program is None:
            return self._allow_empty
        pairs = zip(self.program.statements, self.program.counts, strict=True)
        return all(count or checked.statement.optional for checked, count in pairs)

    def _run(self, rows: Iterator[Row]) -> Iterator[Row]:
        program, choice, origin = self.program, self._choice, self.origin
        if program is None:
            if not self._allow_empty:
                raise NoMatchError("there are no records to edit", file=origin.name)
            return
        earlier = list(program.counts)  # A program counts over all passes.
        # What was skipped in a text can move or go though the message stays the same.
        is_skipping = origin.ignore_unknown and FORMATS[origin.format].is_text
        may_move_text = is_skipping and any(map(leaves_trail, program.statements))
        chosen = 0
        for number, original, old in rows:
            new = old
            if chosen != choice.limit and choice.holds_for(number, old, True):
                chosen += 1
                try:
                    record = stored_record(origin, old) if program.may_descend else None
                    new = program.run(old, self._allow_empty or origin.is_stream, record)
                except Error as error:
                    raise origin.placed(error, number) from None
            yield number, original, old if not may_move_text and new == old else new
        counts = [now - before for now, before in zip(program.counts, earlier, strict=True)]
        for checked, count in zip(program.statements, counts, strict=True):
            if not (count or self._allow_empty or checked.statement.optional):
                if not chosen:
                    choice.refuse_empty()
                raise located(no_match(checked.path), file=origin.name)
        remaining = iter(counts)
        self.matches = [(name, list(islice(remaining, size))) for name, size in self._parts]
