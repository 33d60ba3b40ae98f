"""Running the pass for one output, and staging the result with its sidecars."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, BinaryIO

from dynmsg._documents import same_layout
from dynmsg._documents.content import Content
from dynmsg._documents.many import tasks
from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.reports.report import Count, Report
from dynmsg._documents.saving import refusals, sidecars
from dynmsg._documents.saving.destination import Destination
from dynmsg._documents.steps import writing
from dynmsg._files.streams import taking_all
from dynmsg._files.transaction import Transaction, mode_of_copy
from dynmsg._files.wrapping import BARE, Wrapping
from dynmsg._files.writing import packed, write_to
from dynmsg._formats.style import USUAL, Style
from dynmsg._messages.interface import Message, parse_partial, to_bytes, type_of

if TYPE_CHECKING:
    from concurrent.futures import Executor


def stage(
    content: Content, destination: Destination, transaction: Transaction, executor: Executor | None = None
) -> Report:
    """Stage one output. An input that would come out the same is left alone. `executor` reads several inputs."""
    origin, count = content.origin, Count()
    keeps_layout = _can_keep_layout(content, destination)
    drops_records = any(step.drops_records for step in content.steps)
    may_stay = destination.is_edit and destination.is_input and destination.is_alike and not drops_records
    wrapping, opened = _wrapping_for(origin, destination), origin.input() if keeps_layout else None

    with rows_to_write(content, destination, keeps_layout, executor, may_stay) as rows:
        rows, name = count.of(rows), destination.name
        if not origin.is_stream:
            single = list(rows)
            if may_stay and not count.changed:
                origin.check_unchanged()
                return count.report(content.steps, False)
            if single and not destination.is_alone:
                name = sidecars.stage_for_edit(origin, single[0], destination, transaction)
            rows = iter(single)
        if opened is not None:
            pieces = same_layout.pieces(origin, opened, rows, content.steps, in_place=destination.stamp is not None)
            first = list(islice(pieces, 1))  # A single message fails before any output is touched.
            with output_for(origin, destination, name, transaction) as stream:
                stream.writelines(packed(chain(first, pieces), destination.compression, wrapping, destination.name))
        else:
            with output_for(origin, destination, name, transaction) as stream:
                _write_afresh(stream, (message for _, _, message in rows), origin.is_stream, destination, wrapping)

    if destination.stamp:
        refusals.refuse_dropped_damage(origin)
    if may_stay and not (count.changed or origin.skipped):
        origin.check_unchanged()
        transaction.withdraw()
        return count.report(content.steps, False)
    return count.report(content.steps, True)


def _can_keep_layout(content: Content, destination: Destination) -> bool:
    origin = content.origin
    if not (destination.is_edit and destination.format == origin.format and destination.style == USUAL):
        return False
    return same_layout.can_keep(origin, origin.input(), content.steps)


def _wrapping_for(origin: Origin, destination: Destination) -> Wrapping:
    if not ((destination.is_edit or destination.is_input) and destination.format == origin.format):
        return BARE
    wrapping = origin.input().wrapping
    return wrapping if destination.keeps_encoding else wrapping._replace(spelling=None)


def output_for(
    origin: Origin, destination: Destination, name: str | None, transaction: Transaction
) -> AbstractContextManager[BinaryIO]:
    """Open the caller's stream, or stage the file `name`. A new one is no easier to read than its inputs."""
    if name is None:
        assert destination.stream is not None
        return nullcontext(taking_all(destination.stream))
    return transaction.stage(name, mode=mode_of_copy(origin.files), stamp=destination.stamp)


@contextmanager
def rows_to_write(
    content: Content,
    destination: Destination,
    keeps_layout: bool = False,
    executor: Executor | None = None,
    may_stay: bool = False,
) -> Iterator[Iterator[Row]]:
    """Yield the rows of a pass that refuses what its output would lose. Tasks may read several inputs."""
    origin = content.origin
    if origin.type and origin.is_several and tasks.can_share(content, executor):
        work = partial(_serialized_rows, destination._replace(stream=None))
        with writing():
            yield _parsed_rows(origin.type, tasks.gathered(content, work, executor))
        return
    with writing(), origin.watching(partial(refusals.guarding_input, destination, keeps_layout)):
        copies_unchanged = keeps_layout or (may_stay and not origin.is_stream)
        rows = content.rows() if destination.is_alone else content.watched_rows()
        with closing(rows):
            yield refusals.without_altered_values(origin, rows, destination, copies_unchanged)


def _serialized_rows(destination: Destination, content: Content) -> Iterator[tuple[int, bool, bytes]]:
    """A task's side: read, choose and edit the records of one file, and send them back as bytes."""
    with rows_to_write(content, destination) as rows:
        for number, old, new in rows:
            yield number, new is not old, to_bytes(new)


def _parsed_rows(cls: type[Message], serialized: Iterable[tuple[int, bool, bytes]]) -> Iterator[Row]:
    for number, is_changed, data in serialized:
        message = parse_partial(type_of(cls), data)
        yield number, cls.getDefaultInstance() if is_changed else message, message


def _write_afresh(
    stream: BinaryIO, messages: Iterable[Message], are_records: bool, destination: Destination, wrapping: Wrapping
) -> None:
    format, compression, style = destination.format, destination.compression, destination.style
    if destination.name is None:
        write_several(stream, messages, format, compression, style=style, wrapping=wrapping)
        return
    single = [] if are_records else list(messages)
    content = single[0] if single else messages
    write_to(stream, content, format, compression, style=style, name=destination.name, wrapping=wrapping)


def write_several(
    stream: BinaryIO,
    messages: Iterable[Message],
    format: str,
    compression: str = "none",
    *,
    style: Style = USUAL,
    wrapping: Wrapping = BARE,
    only_looks: bool = False,
) -> None:
    """Write messages as `write_to` does. But several as JSON are lines, and as text have blank lines between them."""
    write = partial(write_to, stream, compression=compression, style=style, wrapping=wrapping, only_looks=only_looks)
    for_several = "jsonl" if format == "json" else format
    remaining = iter(messages)
    first = list(islice(remaining, 1))
    try:
        first += islice(remaining, 1)
    except Exception:
        write(first, for_several)  # What was sound goes out before the error.
        raise
    if len(first) == 1:
        write(first[0], format)
    elif format != "text" or compression != "none":
        write(chain(first, remaining), for_several)
    else:
        for index, message in enumerate(chain(first, remaining)):
            stream.write(b"\n" if index else b"")
            write(message, format)
