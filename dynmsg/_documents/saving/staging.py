"""Running the pass for one output, and staging the result with its sidecars."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from itertools import chain, islice
from operator import attrgetter
from typing import TYPE_CHECKING, BinaryIO, cast

from dynmsg._documents.pack import inspector_of
from dynmsg._documents.running import tasks
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import Items, Pass, Record
from dynmsg._documents.saving import refusals, same_layout, sidecars
from dynmsg._documents.saving.destination import Destination
from dynmsg._documents.saving.report import Count, Report
from dynmsg._errors import ArgumentValueError
from dynmsg._files.file_formats import FORMATS
from dynmsg._files.storage.streams import taking_all
from dynmsg._files.storage.transaction import Transaction, mode_of_copy
from dynmsg._files.wrapping import Wrapping
from dynmsg._files.writing import packed, takes_blocks, write_blocks, write_several, write_to
from dynmsg._formats.style import USUAL
from dynmsg._messages.interface import Message, parse_partial, to_bytes, type_of

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from dynmsg._wire.blocks import Block

_Serialized = tuple[int, bool, bytes]  # A record's number, whether it was changed, and its bytes.


def stage(
    dataset: Dataset, destination: Destination, transaction: Transaction, executor: Executor | None = None
) -> Report:
    """Run, check and stage one output. An input that would come out the same is left alone."""
    is_in_style = destination.format == dataset.format and destination.style == USUAL
    keeps_layout = destination.is_edit and is_in_style and same_layout.can_keep(dataset)
    may_stay = destination.is_edit and destination.is_input and destination.is_alike and not dataset.drops_records

    with closing(refusals.start_writing(dataset, destination, keeps_layout)) as pass_:
        wrapping, count, name = _wrapping_for(pass_, destination, keeps_layout), Count(), destination.name
        copies_unchanged = keeps_layout or (may_stay and not dataset.is_stream)
        in_blocks = dataset.is_stream and not keeps_layout and takes_blocks(destination.format, destination.style)
        items = records_to_write(dataset, pass_, count, destination, executor, in_blocks, copies_unchanged)
        records = cast(Iterator[Record], items)
        if not dataset.is_stream:  # One message is edited and checked before anything is opened for writing.
            single = list(records)
            if may_stay and not count.changed:
                pass_.file.check_unchanged()
                return count.report(dataset, pass_, is_written=False)
            if single and not destination.is_alone:
                name = _stage_sidecars(single[0], destination, transaction)
            records = iter(single)

        with _output(dataset, destination, name, transaction) as stream:
            if keeps_layout:
                _write_with_layout(stream, records, dataset, pass_, destination, wrapping)
            elif in_blocks:
                write_blocks(stream, messages_of(items), destination.format, destination.compression, name, wrapping)
            else:
                _write_afresh(stream, records, dataset, destination, wrapping)

    if destination.stamp and pass_.skipped:
        pass_.input.refuse_dropped_damage()
    is_the_same = may_stay and not (count.changed or pass_.skipped)
    if is_the_same:
        pass_.file.check_unchanged()
        transaction.withdraw()
    return count.report(dataset, pass_, is_written=not is_the_same)


def records_to_write(
    dataset: Dataset,
    pass_: Pass,
    count: Count,
    destination: Destination,
    executor: Executor | None,
    in_blocks: bool,
    copies_unchanged: bool = False,
) -> Items:
    """Return the records of a pass, checked and counted. With an executor, tasks read several files.

    With `in_blocks`, some may come as blocks.
    """
    if dataset.type and dataset.is_several and tasks.can_share(dataset, executor):
        work = partial(_serialized_records, destination._replace(stream=None), in_blocks)
        return _parsed_records(dataset.type, pass_, count, tasks.gathered(dataset, work, executor, pass_))
    inspector = inspector_of(dataset.type) if dataset.steps and not destination.is_alone else None
    is_judged = inspector and not all(step.writes_only(inspector.unchecked_fields) for step in dataset.steps)
    items = pass_.blocks() if in_blocks and not is_judged else pass_.records()
    is_binary = not FORMATS[destination.format].is_text
    return refusals.checked_records(items, pass_, count, inspector, is_binary, copies_unchanged)


def messages_of(items: Iterable[Record | Block]) -> Iterator[Message | Block]:
    return (item.after if isinstance(item, Record) else item for item in items)


def _serialized_records(destination: Destination, in_blocks: bool, part: Dataset) -> Iterator[_Serialized | Block]:
    """A task's side: read, choose and edit the records of one file, and send them back as bytes."""
    pass_ = refusals.start_writing(part, destination)
    for item in records_to_write(part, pass_, Count(), destination, None, in_blocks):
        yield (item.number, bool(item.changes), to_bytes(item.after)) if isinstance(item, Record) else item


def _parsed_records(cls: type[Message], pass_: Pass, count: Count, serialized: Iterable[_Serialized | Block]) -> Items:
    for sent in serialized:
        item: Record | Block
        if isinstance(sent, tuple):
            number, is_changed, data = sent
            item = Record(pass_.file, number, parse_partial(type_of(cls), data))
            if is_changed:
                item.change(item.after)
        else:
            item = sent
        count.note(item)
        yield item


def _stage_sidecars(record: Record, destination: Destination, transaction: Transaction) -> str | None:
    """Stage all that must go with a file's one message. Return the file to write that to, or None for a stream."""
    old, new, path = record.before, record.after, record.file.path
    name = destination.name
    if name and destination.is_folder:
        from dynmsg._documents.saving.model_folders import stage_copy

        assert path is not None
        record.file.check_unchanged()  # Otherwise the other files may be those of another message.
        return stage_copy(path, name, destination.format, destination.compression, transaction, new is not old)
    if name and not destination.is_input:
        placed = sidecars.stage_beside_new(name, new, path, transaction, as_read=old)
    else:
        placed = sidecars.stage_linked_files(new, path, name, transaction, is_edited=new is not old)
        if name and new is not old:
            sidecars.remove_digests(name, transaction)
    if placed is not new:
        record.change(placed)
    return name


def _wrapping_for(pass_: Pass, destination: Destination, keeps_layout: bool) -> Wrapping:
    """An edit keeps the input's wrapping. A conversion keeps only a header that the user has not asked to skip."""
    opened, spelling = pass_.input, destination.spelling
    is_edit = destination.is_edit or destination.is_input
    if opened.has_line_prefixes and is_edit and FORMATS[destination.format].encoding and not keeps_layout:
        reason = "the prefix of each line would be dropped: only an edit of the whole log, in its encoding, keeps them"
        raise ArgumentValueError(reason, file=opened.name)
    if destination.format != opened.format:
        return Wrapping(spelling)
    if not is_edit:
        return Wrapping(spelling, opened.prefix if opened.header else b"")
    if destination.keeps_encoding and not spelling:
        return opened.wrapping
    return opened.wrapping._replace(spelling=spelling)


def _output(
    dataset: Dataset, destination: Destination, name: str | None, transaction: Transaction
) -> AbstractContextManager[BinaryIO]:
    """Return the caller's stream, or stage the file `name`. A new one is no easier to read than its inputs."""
    if name is None:
        assert destination.stream is not None
        return nullcontext(taking_all(destination.stream))
    return transaction.stage(name, mode=mode_of_copy(dataset.files.paths), stamp=destination.stamp)


def _write_with_layout(
    stream: BinaryIO,
    records: Iterator[Record],
    dataset: Dataset,
    pass_: Pass,
    destination: Destination,
    wrapping: Wrapping,
) -> None:
    in_place = destination.stamp is not None
    pieces = same_layout.pieces(pass_.input, records, ignore_unknown=dataset.ignore_unknown, in_place=in_place)
    first = list(islice(pieces, 1))  # If that fails, not even a prefix has been written.
    stream.writelines(packed(chain(first, pieces), destination.compression, wrapping, destination.name))


def _write_afresh(
    stream: BinaryIO, records: Iterator[Record], dataset: Dataset, destination: Destination, wrapping: Wrapping
) -> None:
    format, compression, style = destination.format, destination.compression, destination.style
    messages = map(attrgetter("after"), records)
    if destination.name is None:
        write_several(stream, messages, format, compression, style=style, wrapping=wrapping)
        return
    single = [] if dataset.is_stream else list(messages)
    content = single[0] if single else messages
    write_to(stream, content, format, compression, style=style, name=destination.name, wrapping=wrapping)
