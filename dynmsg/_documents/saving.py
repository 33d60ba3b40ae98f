"""Writing a document: to one target, to a file for each of its files, or into shards."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from dynmsg._documents.content import Content
from dynmsg._documents.destination import Destination, is_stream, refuse_second_input
from dynmsg._documents.many import outputs, tasks
from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.read_write import FilePath
from dynmsg._documents.reports.report import Count, Report, total_of
from dynmsg._errors import ArgumentValueError, Error, Remedy, located
from dynmsg._files.file_names import PortablePath, path_text
from dynmsg._formats.style import Style
from dynmsg._messages.interface import parse_partial, to_bytes, type_of

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Form(NamedTuple):
    """How to write. What is None follows from the target's name, or else from the input."""

    format: str | None
    compression: str | None
    style: Style


Saved = tuple[Report, bool]  # The flag says whether the input was replaced by a file of the same format.


def save(content: Content, target: FilePath | BinaryIO | None, form: Form, executor: Executor | None) -> Saved:
    origin = content.origin
    if target is None and not origin.files:
        raise ArgumentValueError("a pipe or an open stream cannot be replaced: give a target", file=origin.name)
    if target is None and form.format not in (None, origin.format):
        raise ArgumentValueError(f"saving in place keeps the format, {origin.format}: give a target", file=origin.name)
    folder = None if target is None or is_stream(target) else outputs.folder_for(origin, path_text(target), True)
    if origin.is_several and target is not None and folder is None:
        reason = "several files are edited in place, or into a folder, whose name ends in '/'; convert joins them"
        raise ArgumentValueError(reason, file=None if is_stream(target) else path_text(target))
    if origin.is_several or folder:
        return _each_file(content, folder, form, executor, _edited)
    target = origin.name if target is None else target
    if is_stream(target) or not tasks.can_share(content, executor, path_text(target)):
        return _edited(content, target, form)
    return tasks.run(partial(_edited, content, PortablePath(path_text(target)), form), executor)


def convert(
    content: Content,
    target: FilePath | BinaryIO,
    form: Form,
    force: bool,
    shards: int | None,
    executor: Executor | None,
) -> Report:
    origin, name = content.origin, None if is_stream(target) else path_text(target)
    folder = outputs.folder_for(origin, name, False) if name else None
    if shards is not None:
        if name is None or folder:
            raise ArgumentValueError("shards need a file's name, to which their numbers are added", file=name)
        return _split(content, name, form, shards, executor)
    if folder:
        return _each_file(content, folder, form, executor, _converted)[0]
    if name and origin.is_several:
        outputs.refuse_input(origin.files, name)
    elif not force:
        refuse_second_input(origin.name, target, form.format)
    return _converted(content, target, form, executor)[0]


def _edited(content: Content, target: FilePath | BinaryIO, form: Form) -> Saved:
    destination, count = _destination(content.origin, form, False, target), Count()
    is_written = destination.write_edited(count.of(content.watched_rows()), content.steps)
    if count.changed:
        destination.warn_of_stale_files()
    return count.report(content.steps, is_written), is_written and destination.is_input and destination.is_alike


def _converted(content: Content, target: FilePath | BinaryIO, form: Form, executor: Executor | None = None) -> Saved:
    destination, count = _destination(content.origin, form, True, target), Count()
    destination.write_afresh(count.of(_rows(content, executor)), destination.format == content.origin.format)
    if count.changed:
        destination.warn_of_stale_files()
    return count.report(content.steps, True), False


def _split(content: Content, name: str, form: Form, shards: int, executor: Executor | None) -> Report:
    from dynmsg._documents.many.splitting import shard_names, split

    names, count = shard_names(name, shards), Count()
    outputs.refuse_inputs(content.origin.files, names)
    rows = count.of(_rows(content, executor))
    split(content.origin, rows, name, names, partial(_destination, content.origin, form, True))
    return count.report(content.steps, True)


def _destination(origin: Origin, form: Form, must_choose: bool, target: FilePath | BinaryIO) -> Destination:
    return Destination(origin, target, form.format, form.compression, style=form.style, must_choose=must_choose)


def _rows(content: Content, executor: Executor | None) -> Iterator[Row]:
    """Yield the rows for one output. Tasks read, choose and edit the records, and send them back as bytes."""
    cls = content.origin.type
    if not (cls and content.origin.is_several and tasks.can_share(content, executor)):
        yield from content.watched_rows()
        return
    for number, is_changed, data in tasks.gathered(content, _as_bytes, executor):
        message = parse_partial(type_of(cls), data)
        yield number, cls.getDefaultInstance() if is_changed else message, message


def _as_bytes(content: Content) -> Iterator[tuple[int, bool, bytes]]:
    return ((number, new is not old, to_bytes(new)) for number, old, new in content.watched_rows())


def _each_file(
    content: Content,
    folder: str | None,
    form: Form,
    executor: Executor | None,
    write: Callable[..., Saved],
) -> Saved:
    """Write an output for each file. All that can be refused is refused before the first is written."""
    origin = content.origin
    if origin.is_several and not content.is_divisible:
        reason = "a limit counts over all files, which are written one by one here"
        raise ArgumentValueError(reason, file=origin.name, remedy=Remedy("choose the records with {where}"))
    if not origin.files:
        raise ArgumentValueError("a pipe or an open stream has no name under which to put it in a folder", file=folder)
    try:
        parts = list(origin.parts())
    except Error as error:
        raise located(error, not_written=tuple(origin.files)) from None
    names = outputs.outputs_for(parts, folder, form.format, form.compression)
    if origin.is_several:
        content.require_matches()
    jobs = {}
    for name, part in zip(names, parts, strict=True):
        if folder is None and form.format not in (None, part.format):
            raise ArgumentValueError(f"saving in place keeps the format, {part.format}: give a target", file=name)
        own = form._replace(format=form.format or part.format, compression=form.compression or part.compression)
        jobs[name] = part, partial(write, target=PortablePath(name), form=own if folder else form)
    shared = executor if tasks.can_share(content, executor, folder) else None
    with outputs.made(folder):
        results = tasks.write_each(content, jobs, shared, lambda saved: saved[0].is_written)
    return total_of([report for report, _ in results]), any(is_replaced for _, is_replaced in results)
