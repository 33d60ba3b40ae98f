"""What a save refuses because of its inputs: to replace one unasked, or to write from one that was not read rightly.

The steps refuse what their own work would lose, and the writers what a format cannot hold.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from dynmsg._documents.opening.input_files import InputFile
from dynmsg._documents.opening.inputs import hints_of, open_input
from dynmsg._documents.pack import Inspector
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import Items, Pass, Record
from dynmsg._documents.saving.afresh import written_afresh
from dynmsg._documents.saving.destination import Destination
from dynmsg._documents.saving.new_flaws import refuse_new_flaws
from dynmsg._documents.saving.report import Count
from dynmsg._errors import ArgumentValueError, Error, Remedy, collected_warnings, listed
from dynmsg._files import storage
from dynmsg._files.detect.doubts import MAY_BE_A_BLOCK
from dynmsg._files.file_formats import FORMATS
from dynmsg._files.file_names import are_siblings
from dynmsg._files.listing import SHARD
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.reading import Input
from dynmsg._files.storage.open_descriptors import descriptor_of
from dynmsg._files.storage.stamps import Stamp
from dynmsg._files.storage.transaction import Transaction
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import type_of
from dynmsg._schema.schema import schema_of, source_files


def transaction_for(dataset: Dataset) -> Transaction:
    """Begin to write from a dataset. The transaction knows all that was read for it."""
    for gap in dataset.gaps:
        refuse_unless_allowed("incomplete", gap, file=dataset.name)
    transaction = Transaction()
    transaction.protect([*dataset.files.paths, *dataset.also_read], "an input")
    for schema in (dataset.schema, schema_of(dataset.type) if dataset.type else None):
        if schema is not None:
            transaction.protect(source_files(schema), "a source of the schema")
    return transaction


def start_writing(dataset: Dataset, destination: Destination, keeps_layout: bool = False) -> Pass:
    """Begin a pass that refuses a file if its type is a guess, or if the output would drop a part of its text."""
    in_place = destination.stamp is not None

    def guard(file: InputFile, opened: Input) -> AbstractContextManager[None]:
        _refuse_guess(file, destination)
        if keeps_layout:
            return nullcontext()
        return written_afresh(opened, ignore_unknown=dataset.ignore_unknown, in_place=in_place)

    return dataset.start(is_writing=True, guard=guard)


def _refuse_guess(file: InputFile, destination: Destination) -> None:
    if file.guess is None:
        return
    is_raw = file.type is None or type_of(file.type).is_schemaless
    if destination.stamp:
        harm = "replacing the file may damage it"
    elif FORMATS[destination.format].is_text != FORMATS[file.format].is_text and not is_raw:
        harm = "the output may have the wrong fields"
    else:
        return
    instead = "give the schema with {schema}, the type with {type} or the format with {from_format}"
    if file.guess == MAY_BE_A_BLOCK:
        instead = "give the compression with {from_compression}"
    refuse_unless_allowed("guess", f"{file.guess}, so {harm}", file=file.name, instead=instead)


def checked_records(
    items: Items, pass_: Pass, count: Count, inspector: Inspector | None, is_binary: bool, copies_unchanged: bool
) -> Items:
    """Yield and count a pass's records. Each is checked first, since standard output cannot be taken back.

    A record is refused if parsing has altered it, or if a pack finds more wrong in it than before the steps.
    With `copies_unchanged`, an unchanged record keeps its own bytes, and so needs no check.
    """
    for record in items:
        count.note(record)
        if not isinstance(record, Record):  # Reading has checked those in a block.
            yield record
            continue
        if record.changes or not copies_unchanged:
            pass_.input.refuse_if_altered(record.after if is_binary else None)
        if inspector and record.changes:
            refuse_new_flaws(inspector, record)
        yield record


def refuse_conversion_in_place(dataset: Dataset, destination: Destination) -> None:
    """`convert` may print a file afresh onto itself. To leave records out of it, an edit in place must be asked for."""
    if destination.stamp and (destination.format != dataset.format or dataset.drops_records):
        raise ArgumentValueError("this output is also the input: give it another name", file=destination.name)


def refuse_second_input(dataset: Dataset, destination: Destination) -> None:
    """Refuse an output that looks like another input, as when a shell's pattern matches two files."""
    name = destination.name
    if name is None or not storage.is_file(name) or descriptor_of(name) is not None:
        return
    stamp = Stamp.of(name)
    if stamp is None or not stamp.size:  # As mktemp leaves it.
        return
    if hints_of(name).format == dataset.format or _format_of(name, dataset) == dataset.format:
        problem = f"is in the input's format, {dataset.format}"
    elif are_siblings(dataset.name, name):
        problem = f"is named like another shard of {dataset.name}"
    else:
        return
    remedy = Remedy("to replace this file, use {force}")
    raise ArgumentValueError(f"this file exists and {problem}, so it may be another input", file=name, remedy=remedy)


def _format_of(name: str, dataset: Dataset) -> str | None:
    """Return the format of a file that is not named as any, or that is named as the input is."""
    if hints_of(name).format not in (None, hints_of(dataset.name).format):
        return None
    try:
        with collected_warnings(), open_input(name, dataset.type, ReadOptions(may_keep_file=True)) as opened:
            return opened.format
    except Error:
        return None


def refuse_sibling(inputs: Sequence[str], output: str) -> None:
    """After `-o PATTERN`, the shell has made the first input the output."""
    if storage.is_file(output):
        for file in inputs:
            if are_siblings(file, output):
                reason = f"this file exists and is named like another shard of {file}: to replace it, remove it first"
                raise ArgumentValueError(reason, file=output)


def refuse_other_splits(names: Sequence[str]) -> None:
    """Refuse to put shards into a folder that has some of the same name with another count."""
    counts = {SHARD.sub("", os.path.basename(name)): int(found[2]) for name in names if (found := _count_in(name))}
    folder = os.path.dirname(names[0])
    if not (counts and storage.is_folder(folder or os.curdir)):
        return
    paths = storage.paths_in(folder)
    ours = set(map(os.path.basename, names))
    stale = [
        name
        for name in sorted(map(os.path.basename, paths))
        if name not in ours
        and (found := _count_in(name))
        and counts.get(SHARD.sub("", name), int(found[2])) != int(found[2])
    ]
    if stale:
        reason = f"the shards of another split are there, and a pattern would match both: {listed(stale, 3)}"
        refuse_unless_allowed("incomplete", reason, file=folder or None, instead="remove them or choose another name")


def _count_in(path: str) -> re.Match[str] | None:
    return SHARD.search(os.path.basename(path))
