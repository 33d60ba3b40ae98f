"""What a save refuses because of its inputs: to replace one unasked, or to write from one that was not read rightly.

The steps refuse what their own work would lose, and the writers what a format cannot hold.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from dynmsg._documents import losses
from dynmsg._documents.content import Content
from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.read_write import hints_of, open_input
from dynmsg._documents.saving.destination import Destination
from dynmsg._errors import ArgumentValueError, Error, Remedy, collected_warnings, listed, naming_file
from dynmsg._files import urls
from dynmsg._files.atomic import descriptor_of
from dynmsg._files.file_names import are_siblings
from dynmsg._files.stamps import Stamp
from dynmsg._files.tables import FORMATS
from dynmsg._files.transaction import Transaction
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import type_of
from dynmsg._schema.schema import schema_of, source_files

_SHARD = re.compile(r"-[0-9]{5}-of-([0-9]{5})")


def transaction_for(origin: Origin, also_read: Sequence[str]) -> Transaction:
    """Begin to write from a document. `also_read` are its other inputs, such as patches."""
    for gap in origin.gaps:
        refuse_unless_allowed("incomplete", gap, file=origin.name)
    transaction = Transaction()
    transaction.protect([*origin.files, *also_read], "an input")
    for schema in (origin.schema, schema_of(origin.type) if origin.type else None):
        if schema is not None:
            transaction.protect(source_files(schema), "a source of the schema")
    return transaction


@contextmanager
def guarding_input(destination: Destination, keeps_layout: bool, origin: Origin) -> Iterator[None]:
    """Refuse what writing would lose of one input, which the block reads."""
    in_place = destination.stamp is not None
    is_raw = origin.type is None or type_of(origin.type).is_schemaless
    crosses_names = FORMATS[destination.format].is_text != FORMATS[origin.format].is_text and not is_raw
    if (in_place or crosses_names) and origin.guess:
        harm = "replacing the file may damage it" if in_place else "the output may have the wrong fields"
        instead = "give the schema with {schema}, the type with {type} or the format with {from_format}"
        refuse_unless_allowed("guess", f"{origin.guess}, so {harm}", file=origin.name, instead=instead)
    with nullcontext() if keeps_layout else losses.written_afresh(origin, origin.input(), in_place=in_place):
        yield


def without_altered_values(
    origin: Origin, rows: Iterator[Row], destination: Destination, copies_unchanged: bool
) -> Iterator[Row]:
    """Refuse a message that parsing has altered, unless it is unchanged and its own bytes will stay."""
    is_binary = not FORMATS[destination.format].is_text
    for row in rows:
        if row[1] is not row[2] or not copies_unchanged:
            opened = origin.current.latest
            assert opened is not None
            opened.refuse_if_altered(row[2] if is_binary else None)
        yield row


def refuse_dropped_damage(origin: Origin) -> None:
    """After the pass for an edit in place: what could not be read may still be recoverable, while it is there."""
    if origin.skipped and origin.latest:
        reason = f"replacing the file drops {origin.latest.skipped_amount}, among which there may be sound ones"
        refuse_unless_allowed("damaged", reason, file=origin.name, instead="write to another file")


def refuse_conversion_in_place(content: Content, destination: Destination) -> None:
    """`convert` may print a file afresh onto itself. To leave records out of it, an edit in place must be asked for."""
    origin = content.origin
    if destination.stamp and (destination.format != origin.format or any(step.drops_records for step in content.steps)):
        raise ArgumentValueError("this output is also the input: give it another name", file=destination.name)


def refuse_second_input(origin: Origin, destination: Destination) -> None:
    """Refuse an output that looks like another input, as when a shell's pattern matches two files."""
    name = destination.name
    if name is None or not urls.is_file(name) or descriptor_of(name) is not None:
        return
    stamp = Stamp.of(name)
    if stamp is None or not stamp.size:  # As mktemp leaves it.
        return
    if hints_of(name).format == origin.format or _format_of(name, origin) == origin.format:
        problem = f"is in the input's format, {origin.format}"
    elif are_siblings(origin.name, name):
        problem = f"is named like another shard of {origin.name}"
    else:
        return
    remedy = Remedy("to replace this file, use {force}")
    raise ArgumentValueError(f"this file exists and {problem}, so it may be another input", file=name, remedy=remedy)


def _format_of(name: str, origin: Origin) -> str | None:
    """Return the format of a file that is not named as any, or that is named as the input is."""
    if hints_of(name).format not in (None, hints_of(origin.name).format):
        return None
    try:
        with collected_warnings(), open_input(name, origin.type, may_keep_file=True) as opened:
            return opened.format
    except Error:
        return None


def refuse_sibling(inputs: Sequence[str], output: str) -> None:
    """After `-o PATTERN`, the shell has made the first input the output."""
    if urls.is_file(output):
        for file in inputs:
            if are_siblings(file, output):
                reason = f"this file exists and is named like another shard of {file}: to replace it, remove it first"
                raise ArgumentValueError(reason, file=output)


def refuse_other_splits(names: Sequence[str]) -> None:
    """Refuse to put shards into a folder that has some of the same name with another count."""
    counts = {_SHARD.sub("", os.path.basename(name)): found[1] for name in names if (found := _count_in(name))}
    folder = os.path.dirname(names[0])
    if not (counts and urls.is_folder(folder or os.curdir)):
        return
    with naming_file(folder):
        paths = urls.listing(folder, is_pattern=False) if urls.is_url(folder) else os.listdir(folder or os.curdir)
    ours = set(map(os.path.basename, names))
    stale = [
        name
        for name in sorted(map(os.path.basename, paths))
        if name not in ours and (found := _count_in(name)) and counts.get(_SHARD.sub("", name), found[1]) != found[1]
    ]
    if stale:
        reason = f"the shards of another split are there, and a pattern would match both: {listed(stale, 3)}"
        refuse_unless_allowed("incomplete", reason, file=folder or None, instead="remove them or choose another name")


def _count_in(path: str) -> re.Match[str] | None:
    return _SHARD.search(os.path.basename(path))
